"""What the `choose` step answers. This module imports nothing heavy."""

from typing import Literal

from pydantic import Field

from fdacore.settings.base import Section
from fdacore.settings.guide import Guidance
from fdacore.settings.tree import Recipe

Verdict = Literal["groups", "segments", "none"]


class Candidate(Section):
    recipe: Recipe
    score: float
    """Strength of the evidence for its groups; higher is better."""


class Choice(Section):
    """A recipe with the smoothing, view, method and k settled, and the evidence for it."""

    recipe: Recipe
    n_curves: int
    """How many curves the choice looked at."""
    verdict: Verdict | None = None
    """Gaps part the clusters; they slice a continuum; or k is 1. Models of format 1 have none."""
    score: float | None = None
    """The recipe's own score; None where nothing was left to choose."""
    repeatability: float = 1.0
    """The clusters' expected overlap with those of a choice made on other curves."""
    runners_up: tuple[Candidate, ...] = ()
    k_evidence: dict[int, float] = Field(default_factory=dict)
    """Higher is better; empty where k was given."""
    alternative: Candidate | None = None
    """A different grouping of the same curves that is also well supported."""
    guidance: Guidance | None = None

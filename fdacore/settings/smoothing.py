"""How sampled values become functions."""

import math
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from fdacore.settings.base import Auto, Section

MOST_SPLINES = 5000
MOST_WAVES = 1001


class Smoothing(Section):
    """How sampled values become functions."""

    basis: Literal["bspline", "fourier"] = "bspline"
    """Cubic B-splines, or sines and cosines for curves that cover one period of a cycle."""
    linear_axis: bool = False
    """Keep a log-spaced axis, such as doses, as it is, and do not work on its logarithm."""
    n_basis: Auto | Annotated[int, Field(ge=4, le=MOST_SPLINES)] = "auto"
    """Number of basis functions."""
    penalty: Auto | Annotated[float, Field(ge=0)] = "auto"
    """Weight of the roughness penalty, on the axis rescaled to [0, 1]."""
    derivative_penalty: Annotated[float, Field(ge=0)] = 0
    """Above 0, the penalty of a second fit for derivatives. `--penalty auto` may set it."""
    derivatives: Literal["spline", "differences"] = "spline"
    """Take derivatives from the fitted function, or by finite differences of the values."""
    fit: Literal["auto", "separate", "pooled"] = "auto"
    """Fit each curve alone, or let sparse and incomplete curves borrow from the whole sample."""
    range: tuple[str, ...] = ()
    """Part of the axis to keep, as LOW:HIGH in its units, such as 900:1000; may be repeated."""
    baseline: bool = False
    """Remove a slowly varying baseline from under upward peaks."""
    registration: bool = False
    """Shift each curve along the axis to match the sample's template (shift registration)."""
    scatter: bool = False
    """Multiplicative scatter correction (MSC) against the sample's mean spectrum."""
    transform: Literal["none", "log", "area"] = "none"
    """Take the natural logarithm of the values, or divide each curve by its area."""

    @property
    def intervals(self) -> list[tuple[float, float]]:
        """The ranges as ascending pairs of numbers."""
        return sorted(map(_interval, self.range))

    @field_validator("range")
    @classmethod
    def _ranges_are_apart(cls, ranges: tuple[str, ...]) -> tuple[str, ...]:
        for (_, end), (start, _) in pairwise(sorted(map(_interval, ranges))):
            if start <= end:
                raise ValueError(f"two ranges meet at {start:g}; join them into one")
        return ranges

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        periodic = self.basis == "fourier"
        if len(self.range) > 1 and (periodic or self.registration):
            raise ValueError("--basis fourier and --registration each take one --range at most")
        if periodic and self.n_basis != "auto" and self.n_basis > MOST_WAVES:
            raise ValueError(f"--basis fourier takes an --n-basis of {MOST_WAVES} at most")
        return self


def _interval(text: str) -> tuple[float, float]:
    try:
        low, high = sorted(map(float, text.split(":")))
    except ValueError:
        low = high = math.nan
    if not low < high:
        raise ValueError(f"{text!r} is not two different numbers as LOW:HIGH, such as 900:1000")
    return low, high

"""What is shown beside the chosen recipe: its rivals, and a second way to group the curves."""

import numpy as np
from scipy.special import entr

from fdacore.choosing.score import chance_score
from fdacore.choosing.trials import Bench, Trial
from fdacore.compute.arrays import Ints
from fdacore.settings.choice import Candidate

# A different grouping has an uncertainty coefficient for the chosen one below this.
_DIFFERENT = 0.3
_SHOWN = 3


def as_candidate(bench: Bench, trial: Trial) -> Candidate:
    chosen = {"view": trial.view, "method": trial.method, "k": trial.k}
    return Candidate(recipe=bench.asked.model_copy(update=chosen), score=trial.score)


def best_at_each_k(ranked: list[Trial]) -> dict[int, float]:
    return dict(sorted((trial.k, trial.score) for trial in _firsts(ranked, "k")))


def runners_up(bench: Bench, ranked: list[Trial], chosen: Trial | None) -> tuple[Candidate, ...]:
    """The best other views, and the best other numbers of clusters."""
    shown = [*_firsts(ranked, "view")[:_SHOWN], *_firsts(ranked, "k")[:_SHOWN]]
    return tuple(
        as_candidate(bench, trial) for trial in ranked if trial in shown and trial is not chosen
    )


def second_grouping(bench: Bench, chosen: Trial) -> Candidate | None:
    """The best grouping with gaps that neither repeats nor refines the chosen one."""
    different = [
        cut
        for cut in bench.cuts
        if chance_score(cut.k) < cut.score <= chosen.score
        and uncertainty_coefficient(cut.clusters, chosen.clusters) < _DIFFERENT
    ]
    for cut in _firsts(different, "view")[:_SHOWN]:
        if bench.has_gaps(cut.view, cut.clusters):
            method = bench.asked.method
            trial = cut if method == "auto" else bench.trial(cut.view, method, cut.k)
            return as_candidate(bench, trial) if trial else None
    return None


def uncertainty_coefficient(given: Ints, clusters: Ints) -> float:
    """The share of the entropy of `clusters` that knowing `given` removes."""
    both = given * (clusters.max() + 1) + clusters
    own, whole, joint = (entr(np.bincount(x) / len(x)).sum() for x in (given, clusters, both))
    return float((own + whole - joint) / whole)


def _firsts(ranked: list[Trial], field: str) -> list[Trial]:
    """The first trial with each value of the field."""
    firsts: dict[object, Trial] = {}
    for trial in ranked:
        firsts.setdefault(getattr(trial, field), trial)
    return list(firsts.values())

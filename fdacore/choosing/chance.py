"""What curves without groups would score, so that a view's own artefacts are not taken for groups.

Standardising straight lines, for one, sorts them into rising and falling however they came about.
"""

from collections import defaultdict
from dataclasses import replace
from math import ceil, comb, sqrt

import numpy as np
from scipy.special import chdtrc

from fdacore.choosing.trials import Bench, Trial
from fdacore.compute.arrays import Floats
from fdacore.compute.threads import thread_map
from fdacore.steps.base import Batch

# Enough samples are drawn to hold this many curves in all, since small ones score erratically.
_CURVES, _MOST_DRAWS = 500, 6
# Groups must beat chance by a margin, over the root of the number of curves. The wide one keeps a
# sample from one Gaussian whole; curves that are plainly skewed are no such sample.
_MARGIN, _SKEWED_MARGIN = 9.5, 3.5
_SKEWED_LEVEL = 1e-3
# Under this margin, a score is no reason even to prefer one view to another.
_FAINT_MARGIN = 7.0


class Chance:
    """The same trials on samples from one Gaussian with the curves' mean and covariance."""

    def __init__(self, bench: Bench) -> None:
        size = len(bench.curves)

        def imitate(draw: int) -> list[Trial]:
            curves = _one_gaussian(bench.curves, np.random.default_rng([bench.recipe.seed, draw]))
            return Bench(curves, bench.recipe, bench.views, bench.ks).cuts

        scores = defaultdict(list)
        for cuts in thread_map(imitate, range(min(ceil(_CURVES / size), _MOST_DRAWS))):
            for cut in cuts:
                scores[cut.view, cut.k].append(cut.score)
        self._scores = {place: float(np.mean(found)) for place, found in scores.items()}
        self._size, self._skewed = size, is_skewed(bench.white("raw"))

    def discounted(self, trial: Trial) -> Trial:
        """Less what chance scores in the same view at the same k, where that is positive."""
        unearned = max(self._scores.get((trial.view, trial.k), 0.0), 0.0)
        return replace(trial, score=trial.score - unearned)

    def bar(self, view: str) -> float:
        """The discounted score that groups in this view must pass to count as clear."""
        if self._skewed:  # A positive score of chance has been discounted already.
            return min(self._best(view), 0.0) + _SKEWED_MARGIN / sqrt(self._size)
        return self.wide_bar(view)

    def is_faint(self, trial: Trial) -> bool:
        """Whether the curves may be one Gaussian's, and this discounted score mere luck."""
        return not self._skewed and trial.score <= _FAINT_MARGIN / sqrt(self._size)

    def wide_bar(self, view: str) -> float:
        """Where chance scores high it also varies much, so its score is asked for a second time."""
        return max(self._best(view), 0.0) + _MARGIN / sqrt(self._size)

    def _best(self, view: str) -> float:
        return max((score for (own, _), score in self._scores.items() if own == view), default=0.0)


def is_skewed(white: Floats) -> bool:
    """Mardia's test of multivariate skewness."""
    rows, axes = white.shape
    statistic = np.mean((white @ white.T) ** 3) * rows / 6
    return bool(chdtrc(comb(axes + 2, 3), statistic) < _SKEWED_LEVEL)


def _one_gaussian(curves: Batch, random: np.random.Generator) -> Batch:
    """Random mixes of the curves about their mean, which follow any change of units."""
    mix = random.normal(size=(len(curves), len(curves))) / np.sqrt(len(curves))
    data = curves.data.copy()
    for name in {"coefficients", "values"} & set(data):
        rows = data[name].to_numpy()
        mean = rows.mean(axis=0)
        data[name] = data[name].copy(data=mean + np.tensordot(mix, rows - mean, 1))
    return Batch(data, curves.steps)

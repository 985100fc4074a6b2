"""Views that describe each curve by many plain measures, each scaled by how the sample varies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fdacore.compute.arrays import Floats
from fdacore.compute.pca import leading_axes
from fdacore.compute.threads import spans
from fdacore.settings.entry import LEARNING_ROWS
from fdacore.smoothing.functions import Smoothed
from fdacore.views.base import View
from fdacore.views.scales import CELLS, cell_matrix, filters, negligible

# So many curves keep their filtered values in the processor's cache.
_BLOCK = 128
_OVERALL_QUANTILES = 16


def _quantiles(signals: Floats, cuts: Sequence[tuple[int, int]]) -> Floats:
    """Of (signals, curves, cells), for each (stretches, quantiles in each) of `cuts`.

    The signals are sorted in place, so list the shortest stretches first.
    """
    columns: list[Floats] = []
    for stretches, count in cuts:
        length = CELLS // stretches
        cut = signals.reshape(*signals.shape[:2], stretches, length)
        cut.sort()
        picked = cut[..., np.linspace(0, length - 1, count).round().astype(int)]
        columns.extend(picked.reshape(*signals.shape[:2], stretches * count))
    return np.hstack(columns)


_MEASURES: dict[str, Callable[[Floats], Floats]] = {
    "slopes": np.diff,
    "curvatures": lambda cells: cells @ filters()[4],  # At the middle scale.
    "quantiles": lambda cells: _quantiles(cells @ filters()[:3], [(1, _OVERALL_QUANTILES)]),
    "texture": lambda cells: _quantiles(cells @ filters(), [(4, 3), (2, 6), (1, 12)]),
}


@dataclass(frozen=True)
class ProfileView(View):
    """The leading principal components of the scaled measures."""

    measures: str
    to_cells: Floats
    medians: Floats
    spreads: Floats
    squash: bool
    """Bound each measure by tanh, so that it acts like a rank, but has no steps and no ties."""
    axes: Floats

    def apply(self, curves: Smoothed) -> Floats:
        coefficients = curves.coefficients[:, 0]
        features = np.empty((len(coefficients), self.axes.shape[1]))
        for rows in spans(len(features), _BLOCK):
            measured = _MEASURES[self.measures](coefficients[rows] @ self.to_cells)
            scaled = (measured - self.medians) / self.spreads
            features[rows] = (np.tanh(scaled) if self.squash else scaled) @ self.axes
        return features


def fit_profile(sample: Smoothed, measures: str, count: int, squash: bool) -> View:
    to_cells = cell_matrix(sample)
    cells = sample.coefficients[:LEARNING_ROWS, 0] @ to_cells
    measured = _MEASURES[measures](cells)
    medians = np.median(measured, axis=0)
    deviations = measured - medians
    spreads = abs(deviations).mean(axis=0) if squash else _spread_by_signal(deviations)
    spreads[spreads <= negligible(cells)] = np.inf
    scaled = deviations / spreads
    axes = leading_axes(np.tanh(scaled) if squash else scaled, count)[2]
    return ProfileView(measures, to_cells, medians, spreads, squash, axes)


def _spread_by_signal(quantiles: Floats) -> Floats:
    """One spread for all the quantiles of a signal, so that its extremes keep their weight."""
    variances = quantiles.var(axis=0).reshape(-1, _OVERALL_QUANTILES)
    return np.repeat(np.sqrt(variances.mean(axis=1)), _OVERALL_QUANTILES)

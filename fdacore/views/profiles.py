"""Views that describe each curve by many plain measures, each scaled by how the sample varies."""

from dataclasses import dataclass, replace

import numpy as np

from fdacore.compute.arrays import Floats
from fdacore.compute.pca import principal_components
from fdacore.compute.threads import spans
from fdacore.smoothing.functions import Smoothed
from fdacore.views.base import View
from fdacore.views.scales import BLUR_WIDTHS, cell_matrix, filters, negligible

# So many curves keep their filtered values in the processor's cache.
_BLOCK = 128

Stretches = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class ProfileView(View, tag="profile-view"):
    """The leading principal components of the scaled measures."""

    to_cells: Floats
    blur_widths: tuple[int, ...]
    signals: tuple[int, ...]
    """Which of the `filters` are measured. With none, the steps from cell to cell are."""
    stretches: Stretches
    """Pairs of a number of stretches and the quantiles taken in each, the shortest first."""
    squash: bool
    """Bound each measure by tanh, so that it acts like a rank, but has no steps and no ties."""
    medians: Floats
    spreads: Floats
    axes: Floats

    def apply(self, curves: Smoothed) -> Floats:
        coefficients = curves.coefficients[:, 0]
        features = np.empty((len(coefficients), self.axes.shape[1]))
        for rows in spans(len(features), _BLOCK):
            measured = self.measure(coefficients[rows] @ self.to_cells)
            features[rows] = self.scaled(measured) @ self.axes
        return features

    def measure(self, cells: Floats) -> Floats:
        if not self.signals:
            return np.diff(cells)
        signals = cells @ filters(self.blur_widths, cells.shape[1])[list(self.signals)]
        return _quantiles(signals, self.stretches) if self.stretches else np.hstack(tuple(signals))

    def scaled(self, measured: Floats) -> Floats:
        scaled = (measured - self.medians) / self.spreads
        return np.tanh(scaled) if self.squash else scaled


def fit_profile(
    sample: Smoothed,
    count: int,
    signals: tuple[int, ...] = (),
    stretches: Stretches = (),
    squash: bool = True,
) -> View:
    to_cells, unset = cell_matrix(sample), np.empty(0)
    view = ProfileView(to_cells, BLUR_WIDTHS, signals, stretches, squash, unset, unset, unset)
    cells = sample.coefficients[:, 0] @ to_cells
    measured = view.measure(cells)
    medians = np.median(measured, axis=0)
    deviations = measured - medians
    spreads = abs(deviations).mean(axis=0) if squash else _spread_by_signal(deviations, signals)
    spreads[spreads <= negligible(cells)] = np.inf
    view = replace(view, medians=medians, spreads=spreads)
    return replace(view, axes=principal_components(view.scaled(measured), count).axes)


def _quantiles(signals: Floats, stretches: Stretches) -> Floats:
    """Of (signals, curves, cells), which are sorted in place."""
    columns: list[Floats] = []
    for n_stretches, count in stretches:
        length = signals.shape[2] // n_stretches
        cut = signals.reshape(*signals.shape[:2], n_stretches, length)
        cut.sort()
        picked = cut[..., np.linspace(0, length - 1, count).round().astype(int)]
        columns.extend(picked.reshape(*signals.shape[:2], n_stretches * count))
    return np.hstack(columns)


def _spread_by_signal(quantiles: Floats, signals: tuple[int, ...]) -> Floats:
    """One spread for all the quantiles of a signal, so that its extremes keep their weight."""
    variances = quantiles.var(axis=0).reshape(len(signals), -1)
    return np.repeat(np.sqrt(variances.mean(axis=1)), variances.shape[1])

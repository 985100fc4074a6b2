"""What the views of phase and roughness share. They read the measured values, in equal cells,
since smoothing can remove what marks a group."""

from dataclasses import dataclass, replace

import numpy as np

from fdacore.compute.arrays import Floats
from fdacore.compute.pca import principal_components
from fdacore.compute.threads import spans
from fdacore.smoothing.functions import ROUNDING, Smoothed
from fdacore.storage.state import State
from fdacore.views.base import View
from fdacore.views.scales import distance_along

COMPONENTS = 40
_FEWEST_CELLS = 16
# So many curves keep their measures in the processor's cache.
_BLOCK, _BLOCK_VALUES = 128, 2**18
# In standard deviations. The squares of a wilder value would leave the range of float32.
_WILDEST = 1e6


@dataclass(frozen=True)
class Cells(State, tag="cells"):
    """Takes measured values to their means in equal cells, in units of the training sample."""

    places: Floats
    """For each cell, the fractional columns at which the values are interpolated."""
    level: float
    unit: float

    def of(self, curves: Smoothed, rows: slice = slice(None)) -> Floats:
        if curves.values is None:
            raise ValueError("this view needs the values: smooth with keep_values=True")
        values = curves.values[rows]
        left = self.places.astype(int).clip(max=values.shape[1] - 2)
        right_share = self.places - left
        cells = np.empty((len(values), len(self.places)))
        for block in spans(len(values), max(_BLOCK_VALUES // self.places.size, 1)):
            own = values[block]
            points = own[:, left] * (1 - right_share) + own[:, left + 1] * right_share
            cells[block] = (points.mean(axis=2) - self.level) / self.unit
        return cells.clip(-_WILDEST, _WILDEST)


def fit_cells(sample: Smoothed, most: int) -> Cells:
    along = distance_along(sample)
    count = int(np.clip(len(along), _FEWEST_CELLS, most))
    points = np.linspace(0, along[-1], count * -(-len(along) // count))
    places = np.interp(points, along, np.arange(len(along))).reshape(count, -1)
    assert sample.values is not None
    # By blocks of columns, since `var` copies its input.
    values = sample.values
    blocks = spans(values.shape[1], _BLOCK_VALUES // len(values))
    means, variances = values.mean(axis=0), np.hstack([values[:, b].var(axis=0) for b in blocks])
    level, unit = float(means.mean()), float(np.sqrt(variances.mean() + means.var()))
    differ = np.sqrt(variances.max()) > 100 * ROUNDING * max(values.max(), -values.min())
    return Cells(places, level, unit if differ else np.inf)


@dataclass(frozen=True)
class Descriptor(State):
    """Many numbers that describe a curve."""

    def of(self, cells: Floats) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True)
class MeasuredView(View, tag="measured-view"):
    """The leading axes of some scaled measures."""

    cells: Cells
    measure: Descriptor
    origin: Floats
    spreads: Floats
    squash: bool
    """Bound each measure by tanh, so that it acts like a rank."""
    axes: Floats

    def apply(self, curves: Smoothed) -> Floats:
        features = np.empty((len(curves.coefficients), self.axes.shape[1]))
        for rows in spans(len(features), _BLOCK):
            features[rows] = self.scaled(self.measure.of(self.cells.of(curves, rows))) @ self.axes
        return features

    def scaled(self, measured: Floats) -> Floats:
        scaled = (measured - self.origin) / self.spreads
        return np.tanh(scaled) if self.squash else scaled


def component_view(
    sample: Smoothed,
    cells: Cells,
    measure: Descriptor,
    *,
    standardize: bool = True,
    squash: bool = False,
    balance: bool = False,
) -> View:
    """The principal components of a measure. `balance` divides each by the root of its spread."""
    measured = measure.of(cells.of(sample))
    origin = np.median(measured, axis=0)
    spreads = np.ones(len(origin))
    if standardize:
        spreads = abs(measured - origin).mean(axis=0) if squash else measured.std(axis=0)
        spreads[spreads <= 1e-9] = np.inf
    view = MeasuredView(cells, measure, origin, spreads, squash, np.empty(0))
    _, deviations, axes = principal_components(view.scaled(measured), COMPONENTS)
    return replace(view, axes=axes / np.sqrt(deviations) if balance and deviations[0] else axes)


def standardized(cells: Floats) -> Floats:
    """Each row at mean 0 and variance 1, or all 0 if it is flat."""
    centred = cells - cells.mean(axis=1, keepdims=True)
    spreads = centred.std(axis=1, keepdims=True)
    return np.asarray(centred / np.where(spreads > 1e-9, spreads, np.inf))

"""Views under which curves may differ in timing.

Each embeds a distance by landmark multidimensional scaling (de Silva and Tenenbaum, 2004), so a
new curve needs its distances from the landmarks alone.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from fdacore.compute.arrays import Floats
from fdacore.compute.simd import LANES, as_panels
from fdacore.smoothing.functions import Smoothed
from fdacore.views.base import View
from fdacore.views.kernels import SHIFTS, least_product, warp
from fdacore.views.measured import Cells, Descriptor, MeasuredView, fit_cells, standardized

_LANDMARKS = 128
_CELLS = 96
_BAND = 0.1
_DIMENSIONS = 20


def squared_dtw(rows: Floats, others: Floats, band: int) -> Floats:
    """Of every row and every other, with no cell matched more than `band` cells away."""
    panels = as_panels(others)
    squared = np.empty((len(rows), len(panels) * LANES), np.float32)
    warp(np.ascontiguousarray(rows, np.float32), panels, band, squared)
    return squared[:, : len(others)]


@dataclass(frozen=True)
class Warping(Descriptor, tag="warping"):
    """Squared distances under dynamic time warping."""

    landmarks: Floats
    band: int
    order: int
    """Of the differences that are warped: 0 for the values, 1 for the slopes."""

    def of(self, cells: Floats) -> Floats:
        rows, landmarks = np.diff(cells, self.order), np.diff(self.landmarks, self.order)
        return squared_dtw(rows, landmarks, self.band).astype(float)


@dataclass(frozen=True)
class Correlation(Descriptor, tag="shift-correlation"):
    """k-Shape's distance (Paparrizos and Gravano, 2015): 1 less the best shift's correlation."""

    landmarks: Floats

    def of(self, cells: Floats) -> Floats:
        panels = self.remembered("panels", lambda: as_panels(-standardized(self.landmarks)))
        padded = np.pad(standardized(cells), ((0, 0), (SHIFTS - 1, SHIFTS - 1)))
        least = np.empty((len(cells), len(panels) * LANES), np.float32)
        least_product(np.ascontiguousarray(padded, np.float32), panels, least)
        return np.asarray(1 + least[:, : len(self.landmarks)].astype(float) / cells.shape[1])


def fit_warping(sample: Smoothed, order: int) -> View:
    cells = fit_cells(sample, _CELLS)
    landmarks = cells.of(sample, slice(_LANDMARKS))
    return _embedded(cells, Warping(landmarks, round(_BAND * landmarks.shape[1]), order))


def fit_correlation(sample: Smoothed) -> View:
    cells = fit_cells(sample, _CELLS)
    return _embedded(cells, Correlation(cells.of(sample, slice(_LANDMARKS))))


def _embedded(cells: Cells, distance: Warping | Correlation) -> View:
    squared = distance.of(distance.landmarks)
    means = squared.mean(axis=0)
    values, vectors = eigh((means + means[:, None] - squared - means.mean()) / 2)
    # Small eigenvalues are float32's rounding, and negative ones arise since DTW is no metric.
    kept = np.flatnonzero(values > max(1e-5 * values[-1], 1e-12))[::-1][:_DIMENSIONS]
    axes = -vectors[:, kept] / np.sqrt(values[kept]) / 2 if len(kept) else np.zeros((len(means), 1))
    return MeasuredView(cells, distance, means, np.ones(len(means)), False, axes)

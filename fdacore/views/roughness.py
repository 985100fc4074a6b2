"""Views of the patterns that occur in a curve, wherever they occur."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.fft import rfft
from scipy.ndimage import uniform_filter1d

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.simd import LANES, as_panels
from fdacore.smoothing.functions import Smoothed
from fdacore.views.base import View
from fdacore.views.kernels import TAPS, count_above
from fdacore.views.measured import Descriptor, component_view, fit_cells, standardized

_MOST_CELLS = 512
_DILATIONS, _BIASES = 6, 3
_BIAS_OUTPUTS = 4096
_BANDS = 48


@dataclass(frozen=True)
class Convolutions(Descriptor, tag="convolutions"):
    """MiniRocket (Dempster, Schmidt and Webb, 2021): the share of outputs above each bias."""

    taps: Ints
    dilations: Ints
    biases: Floats
    """(dilations, kernels, 3)."""
    shape_only: bool

    def of(self, cells: Floats) -> Floats:
        cells, shares = standardized(cells) if self.shape_only else cells, []
        for dilation, biases in zip(self.dilations.tolist(), self.biases, strict=True):
            panels = as_panels(_padded(cells, dilation))
            counts = np.empty((len(panels), *biases.shape, LANES), np.float32)
            count_above(panels, dilation, self.taps, biases, counts)
            shares.append(np.moveaxis(counts, -1, 1).reshape(-1, biases.size)[: len(cells)])
        return np.asarray(np.hstack(shares, dtype=float) / cells.shape[1])


def fit_convolutions(sample: Smoothed, shape_only: bool = False) -> View:
    cells = fit_cells(sample, _MOST_CELLS)
    rows = standardized(cells.of(sample)) if shape_only else cells.of(sample)
    taps = np.array(list(combinations(range(TAPS), 3)))
    weights = np.full((len(taps), TAPS), -1.0)
    np.put_along_axis(weights, taps, 2.0, axis=1)
    widest = (rows.shape[1] - 1) / (TAPS - 1)
    dilations = np.unique(np.geomspace(1, widest, _DILATIONS).round().astype(int))
    # Biases are quantiles of the outputs, at levels that the golden ratio spreads evenly.
    levels = np.arange(1, _BIASES * len(taps) + 1).reshape(-1, _BIASES) * (np.sqrt(5) - 1) / 2 % 1
    random = np.random.default_rng(0)
    curve, point = (random.integers(size, size=_BIAS_OUTPUTS) for size in rows.shape)
    biases = []
    for dilation in dilations:
        windows = _padded(rows, dilation)[curve, point + dilation * np.arange(TAPS)[:, None]]
        outputs = np.sort((weights @ windows).astype(np.float32), axis=1)
        biases.append(np.take_along_axis(outputs, (levels * _BIAS_OUTPUTS).astype(int), axis=1))
    # Shifted a little: on rounded data many outputs equal a bias, and rounding would decide them.
    measure = Convolutions(taps, dilations, np.array(biases) + 1e-4, shape_only)
    return component_view(sample, cells, measure, balance=True)


def _padded(cells: Floats, dilation: int) -> Floats:
    return np.pad(cells, ((0, 0), (TAPS // 2 * dilation,) * 2))


@dataclass(frozen=True)
class IntervalQuantiles(Descriptor, tag="interval-quantiles"):
    """Quant (Dempster, Schmidt and Webb, 2024): quantiles over dyadic intervals of the values,
    their first and second differences, and their Fourier magnitudes."""

    depth: int = 4
    most_quantiles: int = 16
    cells_a_quantile: int = 4
    slope_cells: int = 5

    def of(self, cells: Floats) -> Floats:
        slopes = uniform_filter1d(np.diff(cells), self.slope_cells, mode="nearest")
        return np.hstack(
            [
                self._quantiles(signal, 2**level)
                for signal in (cells, slopes, np.diff(cells, 2), abs(rfft(cells)))
                for level in range(self.depth + 1)
                if signal.shape[1] >> level > 1
            ]
        )

    def _quantiles(self, signal: Floats, n_intervals: int) -> Floats:
        length = signal.shape[1] // n_intervals
        starts = np.linspace(0, signal.shape[1] - length, n_intervals).round().astype(int)
        ordered = np.stack([signal[:, start : start + length] for start in starts], axis=1)
        ordered.sort()
        count = min(length // self.cells_a_quantile, self.most_quantiles)
        ranks = np.linspace(0, length - 1, count).round() if count > 1 else np.array([length // 2])
        picked = ordered[..., ranks.astype(int)]
        picked[..., 1::2] -= ordered.mean(axis=2, keepdims=True)
        return picked.reshape(len(signal), -1)


def fit_interval_quantiles(sample: Smoothed) -> View:
    return component_view(sample, fit_cells(sample, _MOST_CELLS), IntervalQuantiles(), squash=True)


@dataclass(frozen=True)
class Periodogram(Descriptor, tag="spectrum"):
    """The log periodogram, averaged in bands of frequency."""

    band_starts: Ints
    floors: Floats
    """Added to each band's power, so that a flat curve has a logarithm."""

    def of(self, cells: Floats) -> Floats:
        return np.asarray(np.log(_power(cells, self.band_starts) + self.floors))


def fit_spectrum(sample: Smoothed) -> View:
    cells = fit_cells(sample, _MOST_CELLS)
    edges = np.geomspace(1, len(cells.places) // 2 + 1, _BANDS + 1).round().astype(int)
    starts = np.unique(edges)[:-1]
    floors = 1e-3 * np.median(_power(cells.of(sample), starts), axis=0) + 1e-12
    return component_view(sample, cells, Periodogram(starts, floors), standardize=False)


def _power(cells: Floats, band_starts: Ints) -> Floats:
    power = abs(rfft(cells)) ** 2
    widths = np.diff(band_starts, append=power.shape[1])
    return np.asarray(np.add.reduceat(power, band_starts, axis=1) / widths)

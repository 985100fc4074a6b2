"""Outliers: curves that stray much further from their nearest curves than those do from theirs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csr_array
from scipy.special import ndtri
from scipy.stats import median_abs_deviation

from fdacore.compute.arrays import Bools, Floats, Ints
from fdacore.diagnostics.neighbours import Neighbourhood, stored_rows
from fdacore.smoothing.functions import Smoothed
from fdacore.storage.state import State
from fdacore.views.scales import CELLS, cell_matrix, places_at

FEWEST_CURVES = 10
# The blur's standard deviation in cells, after which every second cell is enough.
_BLUR, _STRIDE = 3, 2
# Shared among the channels.
_FALSE_ALARMS = 0.016
# In logarithms: however alike the others are, an outlier strays this much further.
_LEAST_LIMIT = 0.5
# A deviation is set against a jump or, if it is less, this multiple of the curves' range there.
_REACH = 3
# Curves past this share of the limit are left out of the stored neighbours in the next round.
_SUSPECT, _ROUNDS = 0.6, 3
# Idle days hardly deviate, and would make outliers of all others. So a curve counts for no limit
# if its neighbours' log deviation lies this far below this quantile of all neighbours'.
_IDLE_LOG_RATIO, _ACTIVE_QUANTILE = 1.6, 0.85


class LargestDeviations(NamedTuple):
    """For each curve, in the channel where it strays most."""

    excess: Floats
    """Above 1 for an outlier."""
    channel: Ints
    place: Floats
    deviation: Floats
    """From its neighbours' mean at that place."""
    is_level: Bools
    """It lies on one side of them throughout."""


@dataclass(frozen=True)
class Deviations(State, tag="deviations"):
    to_cells: tuple[Floats, ...]
    """For each channel, takes coefficients to blurred values."""
    places: Floats
    stored: Neighbourhood
    """Ordinary curves, by their Cholesky coordinates."""
    cells: Floats
    """Their blurred values, as (curves, channels, cells)."""
    sizes: Floats
    """The logarithms of their own largest deviations, as (curves, channels)."""
    n_neighbours: Ints
    """By cluster, since a small one has few."""
    floors: Floats
    centres: Floats
    limits: Floats
    """Three numbers for each channel."""
    local_share: float = 0.75
    """How far a curve is judged by the deviations around it, and not by those of all."""
    one_sided: float = 0.9
    gains: Floats | float = 1.0
    """As (channels, cells). Above 1 where curves that move in whole jumps are steady."""

    def judge(
        self, channels: Sequence[Smoothed], raw: Floats, clusters: Ints, spans: Floats
    ) -> LargestDeviations:
        residuals, mean = self.residuals(_blurred(channels, self.to_cells), raw, clusters, spans)
        excess = (self.relative_sizes(residuals, mean) - self.centres) / self.limits
        rows, channel = np.arange(len(raw)), excess.argmax(axis=1)
        worst = residuals[rows, channel]
        gains = np.broadcast_to(self.gains, self.places.shape)[channel]
        cell = abs(worst * gains).argmax(axis=1)
        is_level = abs(worst.mean(axis=1)) > self.one_sided * np.sqrt(np.mean(worst**2, axis=1))
        place = self.places[channel, cell]
        return LargestDeviations(excess[rows, channel], channel, place, worst[rows, cell], is_level)

    def residuals(
        self, cells: Floats, raw: Floats, clusters: Ints, spans: Floats
    ) -> tuple[Floats, csr_array]:
        """From the neighbours' mean, and the matrix that takes that mean.

        They count only within `spans`, a curve's first and last place, or NaN in a filled channel.
        """
        found = self.stored.search(raw, int(self.n_neighbours.max()))[0]
        counts = np.minimum(self.n_neighbours[clusters], found.shape[1])[:, None]
        weights = (np.arange(found.shape[1]) < counts) / counts
        starts = np.arange(len(found) + 1) * found.shape[1]
        mean = csr_array((weights.ravel(), found.ravel(), starts), (len(found), len(self.cells)))
        residuals = cells - (mean @ self.cells.reshape(len(self.cells), -1)).reshape(cells.shape)
        slack = np.diff(self.places).min()
        first, last = spans[:, :, :1], spans[:, :, 1:]
        residuals *= (first - slack <= self.places) & (self.places <= last + slack)
        return residuals, mean

    def log_sizes(self, residuals: Floats) -> Floats:
        return np.asarray(np.log(abs(residuals * self.gains).max(axis=2) + self.floors))

    def relative_sizes(self, residuals: Floats, mean: csr_array) -> Floats:
        return np.asarray(self.log_sizes(residuals) - self.local_share * (mean @ self.sizes))


def fit_deviations(
    channels: Sequence[Smoothed], raw: Floats, clusters: Ints, spans: Floats, jumps: Floats
) -> Deviations:
    """Limits from medians, which a few bad curves cannot raise. Rows are in draw order."""
    to_cells = tuple(
        gaussian_filter1d(cell_matrix(curves), _BLUR, mode="nearest")[:, ::_STRIDE].copy()
        for curves in channels
    )
    places = np.array([_places(curves) for curves in channels])
    rows = stored_rows(clusters)
    cells, raw, clusters = _blurred(channels, to_cells)[rows], raw[rows], clusters[rows]
    # Among copies, or curves without noise, a deviation too small to see would be an outlier's.
    offsets = abs(cells - np.median(cells, axis=0))
    usual, spread = np.quantile(offsets.max(axis=2), [0.5, 0.75], axis=0)
    floors = 0.01 * spread + 1e-9 * np.median(abs(cells).max(axis=2), axis=0) + 1e-300
    # So would one more event, or a switch a point or two later, where curves move in whole jumps.
    # Where they are steady, less will do; unless most are idle, and so steady everywhere.
    reach = _REACH * np.quantile(offsets, 0.99, axis=0, method="lower")
    reach[usual <= floors] = np.inf
    gains = (floors + jumps)[:, None] / (floors[:, None] + np.minimum(jumps[:, None], reach))
    floors += jumps
    measured = np.where(np.isnan(spans[rows, :, 0]), np.nan, 1.0)
    n_measured = np.nansum(measured, axis=0)
    measured[:, n_measured == 0] = 1.0
    multiple = -ndtri(_FALSE_ALARMS / len(channels)) * (1 + 10 / n_measured.clip(1))
    ordinary, unset = np.ones(len(rows), bool), np.empty(0)
    for _ in range(_ROUNDS):
        stored = Neighbourhood(raw[ordinary], unset)
        counts = (np.bincount(clusters[ordinary]) - 1).clip(1, FEWEST_CURVES)
        rule = Deviations(
            to_cells,
            places,
            stored,
            cells[ordinary],
            unset,
            counts,
            floors,
            unset,
            unset,
            gains=gains,
        )
        residuals, mean = rule.residuals(cells, raw, clusters, spans[rows])
        own = measured * rule.log_sizes(residuals)
        # As a neighbour, a filled channel strays as far as the usual measured one.
        own = np.where(np.isnan(own), np.nanmedian(own, axis=0), own)
        rule = replace(rule, sizes=own[ordinary])
        sizes, around = rule.relative_sizes(residuals, mean), measured * (mean @ rule.sizes)
        active = np.where(
            around >= np.nanquantile(around, _ACTIVE_QUANTILE, axis=0) - _IDLE_LOG_RATIO,
            sizes,
            np.nan,
        )
        centres = np.nanmedian(active, axis=0)
        limits = multiple * median_abs_deviation(active, scale="normal", nan_policy="omit")
        limits = np.maximum(limits, np.where(n_measured >= FEWEST_CURVES, _LEAST_LIMIT, np.inf))
        ordinary = keeping_clusters(((sizes - centres) / limits).max(axis=1) < _SUSPECT, clusters)
    return replace(rule, centres=centres, limits=limits)


def keeping_clusters(ordinary: Bools, clusters: Ints) -> Bools:
    """A cluster most of whose curves are odd is a kind of its own, and keeps them all."""
    return np.asarray(
        ordinary | (2 * np.bincount(clusters, ordinary) < np.bincount(clusters))[clusters]
    )


def _blurred(channels: Sequence[Smoothed], to_cells: Sequence[Floats]) -> Floats:
    pairs = zip(channels, to_cells, strict=True)
    return np.stack([curves.coefficients[:, 0] @ matrix for curves, matrix in pairs], axis=1)


def _places(curves: Smoothed) -> Floats:
    return places_at(curves, (np.arange(0, CELLS, _STRIDE) + 0.5) / CELLS)

"""Outliers that smoothing removes, such as a cosmic ray or a sensor's glitch."""

from dataclasses import dataclass

import numpy as np

from fdacore.compute.arrays import Floats, Ints
from fdacore.diagnostics.deviations import FEWEST_CURVES, LargestDeviations
from fdacore.diagnostics.neighbours import Neighbourhood, stored_rows
from fdacore.storage.state import State

# A spike is this many times the misfit that nine tenths of all curves stay within, and this many
# times the median misfit of the curve's neighbours.
_OVER_ALL, _OVER_NEIGHBOURS = 3, 4.5


@dataclass(frozen=True)
class Spikes(State, tag="spikes"):
    """Judges each curve's misfit: the largest error of its smooth, in each channel."""

    stored: Neighbourhood
    local_limits: Floats
    """As (stored curves, channels)."""
    limits: Floats
    n_neighbours: int = FEWEST_CURVES

    def with_spikes(
        self, largest: LargestDeviations, raw: Floats, misfits: Floats, places: Floats
    ) -> LargestDeviations:
        """For each curve that has a spike and is no outlier yet, the spike as its deviation."""
        rows = np.flatnonzero((abs(misfits) > self.limits).any(axis=1) & (largest.excess <= 1))
        if not len(rows):
            return largest
        near = self.stored.search(raw[rows], self.n_neighbours)[0]
        limits = np.maximum(self.limits, np.median(self.local_limits[near], axis=1))
        excess = abs(misfits[rows]) / limits
        is_spike = excess.max(axis=1) > 1
        rows, excess = rows[is_spike], excess[is_spike]
        channel = excess.argmax(axis=1)
        spikes = (excess.max(axis=1), channel, places[rows, channel], misfits[rows, channel], False)
        largest = LargestDeviations._make(part.copy() for part in largest)
        for part, own in zip(largest, spikes, strict=True):
            part[rows] = own
        return largest


def fit_spikes(raw: Floats, misfits: Floats, clusters: Ints, floors: Floats) -> Spikes:
    """A misfit below `floors` is too small to see."""
    rows, sizes = stored_rows(clusters), abs(misfits) + floors
    limits = _OVER_ALL * np.quantile(sizes, 0.9, axis=0)
    if len(sizes) < FEWEST_CURVES:
        limits[:] = np.inf
    return Spikes(Neighbourhood(raw[rows], np.empty(0)), _OVER_NEIGHBOURS * sizes[rows], limits)

"""Rank values among a reference sample, at each grid point."""

from itertools import pairwise

import numpy as np

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.simd import DOUBLES, aligned_zeros, plain_doubles
from fdacore.compute.threads import spans, thread_map
from fdacore.indices.kernels import rank

_SORTED_TOGETHER = 300_000  # Values; fewer are not worth a thread.


class Ranks:
    """A search tree for each grid point, whose nodes are compared in one vector instruction.

    A row of `trees` starts with the sorted values. Each further level holds the last value of every
    node in the level before. Every level ends in infinity, so no search can run past it.
    """

    def __init__(self, values: Floats) -> None:
        n, width = values.shape
        nodes = [n // DOUBLES + 1]
        while nodes[-1] > 1:
            nodes.append(-(-nodes[-1] // DOUBLES))
        starts = np.cumsum([0, *nodes]) * DOUBLES
        self.levels = starts[-2::-1].copy()  # From the root down.
        self.trees = aligned_zeros((width, starts[-1]), np.float64)

        def build(points: slice) -> None:
            trees = self.trees[points]
            trees[:, :n], trees[:, n:] = values.T[points], np.inf
            trees[:, :n].sort(axis=1)
            for start, stop in pairwise(starts[:-1]):
                lasts = trees[:, start + DOUBLES - 1 : stop : DOUBLES]
                trees[:, stop : stop + lasts.shape[1]] = lasts

        thread_map(build, spans(width, 1 + _SORTED_TOGETHER // (n + 1)))

    def of(self, values: Floats, tolerance: float) -> tuple[Ints, Ints]:
        """How many are below each value, and how many are not above it, as (point, curve)."""
        if values.shape[1:] != (len(self.trees),) or not np.isfinite(values).all():
            raise ValueError(f"indices need finite values at {len(self.trees)} grid points")
        below, not_above = np.empty((2, *values.shape[::-1]), np.uint32)
        values = plain_doubles(values)
        rank(values, self.trees, self.levels, tolerance, below, not_above)
        return below, not_above

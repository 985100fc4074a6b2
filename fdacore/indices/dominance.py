"""Count the reference curves that lie wholly above or below a curve, with no loop over pairs.

At one grid point, the reference curves below a value are a prefix of the sort order. Those below a
whole curve are the intersection of these prefixes, taken as bit sets of 512 curves at a time.
"""

import numpy as np

from fdacore.compute.arrays import Bools, Floats, Ints
from fdacore.compute.simd import WORDS, aligned_zeros
from fdacore.compute.threads import spans, thread_map
from fdacore.indices.kernels import BLOCK, add_sizes, narrow_sets, split_by_block


class Dominance:
    """The reference's sort orders, split into blocks that run from low curves to high ones."""

    def __init__(self, values: Floats) -> None:
        self.n, width = values.shape
        order = np.empty((width, self.n), np.uint32)

        def sort(points: slice) -> Floats:
            order[points] = np.argsort(values.T[points].copy(), axis=1)
            places = np.tile(np.arange(self.n, dtype=float), len(order[points]))
            return np.bincount(order[points].ravel(), places).astype(float)

        # A curve's height is the sum of its places in the sort orders.
        heights = sum(thread_map(sort, spans(width, 16)), np.zeros(self.n))
        by_height = np.argsort(heights)
        self.heights = [heights[by_height[span]] for span in spans(self.n, BLOCK)]
        self.places, self.members = np.zeros((2, len(self.heights), width, BLOCK), np.uint32)
        split_by_block(order, np.argsort(by_height), self.places, self.members)
        # Points far apart empty a set sooner than neighbours do.
        self.points = np.random.default_rng(0).permutation(width)

    def count(self, below: Ints, not_above: Ints) -> tuple[Ints, Ints]:
        """From ranks (point, curve): how many are nowhere below each curve, and nowhere above."""
        over, under = np.zeros((2, below.shape[1]), np.int64)
        # Summing in the ranks' own type is several times faster.
        kind = np.uint32 if self.n * len(below) < 2**32 else np.int64
        least, most = below.sum(axis=0, dtype=kind), not_above.sum(axis=0, dtype=kind)
        for block, heights in enumerate(self.heights):
            # A curve that is higher everywhere is higher in total, which rules out half the blocks.
            self._add(over, block, below, least <= heights[-1], from_top=True)
            self._add(under, block, not_above, most > heights[0], from_top=False)
        return over, under

    def _add(self, counts: Ints, block: int, ranks: Ints, wanted: Bools, from_top: bool) -> None:
        curves, size = np.flatnonzero(wanted).astype(np.uint32), len(self.heights[block])
        sets = aligned_zeros((len(curves), WORDS), np.int64)
        sets[:] = -1
        table = aligned_zeros((size + 1, WORDS), np.int64)
        if from_top:
            table[0] = np.packbits(np.arange(BLOCK) < size, bitorder="little").view("<i8")
        places, members = self.places[block], self.members[block]
        alive = narrow_sets(sets, curves, ranks, self.points, places, members, table, self.n)
        add_sizes(counts, curves[:alive], sets)

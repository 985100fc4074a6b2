"""The compiled nearest-row search: screen in float32, then settle the short list in float64.

A candidate's score is |c|^2 - 2 x.c: its squared distance from the row x, less |x|^2.
"""

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.jit import kernel
from fdacore.compute.simd import LANES, SUMS, bits, count_bits, full, load, lowest, minimum, store

BLOCK = 24  # Rows that share a panel of candidates while it is in the fastest cache.


@kernel(fastmath={"reassoc", "contract"})
def search(
    rows: Floats,
    candidates: Floats,
    centre: Floats,
    scale: float,
    panels: Floats,
    scores: Floats,
    indices: Ints,
    distances: Floats,
) -> None:
    """Fill each row of `indices` and `distances` with that row's nearest candidates, in order.

    `scores` is working space: (BLOCK, panels + 1, LANES), the last panel for each lane's minimum.
    """
    width, count, minima = rows.shape[1], indices.shape[1], len(panels)
    block, norms = np.empty((BLOCK, width), np.float32), np.empty(BLOCK)
    short_list = np.empty(len(panels) * LANES, np.uint32)
    # Over twice the worst rounding error of a float32 score, as a share of |x|^2 + distance^2.
    rounding = 12 * (width + 4) * 2.0**-24

    for start in range(0, len(rows), BLOCK):
        size = min(BLOCK, len(rows) - start)
        for row in range(BLOCK):
            here, norm = start + min(row, size - 1), 0.0
            for feature in range(width):
                value = (rows[here, feature] - centre[feature]) * scale
                block[row, feature] = value
                norm += value * value
            norms[row] = norm
            store(scores, (row, minima, 0), full(np.inf))
        _score(block, size, panels, scores)

        for row in range(size):
            listed = len(candidates)
            if norms[row] < 1e30:
                bound = _bound(scores, row, count)
                limit = bound + rounding * (2 * norms[row] + bound) + 1e-30
                listed = 0
                for panel in range(len(panels)):
                    lanes = bits(load(scores, (row, panel, 0)) <= limit)
                    while lanes:
                        short_list[listed] = panel * LANES + trailing_zeros(lanes)
                        listed += 1
                        lanes &= lanes - 1
            else:  # Too far out for float32.
                for candidate in range(listed):
                    short_list[candidate] = candidate

            here = start + row
            for seen in range(min(listed, len(candidates))):  # Padding comes last, if at all.
                candidate, distance = short_list[seen], 0.0
                for feature in range(width):
                    gap = (rows[here, feature] - candidates[candidate, feature]) * scale
                    distance += gap * gap
                place = min(seen, count)
                while place > 0 and distance < distances[here, place - 1]:
                    if place < count:
                        distances[here, place] = distances[here, place - 1]
                        indices[here, place] = indices[here, place - 1]
                    place -= 1
                if place < count:
                    distances[here, place], indices[here, place] = distance, candidate


@njit(nogil=True)
def _score(block: Floats, size: int, panels: Floats, scores: Floats) -> None:
    width, minima = block.shape[1], len(panels)
    for panel in range(len(panels)):
        for first in range(0, size, SUMS):
            a = b = c = d = load(panels, (panel, width, 0))
            for feature in range(width):
                column = load(panels, (panel, feature, 0))
                a = a + column * block[first, feature]
                b = b + column * block[first + 1, feature]
                if SUMS == 4:
                    c = c + column * block[first + 2, feature]
                    d = d + column * block[first + 3, feature]
            for offset in range(SUMS):
                row, score = first + offset, (a, b, c, d)[offset]
                store(scores, (row, panel, 0), score)
                store(scores, (row, minima, 0), minimum(score, load(scores, (row, minima, 0))))


@njit(nogil=True)
def _bound(scores: Floats, row: int, count: int) -> float:
    """A score that at least `count` candidates reach: the count-th lowest of the lanes' minima."""
    minima = load(scores, (row, scores.shape[1] - 1, 0))
    bound: float = lowest(minima)
    if count > 1:
        bound = np.inf
        for lane in range(LANES):
            score = scores[row, -1, lane]
            bound = min(bound, score if count_bits(bits(minima <= score)) >= count else np.inf)
    return bound

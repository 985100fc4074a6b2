"""Find each row's nearest candidates: the answer of a float64 search, at float32 speed.

A row's answer does not depend on the other rows or on the number of threads. A copy of a candidate
is at distance 0, and exact ties go to the lowest index.
"""

import numpy as np

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.nearest_kernel import BLOCK, search
from fdacore.compute.simd import LANES, aligned_zeros, as_panels, plain_doubles
from fdacore.compute.threads import spans, thread_map

_PIECE = 2500


class Candidates:
    """Rows laid out once for many searches."""

    def __init__(self, rows: Floats) -> None:
        self.rows = plain_doubles(rows)
        if not (self.rows.size and np.isfinite(self.rows).all()):
            raise ValueError("a search needs at least one candidate, and finite values")
        count, width = self.rows.shape
        # Centring keeps an offset from using up float32's digits; a median ignores wild rows.
        probe = self.rows[:: 1 + count // 32]
        self.centre = np.sort(probe, axis=0)[len(probe) // 2]
        centred = self.rows - self.centre
        reach = np.abs(centred).max() or np.abs(self.centre).max()
        self.scale = float(np.ldexp(1.0, -np.frexp(reach)[1]))  # A power of two scales exactly.
        centred *= self.scale

        terms = np.column_stack([-2 * centred, np.einsum("ij,ij->i", centred, centred)])
        self.panels = as_panels(terms, padding=np.append(np.zeros(width), np.inf))

    def nearest_few(self, rows: Floats, count: int) -> tuple[Ints, Floats]:
        if rows.shape[1:] != self.rows.shape[1:] or count < 1:
            raise ValueError(f"cannot find {count} of {self.rows.shape} for rows {rows.shape}")
        indices = np.empty((len(rows), min(count, len(self.rows))), np.intp)
        distances = np.empty(indices.shape)

        def fill(span: slice) -> None:
            piece = plain_doubles(rows[span])
            scores = aligned_zeros((BLOCK, len(self.panels) + 1, LANES))
            layout = self.rows, self.centre, self.scale, self.panels
            search(piece, *layout, scores, indices[span], distances[span])
            with np.errstate(over="ignore", under="ignore"):
                distances[span] /= self.scale
                distances[span] /= self.scale

        thread_map(fill, spans(len(rows), _PIECE))
        return indices, distances


def nearest_few(rows: Floats, candidates: Floats, count: int) -> tuple[Ints, Floats]:
    """Indices and squared distances of each row's `count` nearest candidates, nearest first.

    With fewer than `count` candidates, all of them are returned.
    """
    return Candidates(candidates).nearest_few(rows, count)


def nearest(rows: Floats, candidates: Floats) -> tuple[Ints, Floats]:
    """Index and squared distance of each row's nearest candidate."""
    indices, distances = nearest_few(rows, candidates, 1)
    return indices[:, 0], distances[:, 0]

"""Index any curves against a reference sample on the same grid."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fdacore.arrays import Floats, Ints
from fdacore.indices.kernels import BLOCK, average_ranks, count_dominating, rank
from fdacore.parallel import n_threads, spans, thread_map

Indices = dict[str, Floats]


@dataclass(frozen=True)
class Reference:
    """Curves to compare with. A curve's indices depend on it and on these alone."""

    values: Floats
    columns: Floats
    """Each grid point's values in rising order, then infinity."""
    weights: Floats
    tolerance: float

    def __len__(self) -> int:
        return len(self.values)

    def indices(self, values: Floats) -> Indices:
        """EI, HI, MEI, MHI and MBD of each row."""
        order, totals = self._sweep
        return self._in_pieces(
            values, lambda *ranks: self._whole(order, totals, *ranks) | self._modified(*ranks)
        )

    def modified_indices(self, values: Floats) -> Indices:
        """MEI, MHI and MBD only, which cost less."""
        return self._in_pieces(values, self._modified)

    def _in_pieces(self, values: Floats, from_ranks: Callable[[Ints, Ints], Indices]) -> Indices:
        if values.shape[1:] != self.weights.shape or not np.isfinite(values).all():
            raise ValueError(f"indices need finite values at {len(self.weights)} grid points")

        def index(span: slice) -> Indices:
            piece = np.require(values[span], np.float64, "CW")
            below, not_above = np.empty((2, *piece.shape[::-1]), np.uint32)
            rank(piece, self.columns, self.tolerance, below, not_above)
            return from_ranks(below, not_above)

        size = min(max(-(-len(values) // n_threads()), 512), 10_000)
        parts = thread_map(index, spans(len(values), size) or [slice(0)])
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _modified(self, below: Ints, not_above: Ints) -> Indices:
        n, means = len(self), np.zeros((3, below.shape[1]))
        average_ranks(below, not_above, self.weights, n, means)
        return {"MEI": means[0] / n, "MHI": means[1] / n, "MBD": 1 - means[2] / max(n * (n - 1), 1)}

    def _whole(self, order: Ints, totals: Ints, below: Ints, not_above: Ints) -> Indices:
        points = np.random.default_rng(0).permutation(len(order))
        over, under = np.zeros((2, below.shape[1]), np.int64)
        least, most = below.sum(axis=0, dtype=np.int64), not_above.sum(axis=0, dtype=np.int64)
        for block, span in enumerate(spans(len(self), BLOCK)):
            wanted = np.flatnonzero(least <= totals[span][-1]).astype(np.uint32)
            count_dominating(below, wanted, order, points, block, -1, over)
            wanted = np.flatnonzero(most > totals[span][0]).astype(np.uint32)
            count_dominating(not_above, wanted, order, points, block, 0, under)
        return {"EI": 1 - over / len(self), "HI": under / len(self)}

    @cached_property
    def _sweep(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.values.T, axis=1)
        places = np.broadcast_to(np.arange(len(self)), order.shape)
        totals = np.bincount(order.ravel(), places.ravel()).astype(np.int64)
        by_total = np.argsort(totals)
        return np.ascontiguousarray(np.argsort(by_total).astype(np.uint32)[order]), totals[by_total]


def fit_reference(values: Floats, weights: Floats, tolerance: float) -> Reference:
    """Prepare (curves, points) for queries. Values within `tolerance` of each other are tied."""
    columns = np.full((values.shape[1], len(values) + 1), np.inf)
    columns[:, :-1] = values.T
    columns.sort(axis=1)
    return Reference(values, columns, weights / np.sum(weights), float(tolerance))

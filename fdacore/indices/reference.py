"""Index any curves against a reference sample on the same grid."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.threads import spans, thread_map
from fdacore.indices.dominance import Dominance
from fdacore.indices.kernels import average_ranks
from fdacore.indices.ranks import Ranks

Indices = dict[str, Floats]

_PIECE = 5000


@dataclass(frozen=True)
class Reference:
    """Curves to compare with. A curve's indices depend on it and on these alone."""

    values: Floats
    ranks: Ranks
    weights: Floats
    tolerance: float

    def __len__(self) -> int:
        return len(self.values)

    def indices(self, values: Floats) -> Indices:
        """EI, HI, MEI, MHI and MBD of each row."""
        return self._in_pieces(values, partial(self._all, self._dominance))

    def modified_indices(self, values: Floats) -> Indices:
        """MEI, MHI and MBD only, which cost less."""
        return self._in_pieces(values, self._modified)

    def _in_pieces(self, values: Floats, from_ranks: Callable[[Ints, Ints], Indices]) -> Indices:
        parts = thread_map(
            lambda span: from_ranks(*self.ranks.of(values[span], self.tolerance)),
            spans(len(values), _PIECE) or [slice(0)],
        )
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _modified(self, below: Ints, not_above: Ints) -> Indices:
        n, means = len(self), np.zeros((3, below.shape[1]))
        average_ranks(below, not_above, self.weights, n, means)
        mei, mhi, outside = np.minimum(means / [[n], [n], [max(n * (n - 1), 1)]], 1)
        return {"MEI": mei, "MHI": mhi, "MBD": 1 - outside}

    def _all(self, dominance: Dominance, below: Ints, not_above: Ints) -> Indices:
        over, under = dominance.count(below, not_above)
        whole: Indices = {"EI": 1 - over / len(self), "HI": under / len(self)}
        return whole | self._modified(below, not_above)

    @cached_property
    def _dominance(self) -> Dominance:
        return Dominance(self.values)


def fit_reference(values: Floats, weights: Floats, tolerance: float) -> Reference:
    """Prepare (curves, points) for queries. Values within `tolerance` of each other are tied."""
    if weights.shape != values.shape[1:] or not np.isfinite(values).all():
        raise ValueError("a reference needs finite values, and one weight for each grid point")
    return Reference(
        values, Ranks(values), weights / np.sum(weights, dtype=float), float(tolerance)
    )

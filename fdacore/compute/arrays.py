"""Array types, and the row order that makes seeded draws independent of the input's order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def value_keys(rows: Floats) -> Floats:
    """Two sort keys a row that depend on that row alone, and keep their order if units change.

    The first is a weighted mean of the observed values. The second separates sparse rows that hold
    the same values at different places.
    """
    weights = np.random.default_rng(0).uniform(0.5, 1.5, rows.shape[1])
    seen = ~np.isnan(rows)
    seen, rows = (seen[:1], rows) if seen.all() else (seen, np.where(seen, rows, 0.0))
    # einsum, unlike BLAS, rounds a row the same way wherever it stands in the array.
    total = np.einsum("ij,j->i", rows, weights)
    place = np.broadcast_to(np.einsum("ij,j->i", seen, weights), total.shape)
    return np.column_stack([total / np.maximum(place, 0.5), place])


def draw_from_keys(keys: Floats) -> Ints:
    """Row numbers in a fixed shuffle of their keys' order, so any prefix is a random sample."""
    by_value = np.argsort(keys[:, 0])
    # Sorting on all the keys is several times slower, and only ties need it.
    if not (np.diff(keys[by_value, 0]) > 0).all():
        by_value = np.lexsort(keys.T[::-1])
    return by_value[_shuffle(len(keys))]


def draw_order(rows: Floats) -> Ints:
    """Row numbers in a shuffled order that the rows' values decide, not their positions."""
    return draw_from_keys(value_keys(rows))


def redrawn(kept: Bools) -> Ints:
    """Of rows in draw order, the kept ones in the order that they would have had alone."""
    by_value = np.argsort(_shuffle(len(kept)))
    by_value = by_value[kept[by_value]]
    return by_value[_shuffle(len(by_value))]


def _shuffle(count: int) -> Ints:
    return np.random.default_rng(0).permutation(count)

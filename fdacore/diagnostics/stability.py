"""How well each cluster survives when the method is fitted to part of the curves."""

from collections.abc import Callable

import numpy as np

from fdacore.compute.arrays import Floats, Ints
from fdacore.errors import InputError

REFITS = 6
REFIT_CURVES = 1000
STABILITY_CURVES = 5 * REFIT_CURVES


def stability(clusters: Ints, k: int, refit: Callable[[Ints], Ints]) -> Floats:
    """Each cluster's mean Jaccard overlap with its best match, over refits on half the curves.

    `refit` learns from some rows, and gives the clusters of all.
    """
    if k == 1:
        return np.ones(1)
    size = min(max(len(clusters) // 2, 5 * k), len(clusters) - 1, REFIT_CURVES)
    random = np.random.default_rng(0)
    overlaps = np.zeros((REFITS, k))
    for overlap in overlaps:
        rows = np.sort(random.choice(len(clusters), size, replace=False))
        try:
            again = refit(rows)
        except InputError:  # Too few distinct curves were drawn: no cluster was found again.
            continue
        shared = np.zeros((k, again.max() + 1))
        np.add.at(shared, (clusters, again), 1)
        either = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
        overlap[:] = (shared / np.maximum(either, 1)).max(axis=1)
    mean: Floats = overlaps.mean(axis=0)
    return mean

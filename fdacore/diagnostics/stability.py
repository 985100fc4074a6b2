"""How well each cluster survives when the method is fitted to part of the curves."""

from collections.abc import Callable

import numpy as np

from fdacore.compute.arrays import Floats, Ints
from fdacore.errors import InputError
from fdacore.methods.base import memberships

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
        overlap[np.unique(clusters)] = best_overlaps(clusters, again)
    mean: Floats = overlaps.mean(axis=0)
    return mean


def best_overlaps(clusters: Ints, others: Ints) -> Floats:
    """Each cluster's Jaccard index with its best match among the others."""
    shared = memberships(clusters) @ memberships(others).T
    either = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
    return np.asarray((shared / either).max(axis=1))

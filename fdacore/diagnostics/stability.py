"""How well each cluster survives when the method is fitted to part of the curves."""

from collections.abc import Callable

import numpy as np

from fdacore.compute.arrays import Floats, Ints
from fdacore.errors import InputError
from fdacore.methods.base import Assigner

REFITS = 6
REFIT_CURVES = 1000


def stability(features: Floats, clusters: Ints, refit: Callable[[Floats], Assigner]) -> Floats:
    """Each cluster's mean Jaccard overlap with its best match, over refits on half the curves."""
    k = int(clusters.max()) + 1
    if k == 1:
        return np.ones(1)
    features, clusters = features[: 5 * REFIT_CURVES], clusters[: 5 * REFIT_CURVES]
    size = min(max(len(clusters) // 2, 5 * k), len(clusters) - 1, REFIT_CURVES)
    random = np.random.default_rng(0)
    overlaps = np.zeros((REFITS, k))
    for overlap in overlaps:
        rows = np.sort(random.choice(len(clusters), size, replace=False))
        try:
            again = refit(features[rows]).assign(features)
        except InputError:  # Too few distinct curves were drawn: no cluster was found again.
            continue
        shared = np.zeros((k, again.max() + 1))
        np.add.at(shared, (clusters, again), 1)
        either = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
        overlap[:] = (shared / np.maximum(either, 1)).max(axis=1)
    mean: Floats = overlaps.mean(axis=0)
    return mean

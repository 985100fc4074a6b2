"""Group a map's units into clusters."""

import numpy as np
from scipy.spatial.distance import cdist

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.nearest import nearest
from fdacore.som.map import Map


def group_units(trained: Map, k: int) -> Ints:
    """A cluster for each unit, numbered by falling hits: Ward's rule on hit-weighted prototypes.

    An empty unit joins the nearest unit that has hits. There are fewer than k clusters only when
    fewer than k units have hits.
    """
    used = trained.hits > 0
    prototypes, hits = trained.prototypes[used], trained.hits[used]
    groups = np.unique(_weighted_ward(prototypes, hits, k), return_inverse=True)[1]
    numbers = np.argsort(np.argsort(-np.bincount(groups, hits), stable=True))
    return numbers[groups][nearest(trained.prototypes, prototypes)[0]]


def _weighted_ward(points: Floats, counts: Ints, k: int) -> Ints:
    """Ward's groups as if each point stood `counts` times; SciPy's linkage takes no weights."""
    groups, sizes = np.arange(len(points)), counts.astype(float)
    costs = cdist(points, points, "sqeuclidean") / np.add.outer(1 / sizes, 1 / sizes)
    np.fill_diagonal(costs, np.inf)
    cheapest = costs.min(axis=1)
    for _ in range(len(points) - k):
        kept = cheapest.argmin()
        gone = costs[kept].argmin()
        # A merger costs no less than its cheaper part, so only the pair's partners need a new look.
        stale = (cheapest >= np.minimum(costs[kept], costs[gone])) & np.isfinite(cheapest)
        costs[kept] = costs[:, kept] = (
            (sizes + sizes[kept]) * costs[kept]
            + (sizes + sizes[gone]) * costs[gone]
            - sizes * costs[kept, gone]
        ) / (sizes + sizes[kept] + sizes[gone])
        costs[gone] = costs[:, gone] = np.inf
        cheapest[stale] = costs[stale].min(axis=1)
        sizes[kept] += sizes[gone]
        groups[groups == gone] = kept
    return groups

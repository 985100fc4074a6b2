"""Scores of a clustering. Rows in cluster -1, or with a missing label or target, are left out."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import config_context
from sklearn.metrics import silhouette_score

from fdacore.compute.arrays import Floats, Ints

SILHOUETTE_ROWS = 4000


def label_scores(labels: ArrayLike, clusters: Ints) -> dict[str, float]:
    """`purity`, `f_measure`, `rand` and `ari`; nothing if no row has a label and a cluster."""
    classes = pd.factorize(pd.Series(labels))[0]
    known = (classes >= 0) & (clusters >= 0)
    n = int(known.sum())
    if n == 0:
        return {}
    table = sparse.csr_array((np.ones(n, dtype=np.int64), (clusters[known], classes[known])))
    both, same_cluster = _pairs(table.data), _pairs(table.sum(axis=1))
    same_class, every = _pairs(table.sum(axis=0)), n * (n - 1) // 2
    either, chance = same_cluster + same_class, same_cluster * same_class
    return {
        "purity": int(table.max(axis=1).sum()) / n,
        "f_measure": _share(2 * both, either),
        "rand": _share(every - either + 2 * both, every),
        "ari": _share(2 * (both * every - chance), either * every - 2 * chance),
    }


def _pairs(counts: Ints) -> int:
    """A Python integer, since products of pair counts overflow 64 bits."""
    return int((counts * (counts - 1) // 2).sum())


def _share(part: int, whole: int) -> float:
    """The whole is 0 only where the two partitions are the same."""
    return part / whole if whole else 1.0


def silhouette(features: Floats, clusters: Ints, max_rows: int = SILHOUETTE_ROWS) -> float | None:
    """Mean silhouette of the first `max_rows` rows, so pass them in draw order.

    None where it is undefined: with one cluster, or with one row in each.
    """
    kept = np.flatnonzero(clusters >= 0)[:max_rows]
    if not 1 < len(np.unique(clusters[kept])) < len(kept):
        return None
    # Centred, since scikit-learn expands the squared distances, and an offset would swamp them.
    rows = features[kept] - features[kept].mean(axis=0, dtype=np.float64)
    with config_context(working_memory=16):
        return float(silhouette_score(rows, clusters[kept]))


def target_rmse(target: ArrayLike, clusters: Ints) -> float | None:
    """Quantisation error: RMS of each value less its cluster's mean. None if no value is known."""
    values = np.asarray(target, dtype=np.float64)
    known = np.isfinite(values) & (clusters >= 0)
    if not known.any():
        return None
    values, clusters = values[known], clusters[known]
    means = np.bincount(clusters, values) / np.bincount(clusters).clip(min=1)
    return float(np.sqrt(np.mean((values - means[clusters]) ** 2)))

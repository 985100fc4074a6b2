"""Scores of a clustering. Rows in cluster -1, or with a missing label or target, are left out."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.threads import spans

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
    _, own, sizes = np.unique(clusters[kept], return_inverse=True, return_counts=True)
    if not 1 < len(sizes) < len(kept):
        return None
    rows = features[kept] - features[kept].mean(axis=0, dtype=np.float64)
    squares = np.einsum("ij,ij->i", rows, rows)
    members = own[:, None] == np.arange(len(sizes))
    totals = np.empty(members.shape)
    for span in spans(len(rows), 256):
        squared = squares[span, None] + squares - 2 * rows[span] @ rows.T
        np.fill_diagonal(squared[:, span], 0)
        totals[span] = np.sqrt(squared.clip(min=0)) @ members
    within = totals[members] / np.maximum(sizes[own] - 1, 1)
    between = np.where(members, np.inf, totals / sizes).min(axis=1)
    larger = np.maximum(within, between)
    defined = (sizes[own] > 1) & (larger > 0)
    return float(((between - within)[defined] / larger[defined]).sum() / len(rows))


def target_rmse(target: ArrayLike, clusters: Ints) -> float | None:
    """Quantisation error: RMS of each value less its cluster's mean. None if no value is known."""
    values = np.asarray(target, dtype=np.float64)
    known = np.isfinite(values) & (clusters >= 0)
    if not known.any():
        return None
    values, clusters = values[known], clusters[known]
    means = np.bincount(clusters, values) / np.bincount(clusters).clip(min=1)
    return float(np.sqrt(np.mean((values - means[clusters]) ** 2)))

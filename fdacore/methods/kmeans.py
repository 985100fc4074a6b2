"""Euclidean k-means, which several other methods build on."""

from contextlib import AbstractContextManager

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import ThreadpoolController

from fdacore.compute.arrays import Floats
from fdacore.compute.pca import principal_components
from fdacore.compute.threads import thread_map
from fdacore.methods.base import NearestPoint, Problem

# From this many values on, a start is worth a call and a thread of its own.
_LARGE = 100_000
# k centres span under k dimensions, so a few times as many principal axes rank the starts nearly as
# all features do. A large, wide sample runs its starts there and finishes the best on all features.
_AXES_PER_CLUSTER, _AXES_ROWS = 3, 2000
_OPENMP = ThreadpoolController().select(user_api="openmp")


def one_openmp_thread() -> AbstractContextManager[object]:
    """On more threads, scikit-learn's k-means adds in an order that varies, and so rounds apart."""
    limit: AbstractContextManager[object] = _OPENMP.limit(limits=1)
    return limit


def fit_kmeans(problem: Problem) -> NearestPoint:
    """The best of several k-means++ starts."""
    rows, k, starts = problem.features, problem.k, problem.tuning.starts
    seeds = np.random.SeedSequence(problem.seed).generate_state(starts).tolist()
    if rows.size < _LARGE:
        centres = _lloyd(rows, k, n_init=starts, random_state=seeds[0]).cluster_centers_
    elif min(rows.shape) < 2 * _AXES_PER_CLUSTER * k:
        centres = _best_start(rows, k, seeds)
    else:
        leading = principal_components(rows[:_AXES_ROWS], _AXES_PER_CLUSTER * k)
        rough = _best_start(leading.scores(rows), k, seeds)
        centres = _lloyd(rows, k, init=leading.mean + rough @ leading.axes.T).cluster_centers_
    return NearestPoint(centres, np.arange(k))


def _best_start(rows: Floats, k: int, seeds: list[int]) -> Floats:
    runs = thread_map(lambda seed: _lloyd(rows, k, n_init=1, random_state=seed), seeds)
    return np.asarray(min(runs, key=lambda run: run.inertia_).cluster_centers_)


def _lloyd(rows: Floats, k: int, **start: object) -> KMeans:
    with one_openmp_thread():
        return KMeans(k, **start).fit(rows)

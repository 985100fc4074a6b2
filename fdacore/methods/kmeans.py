"""Euclidean k-means, which several other methods build on."""

from contextlib import AbstractContextManager

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import ThreadpoolController

from fdacore.arrays import Floats
from fdacore.methods.base import NearestPoint, Problem
from fdacore.parallel import thread_map

# Below this many values, a start costs less than a call of its own would.
_PARALLEL_FROM = 100_000
_OPENMP = ThreadpoolController().select(user_api="openmp")


def one_openmp_thread() -> AbstractContextManager[object]:
    """On more threads, scikit-learn's k-means adds in an order that varies, and so rounds apart."""
    limit: AbstractContextManager[object] = _OPENMP.limit(limits=1)
    return limit


def fit_kmeans(problem: Problem) -> NearestPoint:
    """The best of several k-means++ starts."""
    starts = problem.tuning.starts
    calls = starts if problem.features.size >= _PARALLEL_FROM else 1

    def run(seed: int) -> tuple[float, Floats]:
        with one_openmp_thread():
            model = KMeans(problem.k, n_init=starts // calls, random_state=seed)
            model.fit(problem.features)
        return model.inertia_, model.cluster_centers_

    runs = thread_map(run, np.random.SeedSequence(problem.seed).generate_state(calls).tolist())
    _, centres = min(runs, key=lambda run: run[0])
    return NearestPoint(centres, np.arange(problem.k))

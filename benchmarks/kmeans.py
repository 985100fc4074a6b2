"""Functional k-means under L2 against fdars, each as the best of as many k-means++ starts."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Entrant, Race
from fdacore.compute.arrays import Floats, Ints
from fdacore.methods.estimator import FeatureClusterer


def groups(n: int, points: int, k: int) -> Floats:
    """Noisy smooth curves in k groups that overlap."""
    random = np.random.default_rng(0)
    waves = np.cos(np.pi * np.outer(np.arange(8), np.linspace(0, 1, points)))
    scores = random.normal(size=(k, 8))[random.integers(k, size=n)] + random.normal(size=(n, 8))
    return scores / np.arange(1, 9) @ waves + 0.1 * random.normal(size=(n, points))


def race(n: int, points: int, k: int, starts: int, target: float | None = None) -> Race:
    values, grid = groups(n, points, k), np.linspace(0, 1, points)
    # On values scaled by these, Euclidean distance is the trapezoid rule's L2 distance.
    root_weights = np.sqrt(np.trapezoid(np.eye(points), grid))

    def ours() -> Ints:
        return FeatureClusterer(k, starts=starts).fit(values * root_weights).labels_

    def peer() -> Ints:
        from fdars.clustering import kmeans_fd

        runs = [kmeans_fd(values, grid, k, seed=seed) for seed in range(starts)]
        return np.asarray(min(runs, key=lambda run: run["tot_withinss"])["cluster"])

    def quality(clusters: Ints) -> str:
        parts = [(values * root_weights)[clusters == cluster] for cluster in range(k)]
        squares = sum(len(part) * part.var(axis=0).sum() for part in parts)
        return f"mean squared distance {squares / n:.4f}"

    entrants = Entrant("fdacore", ours, quality), Entrant("fdars", peer, quality)
    size = f"{n:,} x {points}, k = {k}, starts = {starts}"
    return Race("functional k-means", size, *entrants, target)


def races() -> Iterator[Race]:
    yield race(20_000, 100, k=5, starts=10, target=5)
    yield race(20_000, 100, k=5, starts=1)
    yield race(5_000, 300, k=12, starts=10)

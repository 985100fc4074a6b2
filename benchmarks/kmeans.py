"""Functional k-means under L2 against fdars, each from one k-means++ start."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Entrant, Race
from fdacore.arrays import Floats, Ints
from fdacore.methods.estimator import FeatureClusterer

# How many rounds a start needs is luck, so both sides run the same number of seeds.
SEEDS = range(5)


def groups(n: int, points: int, k: int) -> Floats:
    """Noisy smooth curves in k groups that overlap."""
    random = np.random.default_rng(0)
    waves = np.cos(np.pi * np.outer(np.arange(8), np.linspace(0, 1, points)))
    scores = random.normal(size=(k, 8))[random.integers(k, size=n)] + random.normal(size=(n, 8))
    return scores / np.arange(1, 9) @ waves + 0.1 * random.normal(size=(n, points))


def race(n: int, points: int, k: int, target: float | None = None) -> Race:
    values, grid = groups(n, points, k), np.linspace(0, 1, points)
    # On values scaled by these, Euclidean distance is the trapezoid rule's L2 distance.
    root_weights = np.sqrt(np.trapezoid(np.eye(points), grid))

    def ours() -> list[Ints]:
        models = (FeatureClusterer(k, starts=1, random_state=seed) for seed in SEEDS)
        return [model.fit_predict(values * root_weights) for model in models]

    def peer() -> list[Ints]:
        from fdars.clustering import kmeans_fd

        return [kmeans_fd(values, grid, k, seed=seed)["cluster"] for seed in SEEDS]

    def quality(runs: list[Ints]) -> str:
        parts = [(values * root_weights)[run == cluster] for run in runs for cluster in range(k)]
        squares = sum(len(part) * part.var(axis=0).sum() for part in parts)
        return f"mean squared distance {squares / n / len(runs):.4f}"

    entrants = Entrant("fdacore", ours, quality), Entrant("fdars", peer, quality)
    size = f"{n:,} x {points}, k = {k}"
    return Race(f"functional k-means, {len(SEEDS)} single starts", size, *entrants, target)


def races() -> Iterator[Race]:
    yield race(20_000, 100, 5, target=5)
    yield race(5_000, 300, 12)

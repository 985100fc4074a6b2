"""The automatic choice on simulated curves: `python -m benchmarks.choosing [--samples N]`."""

import argparse
from collections.abc import Callable

import numpy as np
from sklearn.metrics import rand_score

from fdacore import CurveClusterer
from fdacore.compute.arrays import Floats, Ints
from fdacore.papers.simulations import simulate

GRID = np.linspace(0, 1, 60)
SCENARIOS = {"S1-4": (1, 4), "S10-12": (10, 12), "S13-15": (13, 14, 15)}
ONE_GROUP: dict[str, Callable[[int], object]] = {
    "model 1": lambda seed: simulate([1], 100, seed),
    "model 10": lambda seed: simulate([10], 100, seed),
    "white noise": lambda seed: np.random.default_rng(seed).normal(size=(100, len(GRID))),
}
# Each takes a column of group numbers and their count.
GROUP_MEANS: dict[str, Callable[[Ints, int], Floats]] = {
    "level": lambda group, k: np.sin(6 * GRID) + 2 * group,
    "frequency": lambda group, k: np.sin(np.pi * (group + 1) * GRID),
    "phase": lambda group, k: np.sin(2 * np.pi * (GRID + group / k)),
    "peak": lambda group, k: 2 * np.exp(-(((GRID - (group + 0.5) / k) / 0.06) ** 2)),
}


def scenario_rand(models: tuple[int, ...], seed: int) -> float:
    curves = simulate(models, 50, seed)
    return float(rand_score(curves["label"], CurveClusterer(len(models)).fit(curves).labels_))


def finds_k(means: Callable[[Ints, int], Floats], k: int, small: bool) -> bool:
    """200 curves in equal groups, or with one group of 10."""
    groups = np.arange(200) % (k - small)
    if small:
        groups[:10] = k - 1
    random = np.random.default_rng(k)
    curves = means(groups[:, None], k) + random.normal(0, 0.1, (200, 1))
    return CurveClusterer().fit(curves + random.normal(0, 0.1, curves.shape)).n_clusters_ == k


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.choosing", description=__doc__)
    parser.add_argument("--samples", type=int, default=100)
    seeds = range(parser.parse_args().samples)
    for name, models in SCENARIOS.items():
        rand = np.mean([scenario_rand(models, seed) for seed in seeds])
        print(f"{name}, k given: mean Rand index {rand:.3f}", flush=True)
    for name, draw in ONE_GROUP.items():
        whole = np.mean([CurveClusterer().fit(draw(seed)).n_clusters_ == 1 for seed in seeds])
        print(f"{name}: k = 1 in {whole:.0%}", flush=True)
    for name, means in GROUP_MEANS.items():
        right = [finds_k(means, k, small) for k in range(2, 13) for small in (False, True)]
        print(f"2 to 12 groups by {name}: the right k in {sum(right)} of {len(right)}", flush=True)


if __name__ == "__main__":
    main()

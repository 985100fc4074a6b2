"""The mixed-effects mixture on simulated studies: `python -m benchmarks.visits [PART]`."""

import argparse
import resource
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score

import fdacore
from benchmarks.studies import DESIGNS, Study, simulate
from fdacore.compute.arrays import Ints
from fdacore.estimator import CurveClusterer


def cluster(
    study: Study, guide: dict[int, str] | None = None
) -> tuple[CurveClusterer, pd.DataFrame, float]:
    """The default fit, its assignments in the patients' order, and the seconds to read and fit."""
    with TemporaryDirectory() as folder:
        study.table.to_csv(file := Path(folder) / "visits.csv", index=False)
        start = time.perf_counter()
        model = CurveClusterer().fit(fdacore.read(file), guide=guide)
        seconds = time.perf_counter() - start
    return model, model.assignments_.sort_values("id", key=pd.to_numeric), seconds


def score(k: int, design: str, effects: str, seed: int) -> dict[str, float | str]:
    study = simulate(k, design, effects, seed=seed)
    model, assigned, _ = cluster(study)
    found = assigned["cluster"].to_numpy()
    shared = pd.crosstab(found, study.groups).to_numpy()
    matches = dict(zip(*linear_sum_assignment(shared, maximize=True), strict=True))
    right = assigned["cluster"].map(matches).to_numpy() == study.groups
    near = assigned["confidence"].between(0.85, 0.95).to_numpy()
    return {
        "effects": effects,
        "groups": "1" if k == 1 else "2-4",
        "design": design,
        "ARI": adjusted_rand_score(study.groups, found),
        "true model": adjusted_rand_score(study.groups, study.posterior.argmax(axis=1)),
        "right k": model.n_clusters_ == k,
        "called groups": model.metrics_["verdict"] == "groups",
        "near 0.9": near.sum(),
        "of them right": right[near].sum(),
    }


def accuracy(seeds: range) -> None:
    plan = [
        *product((1, 2, 3, 4), DESIGNS, ("gaussian", "curved", "exponential"), seeds),
        *product((1,), DESIGNS, ("lognormal",), seeds),
    ]
    rows = pd.DataFrame([score(*study) for study in plan])
    for keys, part in (["groups", "effects"], rows), (["design"], rows[rows["groups"] != "1"]):
        grouped = part.groupby(keys)
        table = grouped.mean(numeric_only=True).assign(studies=grouped.size())
        table["right at 0.9"] = table.pop("of them right") / table.pop("near 0.9")
        print(table.round(2).to_string(), end="\n\n")


def with_classes(kind: str, design: str, seed: int) -> tuple[Study, Ints]:
    """A study, and the classes that its user means."""
    random = np.random.default_rng([seed, DESIGNS.index(design)])
    if kind == "the groups":
        study = simulate(int(random.integers(2, 5)), design, "curved", seed=seed)
        return study, study.groups
    if kind == "pairs of groups":
        study = simulate(4, design, seed=seed)
        return study, study.groups % 2
    study, classes = simulate(2, design, channels=2, seed=seed), random.integers(2, size=300)
    study.table["marker2"] += 2 * classes[study.table["id"]]
    return study, classes


def guided(seeds: range) -> None:
    """Three patients of each class are named, and the others scored."""
    rows = []
    kinds = "the groups", "pairs of groups", "a weaker split"
    for seed, kind, design in product(seeds, kinds, DESIGNS):
        study, classes = with_classes(kind, design, seed)
        named = pd.Series(classes).groupby(classes).head(3)
        row: dict[str, float | str] = {"classes": kind}
        for name, guide in ("unguided", None), ("guided", named.astype(str).to_dict()):
            found = cluster(study, guide)[1]["cluster"].to_numpy()
            row[name] = adjusted_rand_score(
                *(np.delete(own, named.index) for own in (classes, found))
            )
        if kind == "pairs of groups" and len(set(study.groups[named.index])) < 4:
            row["classes"] = "pairs, with a group unnamed"
        rows.append(row)
    table = pd.DataFrame(rows).eval("worse = guided < unguided - 0.02").groupby("classes")
    print(table.mean().assign(studies=table.size()).round(2).to_string())


def cost() -> None:
    cluster(simulate(2, patients=100))  # Loads the compiled kernels.
    studies = {
        "300 patients (3 s)": lambda: simulate(4),
        "12 channels (5 s)": lambda: simulate(3, channels=12, parting=2),
        "50,000 patients (60 s, 1.5 GB)": lambda: simulate(3, patients=50_000),
    }
    for name, draw in studies.items():
        model, assigned, seconds = cluster(study := draw())
        ari = adjusted_rand_score(study.groups, assigned["cluster"])
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"{name}: {seconds:.1f} s, {peak:.2f} GB, k = {model.n_clusters_}, ARI {ari:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.visits", description=__doc__)
    parser.add_argument("part", nargs="?", choices=("accuracy", "cost", "guided"))
    parser.add_argument("--seeds", type=int, default=5, help="studies of each kind")
    parser.add_argument("--first-seed", type=int, default=100)
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    if given.part in (None, "cost"):
        cost()
    if given.part in (None, "accuracy"):
        accuracy(seeds)
    if given.part == "guided":
        guided(seeds)

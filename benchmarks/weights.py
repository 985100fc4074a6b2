"""Fit and cross-validate the choice's weights: `python -m benchmarks.weights FOLDER...`.

Each fold's sets are clustered by the whole rule, under weights that were fitted without them.
"""

import argparse
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.metrics import adjusted_rand_score as ari

from benchmarks.accuracy import read_set, set_files, set_name
from fdacore import CurveClusterer
from fdacore.choosing import score
from fdacore.choosing.trials import Bench
from fdacore.compute.arrays import Floats, Ints

FOLDS = 7
# Sets whose names start alike here share their source, and so a fold.
FAMILIES = ("pig", "dodger", "mco", "face")
_RIDGE = 1e-4


class Contest(NamedTuple):
    """The candidates for one sample."""

    terms: Floats
    ari: Floats


def contest(curves: pd.DataFrame, classes: Ints, k: int | str) -> Contest:
    benches: list[Bench] = []
    start = Bench.__init__

    def record(bench: Bench, *arguments: object, **options: object) -> None:
        start(bench, *arguments, **options)
        benches.append(bench)

    with patch.object(Bench, "__init__", record):
        CurveClusterer(k).fit(curves)
    bench = benches[0]  # A second one holds its curves dithered.
    known = classes[bench.curves.data["curve"].to_numpy()]
    terms = np.array([bench.judges.terms(cut.clusters) for cut in bench.cuts])
    return Contest(terms, np.array([ari(known, cut.clusters) for cut in bench.cuts]))


def ks_of(classes: Ints) -> dict[str, int | str]:
    return {"k given": len(np.unique(classes)), "k chosen": "auto"}


def contests_of(curves: pd.DataFrame, classes: Ints) -> list[Contest]:
    """On the set and, if it has many classes, on some random subsets of them."""
    k, random = classes.max() + 1, np.random.default_rng(0)
    sizes = () if k < 5 else (3,) if k < 10 else (2, 3, 6) if k < 40 else (6, 9, 12)
    subsets = [np.isin(classes, random.permutation(k)[:size]) for size in sizes]
    return [
        contest(curves[rows], classes[rows], asked)
        for rows in (classes >= 0, *(rows for rows in subsets if rows.sum() >= 40))
        for asked in ks_of(classes[rows]).values()
    ]


def fit_weights(contests: list[Contest]) -> score.Terms:
    """Maximises the ARI to expect of a softmax choice. Separation has the weight 1."""
    spreads = np.vstack([own.terms - own.terms.mean(axis=0) for own in contests]).std(axis=0)

    def loss(weights: Floats) -> float:
        expected = [softmax(own.terms @ (weights / spreads)) @ own.ari for own in contests]
        return float(_RIDGE * weights @ weights - np.mean(expected))

    weights = score.Terms(*minimize(loss, np.zeros(len(spreads))).x / spreads)
    return score.Terms(*np.divide(weights, weights.separation).round(2).tolist())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.weights", description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    sets = {set_name(file): read_set(file) for file in set_files(parser.parse_args().folders)}
    family = {name: next(filter(name.startswith, FAMILIES), name) for name in sets}
    fold = {name: sorted(set(family.values())).index(family[name]) % FOLDS for name in sets}
    contests = {name: contests_of(*sets[name]) for name in sets}
    print("fitted to all:", fit_weights([own for name in sets for own in contests[name]]))
    scores = {}
    for held_out in range(FOLDS):
        weights = fit_weights(
            [own for name in sets if fold[name] != held_out for own in contests[name]]
        )
        for name in (name for name in sets if fold[name] == held_out):
            curves, classes = sets[name]
            with patch.object(score, "WEIGHTS", weights):
                scores[name] = {
                    title: ari(classes, CurveClusterer(k).fit(curves).labels_)
                    for title, k in ks_of(classes).items()
                }
    table = pd.DataFrame(scores).T.sort_index()
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()

"""False alarms of novelty and drift, and their power: `python -m benchmarks.alarms [FOLDER]`.

FOLDER holds further sets as CSV files, one curve a row.
"""

import sys
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd

import fdacore
from fdacore.compute.arrays import Floats
from fdacore.inbox.drift import find_drift
from fdacore.reading.curves import as_curves, bare_signal
from fdacore.steps.base import Batch

TRAINING_CURVES = (30, 100, 500, 5000)
SPLITS = 10
SCENARIOS = ((1, 4), (1, 6), (10, 12), (13, 14, 15))
RECIPES = (
    {},
    {"n_clusters": 3, "view": "raw", "method": "kmeans"},
    {"n_clusters": 3, "view": "standardized", "method": "ward"},
    {"n_clusters": 3, "view": "d1", "method": "som-ward"},
    {"n_clusters": 2, "view": "dd2.MEI", "method": "kmeans"},
)
HELD_OUT = 1000
BATCH = 50


def sets(folder: str | None) -> Iterator[tuple[str, Floats]]:
    for models in SCENARIOS:
        yield "simulated", fdacore.simulate(models, 10_000)["signal"].to_numpy()
    for file in sorted(Path(folder).glob("*.csv")) if folder else ():
        yield "public", fdacore.read(file)["signal"].to_numpy()


def trial(recipe: dict[str, object], training: Floats, held_out: Floats) -> dict[str, float]:
    model = fdacore.CurveClusterer().set_params(**recipe).fit(training).model_

    def judged(values: Floats) -> tuple[float, bool]:
        signal = bare_signal(as_curves(values)).assign_coords(curve=np.arange(len(values)))
        found = model.apply(Batch(signal))
        drift = find_drift(model, found)
        return float((found["novelty"] > 1).mean()), bool(drift)

    batch, spread = held_out[:BATCH], training.std(axis=0).mean()
    tilt = np.linspace(-1, 1, training.shape[1])
    novel, drift = judged(held_out)
    return {
        "novel": novel,
        "drift, 10 curves": judged(held_out[:10])[1],
        "drift, all held out": drift,
        "found: raised by 0.5 SD": judged(batch + spread / 2)[1],
        "found: tilted by 0.5 SD": judged(batch + spread * tilt / 2)[1],
        "novel if raised by 5 SD": judged(batch + 5 * spread)[0],
    }


def main(folder: str | None) -> None:
    random, recipes, rows = np.random.default_rng(0), cycle(RECIPES), []
    for kind, values in sets(folder):
        for size in TRAINING_CURVES:
            for _ in range(SPLITS if len(values) >= size + BATCH else 0):
                drawn = values[random.permutation(len(values))[: size + HELD_OUT]]
                found = trial(next(recipes), drawn[:size], drawn[size:])
                rows.append({"sets": kind, "training curves": size} | found)
    table = pd.DataFrame(rows)
    groups = table.groupby(["sets", "training curves"])
    print((100 * groups.mean()).round(1).assign(models=groups.size()).to_string())
    print((100 * table.iloc[:, 2:].mean()).round(1).to_string())


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else None)

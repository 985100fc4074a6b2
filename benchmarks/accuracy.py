"""Agreement with known classes: `python -m benchmarks.accuracy FOLDER...`.

A FOLDER holds one CSV file a set, gzipped or not,
with the header `id,label,<grid values>`. Tecator's file has
`fat,water,protein` in place of `label`, and its class is fat above 20%.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score

from fdacore import CurveClusterer
from fdacore.compute.arrays import Ints

Clusterer = Callable[[pd.DataFrame, int, int], Ints]
"""Takes the curves, the true number of classes and a seed."""


def ours(curves: pd.DataFrame, k: int, seed: int) -> Ints:
    return CurveClusterer(k, random_state=seed).fit(curves).labels_


def ours_free(curves: pd.DataFrame, k: int, seed: int) -> Ints:
    return CurveClusterer(random_state=seed).fit(curves).labels_


def kmeans(curves: pd.DataFrame, k: int, seed: int) -> Ints:
    return np.asarray(KMeans(k, n_init=10, random_state=seed).fit_predict(curves.to_numpy()))


def kmeans_free(curves: pd.DataFrame, k: int, seed: int) -> Ints:
    """The k from 2 to 10 with the best silhouette."""
    tried = [kmeans(curves, count, seed) for count in range(2, 11)]
    return max(tried, key=lambda clusters: silhouette_score(curves.to_numpy(), clusters))


def kshape(curves: pd.DataFrame, k: int, seed: int) -> Ints:
    from tslearn.clustering import KShape
    from tslearn.preprocessing import TimeSeriesScalerMeanVariance

    scaled = TimeSeriesScalerMeanVariance().fit_transform(curves.to_numpy())
    return np.asarray(KShape(k, random_state=seed).fit_predict(scaled))


CLUSTERERS: dict[str, Clusterer] = {
    "fdacore": ours,
    "k-means": kmeans,
    "k-Shape": kshape,
    "fdacore-free-k": ours_free,
    "k-means-free-k": kmeans_free,
}


def set_files(folders: list[Path]) -> list[Path]:
    return sorted((file for folder in folders for file in folder.glob("*.csv*")), key=set_name)


def set_name(file: Path) -> str:
    return file.name.split(".")[0].lower()


def read_set(file: Path) -> tuple[pd.DataFrame, Ints]:
    table = pd.read_csv(file).drop(columns="id")
    labels = table["label"] if "label" in table else table["fat"] > 20
    curves = table.drop(columns=["label", "fat", "water", "protein"], errors="ignore")
    return curves.rename(columns=float).astype(float), pd.factorize(labels)[0]


def runs(files: list[Path], names: list[str], seeds: int) -> Iterator[dict[str, object]]:
    for name in names:  # Imports and compiling are not timed.
        CLUSTERERS[name](read_set(files[0])[0][:30], 2, 0)
    for file in files:
        curves, classes = read_set(file)
        for seed in range(seeds):
            order = np.random.default_rng(seed).permutation(len(classes))
            shuffled = curves.iloc[order].reset_index(drop=True)
            for name in names:
                start = time.perf_counter()
                clusters = CLUSTERERS[name](shuffled, int(classes.max()) + 1, seed)
                seconds = time.perf_counter() - start
                ari = adjusted_rand_score(classes[order], clusters)
                yield {"set": set_name(file), "clusterer": name, "ari": ari, "seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--only", nargs="+", choices=list(CLUSTERERS), default=list(CLUSTERERS))
    parser.add_argument("--seeds", type=int, default=3)
    asked = parser.parse_args()
    files = set_files(asked.folders)
    if not files:
        parser.error("the folders hold no CSV file")
    results = pd.DataFrame(runs(files, asked.only, asked.seeds))
    means = results.pivot_table(index="set", columns="clusterer", sort=False)
    ari = means["ari"]
    summary = {"mean ARI": ari.mean(), "seconds for all sets": means["seconds"].sum()}
    print(pd.concat([ari, pd.DataFrame(summary).T]).round(3).to_string())
    if {"fdacore", "k-means"} <= set(ari):
        behind = ari.index[ari["fdacore"] < ari["k-means"] - 0.1]
        print(f"More than 0.1 under k-means: {', '.join(behind) or 'none'}")


if __name__ == "__main__":
    main()

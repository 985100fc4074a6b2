"""Many views and methods on the same curves, side by side."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from fdacore.compute.arrays import Floats
from fdacore.diagnostics.scores import silhouette
from fdacore.results.metrics import score_clusters
from fdacore.settings.tree import Recipe
from fdacore.steps.cluster import cluster_features

COMPARED_CURVES = 2000


def try_recipe(features: Floats, recipe: Recipe) -> xr.Dataset:
    """One candidate's clusters and time, or its reason for failing."""
    start = time.perf_counter()
    try:
        clusters, failure = cluster_features(features, recipe), ""
    except (ValueError, ArithmeticError) as error:
        clusters, failure = np.full(len(features), -1), str(error)
    seconds = time.perf_counter() - start
    width = silhouette(features, clusters)
    return xr.Dataset(
        {
            "cluster": (("candidate", "draw"), [clusters.astype(np.int32)]),
            "view": ("candidate", [recipe.view]),
            "method": ("candidate", [recipe.method]),
            "silhouette": ("candidate", [np.nan if width is None else width]),
            "seconds": ("candidate", [seconds]),
            "failure": ("candidate", [failure]),
        }
    )


def comparison_table(
    trials: Sequence[xr.Dataset], labels: Any, targets: Mapping[str, Any]
) -> tuple[pd.DataFrame, str]:
    """One row a candidate, and a sentence on how the rows are ordered."""
    rows = []
    for group in trials:
        for place in range(group.sizes["candidate"]):
            trial = group.isel(candidate=place)
            scores = score_clusters(trial, labels, targets)
            scores.pop("target_sd", None)  # It is the same for every candidate.
            errors = {f"rmse_{name}": e for name, e in scores.pop("target_rmse", {}).items()}
            facts = {name: trial[name].item() for name in ("silhouette", "seconds", "failure")}
            names = {name: trial[name].item() for name in ("view", "method")}
            k = int(trial["cluster"].max()) + 1
            rows.append(names | {"k": k} | scores | errors | facts)
    # A failed candidate has no scores, and must not decide the order of the columns.
    table = pd.DataFrame(rows, columns=[*max(map(tuple, rows), key=len)]).round(4)
    unfair = "so its score is higher than a choice without them can expect."
    if "ari" in table:
        key, known = "ari", "the labels"
    elif targets:
        key, known = f"rmse_{next(iter(targets))}", "the target's values"
    else:
        return table, (
            "With no labels there is no winner: silhouettes compare methods within one view, and"
            " not views. `fdacore run` chooses among views."
        )
    table = table.sort_values(key, ascending=key != "ari", kind="stable")
    table.insert(3, "note", [f"winner, picked with {known}"] + [""] * (len(table) - 1))
    return table, f"The winner was picked with {known}, {unfair}"

"""clusters.csv: one row a cluster."""

import numpy as np
import pandas as pd

from fdacore.results.assignments import cluster_names
from fdacore.results.findings import Findings

_BY_CLUSTER = ("median_visits", "median_follow_up", "mean_posterior")


def clusters_table(found: Findings) -> pd.DataFrame:
    numbers = found.metrics["clusters"]
    sizes, medoids = np.take(found.metrics["sizes"], numbers), medoid_places(found)
    table = {
        "cluster": numbers,
        "size": sizes,
        "share": sizes / sizes.sum(),
        "stability": found.metrics["stability"],
        "medoid": found.variable("id")[medoids],
        "medoid_row": found.variable("curve")[medoids] + 1,
    }
    if names := cluster_names(found.model):
        table["name"] = list(names.values())
    table |= {name: found.metrics[name] for name in _BY_CLUSTER if name in found.metrics}
    table |= {f"mean_{name}": means.to_numpy() for name, means in found.target_means.items()}
    return pd.DataFrame(table)


def medoid_places(found: Findings) -> list[int]:
    """In the sample, by cluster number."""
    return [int(rows[0]) for rows in found.typical.values()]

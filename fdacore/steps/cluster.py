"""Each curve's cluster."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Floats, Ints
from fdacore.methods.base import Problem
from fdacore.methods.driver import FittedMethod, fit_method
from fdacore.settings.methods import METHODS
from fdacore.settings.tree import ClusterPart, Recipe
from fdacore.steps.base import FEATURES, Batch, Step
from fdacore.steps.cholesky import learning_curves
from fdacore.steps.smooth import fitted_curves
from fdacore.steps.som import SomStep


@dataclass(frozen=True)
class ClusterStep(Step):
    name = "cluster"

    numbers: Ints
    """The number that users see for each of the method's clusters."""

    @property
    def n_fitted(self) -> int:
        """How many curves the method learnt from."""
        raise NotImplementedError

    def assign(self, batch: Batch) -> tuple[Ints, Floats | None]:
        """Each curve's cluster in the method's own order, and any probabilities of the clusters."""
        raise NotImplementedError

    def apply(self, batch: Batch) -> xr.Dataset:
        return self.variables(batch, *self.assign(batch))

    def variables(self, batch: Batch, own: Ints, posterior: Floats | None) -> xr.Dataset:
        """What `assign` gave, under the users' numbers."""
        clusters = np.where(batch.fitted, self.numbers[own], -1).astype(np.int32)
        found = xr.Dataset({"cluster": ("curve", clusters)})
        if posterior is not None:
            found["posterior"] = (("curve", "group"), posterior[:, np.argsort(self.numbers)])
        return found

    def refit(self, sample: Batch, part: ClusterPart) -> "ClusterStep":
        """The same clustering learnt from other curves, as a test of its stability."""
        return fit_cluster(sample, part)

    def own_order(self, clusters: Ints) -> Ints:
        """Users' numbers back to the method's. An unusable curve gets any."""
        order = np.argsort(self.numbers)
        return order[np.searchsorted(self.numbers, clusters, sorter=order)]


@dataclass(frozen=True)
class ViewClusters(ClusterStep, tag="cluster-step"):
    """Clusters of the view's features."""

    needs = ("problem", *FEATURES)

    method: FittedMethod

    @property
    def n_fitted(self) -> int:
        return self.method.n_fitted

    def facts(self) -> dict[str, Any]:
        return self.method.facts()

    def assign(self, batch: Batch) -> tuple[Ints, Floats | None]:
        return self.method.assign(batch.features), self.method.posterior(batch.features)


def fit_cluster(sample: Batch, part: ClusterPart) -> ClusterStep:
    """A method that groups a map trains its own if the sample brings none."""
    entry = METHODS[part.method]
    if entry.fits_step:
        step: ClusterStep = entry.fit(fitted_curves(sample), part)
        return step
    sample = learning_curves(sample, part.k)
    trained = sample.step(SomStep).map if "som" in sample.steps else None
    problem = Problem(sample.features, part.k, part.seed, part.tuning, trained, part.map)
    method = fit_method(part.method, problem)
    return ViewClusters(np.arange(method.n_clusters), method)


def cluster_features(features: Floats, recipe: Recipe) -> Ints:
    """The clusters that a recipe's method gives some features, with no step around it."""
    part = recipe.for_cluster()
    problem = Problem(features, part.k, part.seed, part.tuning, map_settings=part.map)
    return fit_method(recipe.method, problem).assign(features)

"""The kinds of k-means that only rescale the principal components."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.pca import principal_components
from fdacore.methods.base import Assigner, Problem
from fdacore.methods.kmeans import fit_kmeans


@dataclass(frozen=True)
class Projected(Assigner, tag="projected"):
    """A rule that works on linear scores of the features."""

    origin: Floats
    axes: Floats
    rule: Assigner

    def assign(self, features: Floats) -> Ints:
        return self.rule.assign((features - self.origin) @ self.axes)

    def posterior(self, features: Floats) -> Floats | None:
        return self.rule.posterior((features - self.origin) @ self.axes)

    def facts(self) -> dict[str, Any]:
        return self.rule.facts()


def fit_mahalanobis(problem: Problem) -> Projected:
    # Whitening as many components as there are rows would make all distances equal.
    return _fit_whitened(problem, len(problem.features) // 2)


def fit_truncated(problem: Problem) -> Projected:
    """d_K: the Mahalanobis distance in the leading components."""
    return _fit_whitened(problem, problem.tuning.components)


def fit_generalised(problem: Problem) -> Projected:
    """d_rho: each squared score is divided by its variance plus 1/rho."""
    mean, deviations, axes = principal_components(problem.features)
    variances = deviations**2 * len(problem.features) / (len(problem.features) - 1)
    rho = problem.tuning.rho
    ridge = variances.sum() / 10 if rho == "auto" else 1 / rho
    return _fit_on_scores(problem, mean, axes / np.sqrt(variances + ridge))


def _fit_whitened(problem: Problem, count: int) -> Projected:
    mean, deviations, axes = principal_components(problem.features)
    return _fit_on_scores(problem, mean, (axes / deviations)[:, :count])


def _fit_on_scores(problem: Problem, mean: Floats, axes: Floats) -> Projected:
    scores = (problem.features - mean) @ axes
    return Projected(mean, axes, fit_kmeans(replace(problem, features=scores)))

"""Principal components, and the kinds of k-means that only rescale them."""

from dataclasses import dataclass, replace

import numpy as np

from fdacore.compute.arrays import Floats, Ints
from fdacore.methods.base import Assigner, Problem
from fdacore.methods.kmeans import fit_kmeans


@dataclass(frozen=True)
class Projected(Assigner):
    """A rule that works on linear scores of the features."""

    origin: Floats
    axes: Floats
    rule: Assigner

    def assign(self, features: Floats) -> Ints:
        return self.rule.assign((features - self.origin) @ self.axes)

    def posterior(self, features: Floats) -> Floats | None:
        return self.rule.posterior((features - self.origin) @ self.axes)


def principal_components(features: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean, falling variances, and axes as columns, without those that hold only rounding.

    Whitening needs the smallest too, which the quicker `leading_axes` loses by squaring.
    """
    mean = features.mean(axis=0)
    _, lengths, axes = np.linalg.svd(features - mean, full_matrices=False)
    rounding = max(1e-9 * lengths[0], 1e-15 * np.abs(mean).max() * np.sqrt(features.size))
    rank = max(1, np.count_nonzero(lengths > rounding))
    return mean, lengths[:rank] ** 2 / (len(features) - 1), axes[:rank].T


def fit_mahalanobis(problem: Problem) -> Projected:
    # Whitening as many components as there are rows would make all distances equal.
    return _fit_whitened(problem, len(problem.features) // 2)


def fit_truncated(problem: Problem) -> Projected:
    """d_K: the Mahalanobis distance in the leading components."""
    return _fit_whitened(problem, problem.tuning.components)


def fit_generalised(problem: Problem) -> Projected:
    """d_rho: each squared score is divided by its variance plus 1/rho."""
    mean, variances, axes = principal_components(problem.features)
    rho = problem.tuning.rho
    ridge = variances.sum() / 10 if rho == "auto" else 1 / rho
    return _fit_on_scores(problem, mean, axes / np.sqrt(variances + ridge))


def _fit_whitened(problem: Problem, count: int) -> Projected:
    mean, variances, axes = principal_components(problem.features)
    return _fit_on_scores(problem, mean, (axes / np.sqrt(variances))[:, :count])


def _fit_on_scores(problem: Problem, mean: Floats, axes: Floats) -> Projected:
    scores = (problem.features - mean) @ axes
    return Projected(mean, axes, fit_kmeans(replace(problem, features=scores)))

"""A Gaussian mixture with full covariances, on the leading principal components."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.mixture import GaussianMixture

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.pca import principal_components
from fdacore.methods.base import Assigner, Problem
from fdacore.methods.components import Projected
from fdacore.methods.kmeans import one_openmp_thread

# Added to every variance, as a share of the total, so that no component collapses on a few rows.
_VARIANCE_FLOOR = 1e-4


@dataclass(frozen=True)
class GaussianComponents(Assigner, tag="gaussian-mixture"):
    weights: Floats
    means: Floats
    whiteners: Floats
    """Triangular roots of the components' inverse covariances."""

    def assign(self, features: Floats) -> Ints:
        return np.asarray(self._log_densities(features).argmax(axis=1))

    def posterior(self, features: Floats) -> Floats:
        return np.asarray(softmax(self._log_densities(features), axis=1))

    def _log_densities(self, features: Floats) -> Floats:
        """Of each weighted component, up to a constant."""
        columns = []
        for weight, mean, whitener in zip(self.weights, self.means, self.whiteners, strict=True):
            white = (features - mean) @ whitener
            height = np.log(weight) + np.log(whitener.diagonal()).sum()
            columns.append(height - np.einsum("ij,ij->i", white, white) / 2)
        return np.column_stack(columns)


def fit_mixture(problem: Problem) -> Projected:
    mean, deviations, axes = principal_components(problem.features)
    axes = axes[:, : problem.tuning.components] / np.linalg.norm(deviations)
    model = GaussianMixture(
        problem.k,
        reg_covar=_VARIANCE_FLOOR,
        max_iter=500,
        n_init=problem.tuning.starts,
        random_state=problem.seed,
    )
    with one_openmp_thread():
        # A component that wins no row is no cluster, and must take no probability either.
        kept = np.unique(model.fit_predict((problem.features - mean) @ axes))
    parts = model.weights_[kept], model.means_[kept], model.precisions_cholesky_[kept]
    return Projected(mean, axes, GaussianComponents(*parts))

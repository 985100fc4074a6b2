"""A Gaussian mixture with full covariances, on the leading principal components."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.special import entr, softmax
from sklearn.mixture import GaussianMixture

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.pca import principal_components
from fdacore.methods.base import Assigner, Problem
from fdacore.methods.components import Projected
from fdacore.methods.kmeans import one_openmp_thread
from fdacore.storage.state import State

# Added to every variance, as a share of the total, so that no component collapses on a few rows.
_VARIANCE_FLOOR = 1e-4


@dataclass(frozen=True)
class Likelihood(State, tag="likelihood"):
    """What a paper reports of a fitted mixture."""

    k: int
    log_likelihood: float
    n_parameters: int
    n_curves: int
    entropy: float | None
    smallest_share: float

    def facts(self) -> dict[str, Any]:
        bic = self.n_parameters * np.log(self.n_curves) - 2 * self.log_likelihood
        return asdict(self) | {"bic": float(bic)}


def relative_entropy(posterior: Floats) -> float | None:
    """1 if every row's cluster is certain, 0 if none is known; None for one cluster."""
    rows, k = posterior.shape
    return float(1 - entr(posterior).sum() / (rows * np.log(k))) if k > 1 else None


@dataclass(frozen=True)
class GaussianComponents(Assigner, tag="gaussian-mixture"):
    weights: Floats
    means: Floats
    whiteners: Floats
    """Triangular roots of the components' inverse covariances."""
    likelihood: Likelihood | None = None
    """Models of format 1 have none."""

    def facts(self) -> dict[str, Any]:
        return {"mixture": self.likelihood.facts()} if self.likelihood else {}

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
    scores = (problem.features - mean) @ axes
    with one_openmp_thread():
        # A component that wins no row is no cluster, and must take no probability either.
        kept, sizes = np.unique(model.fit_predict(scores), return_counts=True)
    rows, width = scores.shape
    # Of the principal components in the view's own units.
    log_likelihood = rows * (model.score(scores) - width * np.log(np.linalg.norm(deviations)))
    likelihood = Likelihood(
        k=problem.k,
        log_likelihood=float(log_likelihood),
        n_parameters=problem.k * (width + 1) * (width + 2) // 2 - 1,
        n_curves=rows,
        entropy=relative_entropy(model.predict_proba(scores)),
        smallest_share=float(sizes.min() / rows),
    )
    parts = model.weights_[kept], model.means_[kept], model.precisions_cholesky_[kept]
    return Projected(mean, axes, GaussianComponents(*parts, likelihood))

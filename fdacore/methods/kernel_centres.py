"""Kernel k-means and support vector clustering: nearest centres in a kernel's feature space."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.linalg import lapack
from scipy.spatial.distance import pdist
from sklearn.svm import OneClassSVM

from fdacore.compute.arrays import Floats, Ints
from fdacore.methods.base import Assigner, Problem, assign_in_blocks, memberships
from fdacore.methods.kmeans import fit_kmeans
from fdacore.storage.state import State

KernelName = Literal["gaussian", "polynomial"]

_BLOCK = 256  # Rows whose kernel values fit in the processor's cache.
_MAX_ROUNDS = 50


@dataclass(frozen=True)
class Kernel(State, tag="kernel"):
    """exp(-|x - y|^2) or (1 + x.y)^2, between any row and each stored row.

    Rows are centred on `origin` and measured in `unit`, so the features' own units do not matter.
    """

    name: KernelName
    origin: Floats
    unit: float
    stored: Floats

    def against_stored(self, features: Floats) -> Floats:
        rows = (features - self.origin) / self.unit
        if self.name == "polynomial":
            return np.square(1 + rows @ self.stored.T)
        exponents = (2 * rows) @ self.stored.T
        exponents -= np.einsum("ij,ij->i", self.stored, self.stored)
        exponents -= np.einsum("ij,ij->i", rows, rows)[:, None]
        return np.asarray(np.exp(exponents, out=exponents))


def fit_kernel(features: Floats, name: KernelName) -> Kernel:
    origin = features.mean(axis=0)
    if name == "polynomial":
        # Within the unit ball, the kernel keeps falling as two rows point further apart.
        unit = float(np.linalg.norm(features - origin, axis=1).max())
    else:
        squared = pdist(features, "sqeuclidean")
        # Most pairs may be duplicates, which say nothing of the scale.
        unit = float(np.sqrt(np.median(squared[squared > 1e-20 * squared.max()])))
    return Kernel(name, origin, unit, (features - origin) / unit)


@dataclass(frozen=True)
class KernelCentres(Assigner, tag="kernel-centres"):
    """The nearest centre, where each is a weighted mean of the stored rows in feature space."""

    kernel: Kernel
    weights: Floats
    """One column for each centre."""
    squared_norms: Floats

    def assign(self, features: Floats) -> Ints:
        return assign_in_blocks(
            lambda rows: self.nearest_centre(self.kernel.against_stored(rows)), features, _BLOCK
        )

    def nearest_centre(self, kernel_values: Floats) -> Ints:
        return np.asarray((self.squared_norms - 2 * kernel_values @ self.weights).argmin(axis=1))


def _centres(kernel: Kernel, gram: Floats, weights: Floats) -> KernelCentres:
    weights = weights / weights.sum(axis=0)
    return KernelCentres(kernel, weights, np.einsum("ij,ij->j", weights, gram @ weights))


def fit_kernel_kmeans(problem: Problem, name: KernelName) -> KernelCentres:
    """Plain k-means on rows whose inner products are the kernel's: a root of the Gram matrix."""
    kernel = fit_kernel(problem.features, name)
    gram = kernel.against_stored(problem.features)
    root, pivots, rank, _ = lapack.dpstrf(gram, lower=True)
    embedded = np.tril(root)[np.argsort(pivots), :rank]
    clusters = fit_kmeans(replace(problem, features=embedded)).assign(embedded)
    return _centres(kernel, gram, memberships(clusters).T)


def fit_support_vectors(problem: Problem, start: Literal["kmeans", "kernel"]) -> KernelCentres:
    """Describe each cluster by a ball in feature space, move rows to the nearest, and repeat."""
    first = fit_kmeans(problem) if start == "kmeans" else fit_kernel_kmeans(problem, "gaussian")
    clusters = first.assign(problem.features)
    kernel = fit_kernel(problem.features, "gaussian")
    gram = kernel.against_stored(problem.features)
    rule = _centres(kernel, gram, memberships(clusters).T)
    for _ in range(_MAX_ROUNDS):
        balls = _centres(kernel, gram, _support_weights(gram, clusters))
        moved = balls.nearest_centre(gram)
        if len(np.unique(moved)) < len(balls.squared_norms):
            break
        rule = balls
        if np.array_equal(moved, clusters):
            break
        clusters = moved
    return rule


def _support_weights(gram: Floats, clusters: Ints) -> Floats:
    """Each row's coefficient in its cluster's support vector domain description."""
    members = memberships(clusters).T
    weights = np.zeros_like(members)
    for cluster, column in enumerate(members.T):
        rows = np.flatnonzero(column)
        ball = OneClassSVM(kernel="precomputed", nu=0.5, tol=1e-6).fit(gram[np.ix_(rows, rows)])
        weights[rows[ball.support_], cluster] = ball.dual_coef_[0]
    return weights

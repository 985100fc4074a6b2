"""Spectral clustering of the nearest-neighbour graph, normalised as by Ng, Jordan and Weiss."""

from dataclasses import replace

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import pdist, squareform

from fdacore.compute.arrays import Floats
from fdacore.methods.base import NearestPoint, Problem
from fdacore.methods.kmeans import fit_kmeans

_NEIGHBOURS = 10
# Faint links between all rows, so that a graph in more than k pieces joins the closest ones.
_FAINT_LINKS = 0.01


def fit_spectral(problem: Problem) -> NearestPoint:
    n, k = len(problem.features), problem.k
    links = _links(problem.features, int(np.clip(n // k - 1, 1, _NEIGHBOURS)))
    vectors = spectral_embedding(links, k)[1]
    embedded = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    clusters = fit_kmeans(replace(problem, features=embedded)).assign(embedded)
    return NearestPoint(problem.features, clusters)


def spectral_embedding(links: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` smallest eigenvalues of the normalised Laplacian, and their eigenvectors."""
    roots = np.sqrt(links.sum(axis=1))
    laplacian = np.eye(len(links)) - links / roots / roots[:, None]
    values, vectors = eigh(laplacian, subset_by_index=(0, min(count, len(links)) - 1))
    return values, vectors


def _links(features: Floats, neighbours: int) -> Floats:
    """Symmetric weights. All rows tied for the last place are linked, so duplicates stay alike."""
    squared = squareform(pdist(features, "sqeuclidean"))
    squared /= squared.mean()
    reach = np.partition(squared, neighbours, axis=1)[:, neighbours, None]
    near = squared <= reach * (1 + 1e-9) + 1e-20
    return np.asarray(0.5 * near + 0.5 * near.T + _FAINT_LINKS / len(features) / (1 + squared))

"""Spectral clustering of a graph that links curves which count each other as neighbours."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import vq
from scipy.linalg import polar, qr
from scipy.spatial.distance import pdist, squareform

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.nearest import nearest_few
from fdacore.compute.pca import principal_components
from fdacore.compute.spectral import spectral_embedding
from fdacore.methods.base import Assigner, Problem
from fdacore.methods.components import Projected

_COMPONENTS = 20
_NEIGHBOURS = 8
# The weight of a link that only one of its ends asks for, beside 1 for a mutual one.
_ONE_SIDED = 0.05
# A one-sided link has half that weight at this many times the usual distance between neighbours.
_FADING = 2.5
# Links between all rows, as a share of the others' weight. They hold the graph together.
_FAINT = 0.02


@dataclass(frozen=True)
class Graph:
    """Copies of a row share one node."""

    origin: Floats
    axes: Floats
    points: Floats
    """Each node's place on the leading principal axes."""
    node_of: Ints
    """Each row's node."""
    neighbours: Ints
    """Each node's nearest others."""
    eigenvalues: Floats
    """Of the normalised Laplacian, rising from 0. The k-th is small if there are k loose parts."""
    eigenvectors: Floats

    def cut(self, k: int) -> Ints:
        """Each node's cluster, by the pivoted QR of Damle, Minden and Ying; no draw is needed."""
        vectors = self.eigenvectors[:, :k]
        pivots = qr(vectors.T, mode="r", pivoting=True)[1][:k]
        clusters = abs(vectors @ polar(vectors[pivots].T)[0]).argmax(axis=1)
        directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        for _ in range(10):
            members = clusters == np.unique(clusters)[:, None]
            centres = members @ directions / members.sum(axis=1, keepdims=True)
            before, clusters = clusters, vq(directions, centres, check_finite=False)[0]
            if np.array_equal(before, clusters):
                break
        return np.asarray(clusters)


def build_graph(features: Floats, most_parts: int) -> Graph:
    """A graph that can be cut into up to `most_parts`, or as many as it has nodes."""
    origin, spreads, axes = principal_components(features, _COMPONENTS)
    axes = axes / (spreads[0] or 1.0)
    scores = (features - origin) @ axes
    distances = squareform(pdist(scores))
    first_copy = (distances < 1e-7).argmax(axis=1)
    nodes, node_of, copies = np.unique(first_copy, return_inverse=True, return_counts=True)
    if len(nodes) == 1:
        alone = np.zeros((1, 1), int)
        return Graph(origin, axes, scores[:1], node_of, alone, np.zeros(1), np.ones((1, 1)))
    distances = distances[nodes][:, nodes]
    neighbours = _neighbours(distances)
    links = _links(distances, neighbours, copies)
    values, vectors = spectral_embedding(links, most_parts + 1)
    return Graph(origin, axes, scores[nodes], node_of, neighbours, values, vectors)


def _neighbours(distances: Floats) -> Ints:
    """Nearest first. A node in a dense spot counts as farther, or it would be near to all."""
    size = len(distances)
    count = min(_NEIGHBOURS, max(size // 3, 1))
    local_scale = np.sort(distances, axis=1)[:, 1:11].mean(axis=1)
    # As whole numbers that end in the column, ties fall the same way in any units.
    keys = np.rint(distances / local_scale**0.4 * 1e8).astype(np.int64) * size + np.arange(size)
    keys.partition(count, axis=1)
    return np.asarray(np.sort(keys[:, : count + 1], axis=1)[:, 1:] % size)


def _links(distances: Floats, neighbours: Ints, copies: Ints) -> Floats:
    asked = np.zeros_like(distances)
    np.put_along_axis(asked, neighbours, np.arange(1, neighbours.shape[1] + 1) ** -0.25, axis=1)
    # A group smaller than the count of neighbours must reach far for the rest: those links fade.
    reach = _FADING * np.take_along_axis(distances, neighbours, axis=1).mean(axis=1)
    fade = 1 + np.square(np.square(distances / np.minimum(reach, reach[:, None])))
    links = _ONE_SIDED * (asked**2 + asked.T**2) / fade + (1 - 2 * _ONE_SIDED) * asked * asked.T
    # Nearly even, but of parts with no other link between them, the closer join first.
    faint = 1 + 0.2 * np.exp(-distances / distances.mean())
    links += _FAINT * links.sum() / faint.sum() * faint
    # Copies are linked among themselves, so that many of them make a group.
    return np.asarray(links + np.diag(copies - 1.0))


@dataclass(frozen=True)
class NeighbourVote(Assigner, tag="neighbour-vote"):
    """An inverse-distance vote of the nearest stored points. A stored point keeps its cluster."""

    points: Floats
    clusters: Ints
    n_voters: int = _NEIGHBOURS

    def assign(self, features: Floats) -> Ints:
        voters, squared = nearest_few(features, self.points, self.n_voters)
        votes = np.zeros((len(features), self.clusters.max() + 1))
        for voter, distance in zip(voters.T, squared.T, strict=True):
            votes[np.arange(len(features)), self.clusters[voter]] += 1 / (distance + 1e-20)
        return np.asarray(votes.argmax(axis=1))


def fit_graph(problem: Problem) -> Projected:
    graph = build_graph(problem.features, problem.k)
    clusters = graph.cut(min(problem.k, len(graph.points)))
    return Projected(graph.origin, graph.axes, NeighbourVote(graph.points, clusters))

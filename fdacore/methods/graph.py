"""Spectral clustering of a graph that links curves which count each other as neighbours."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import vq
from scipy.linalg import polar, qr
from scipy.sparse import coo_array
from scipy.spatial.distance import pdist, squareform

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.nearest import nearest_few
from fdacore.compute.pca import principal_components
from fdacore.methods.base import Assigner, Problem, memberships
from fdacore.methods.components import Projected
from fdacore.methods.spectral import spectral_embedding

_COMPONENTS = 20
_NEIGHBOURS, _VOTERS = 20, 8
# A link's weight falls with this power of the neighbour's rank.
_RANK_POWER = 0.6
# The weight of a link between one-sided neighbours, beside 1 between mutual ones.
_ONE_SIDED = 0.1
# A one-sided link has half that weight at this many times the usual distance between neighbours.
_FADING = 2.5
# Links between all rows, as a share of the others' weight. They hold the graph together.
_FAINT = 0.05


@dataclass(frozen=True)
class Graph:
    """Copies of a row share one node."""

    origin: Floats
    axes: Floats
    points: Floats
    """Each node's place on the leading principal axes."""
    node_of: Ints
    """Each row's node."""
    links: coo_array
    """Between neighbouring nodes, with weights that sum to 1."""
    eigenvalues: Floats
    """Of the normalised Laplacian, rising from 0. The k-th is small if there are k loose parts."""
    eigenvectors: Floats

    @property
    def scores(self) -> Floats:
        """Each row's place."""
        return self.points[self.node_of]

    @property
    def row_links(self) -> coo_array:
        """The links, with each node standing as its first row."""
        rows = np.unique(self.node_of, return_index=True)[1]
        ends = rows[self.links.row], rows[self.links.col]
        return coo_array((self.links.data, ends), (len(self.node_of),) * 2)

    def eigengap(self, k: int) -> float:
        """How many times harder the graph is to cut into k + 1 parts than into k."""
        values = self.eigenvalues
        return float(values[k] / values[k - 1]) if k < len(values) else 1.0

    def cut(self, k: int) -> Ints:
        """Each node's cluster, by the pivoted QR of Damle, Minden and Ying; no draw is needed."""
        vectors = self.eigenvectors[:, :k]
        pivots = qr(vectors.T, mode="r", pivoting=True)[1][:k]
        clusters = abs(vectors @ polar(vectors[pivots].T)[0]).argmax(axis=1)
        directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        for _ in range(10):
            members = memberships(clusters)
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
        alone = coo_array(np.ones((1, 1)))
        return Graph(origin, axes, scores[:1], node_of, alone, np.zeros(1), np.ones((1, 1)))
    if len(nodes) < len(scores):
        distances = distances[np.ix_(nodes, nodes)]
    links = _links(distances)
    # Nearly even, but of parts with no other link between them, the closer join first.
    weights = 1 + 0.2 * np.exp(-distances / distances.mean())
    weights *= _FAINT * links.sum() / weights.sum()
    weights[links.coords] += links.data
    # Copies are linked among themselves, so that many of them make a group.
    weights[np.diag_indices(len(nodes))] += copies - 1
    values, vectors = spectral_embedding(weights, most_parts + 1)
    return Graph(origin, axes, scores[nodes], node_of, links / links.sum(), values, vectors)


def _neighbours(distances: Floats) -> Ints:
    """Nearest first. A node in a dense spot counts as farther, or it would be near to all."""
    size = len(distances)
    count = min(_NEIGHBOURS, max(size // 3, 1))
    local_scale = np.sort(distances, axis=1)[:, 1:11].mean(axis=1)
    # As whole numbers that end in the column, ties fall the same way in any units.
    keys = np.rint(distances / local_scale**0.4 * 1e8).astype(np.int64) * size + np.arange(size)
    keys.partition(count, axis=1)
    return np.asarray(np.sort(keys[:, : count + 1], axis=1)[:, 1:] % size)


def _links(distances: Floats) -> coo_array:
    neighbours = _neighbours(distances)
    size, count = neighbours.shape
    nodes, lengths = np.arange(size)[:, None], np.take_along_axis(distances, neighbours, axis=1)
    by_rank = np.zeros_like(distances)
    by_rank[nodes, neighbours] = np.arange(1, count + 1) ** -_RANK_POWER
    own, returned = by_rank[nodes, neighbours], by_rank[neighbours, nodes]
    # A group smaller than the count of neighbours must reach far for the rest: those links fade.
    reach = _FADING * lengths[:, :_VOTERS].mean(axis=1)
    fade = 1 + (lengths / np.minimum(reach[nodes], reach[neighbours])) ** 4
    half = _ONE_SIDED * own**2 / fade + (0.5 - _ONE_SIDED) * own * returned
    directed = coo_array((half.ravel(), (nodes.repeat(count), neighbours.ravel())), by_rank.shape)
    return (directed + directed.T).tocoo()


@dataclass(frozen=True)
class NeighbourVote(Assigner, tag="neighbour-vote"):
    """An inverse-distance vote of the nearest stored points. A stored point keeps its cluster."""

    points: Floats
    clusters: Ints
    n_voters: int = _VOTERS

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

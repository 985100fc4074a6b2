"""The evidence for a grouping, on one scale for every view and every k."""

import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import entr

from fdacore.compute.arrays import Floats, Ints
from fdacore.methods.graph import Graph

# Weights, beside 1 for the bottleneck and for the closest pair.
_SEPARATION, _IMBALANCE, _EACH_CLUSTER = 1.6, 3.0, 0.08
# Past this, sizes count as simply uneven, so that a small group that stands well apart can win.
_MOST_IMBALANCE = 0.5
MOST_AXES = 10
_ROWS_AN_AXIS = 10
# Clusters are taken to keep this share of the variance along any axis, so no score is infinite.
_LEAST_VARIANCE = 0.01
# Distances between clusters, in their own standard deviations. One Gaussian's halves are touching.
_SAME, _TOUCHING, _FAR = 0.1, 3.0, 20.0


def score(clusters: Ints, k: int, graph: Graph, own: Floats, texture: Floats) -> float:
    """`graph` and the whitened rows `own` are of the clustered view; `texture` is whitened too.

    Every view's clusters are judged in the texture view, or views of few dimensions would win.
    """
    return float(
        gap(clusters, k, graph, own)
        + _weighted_separation(texture, clusters, k)
        - _IMBALANCE * min(imbalance(clusters, k), _MOST_IMBALANCE)
        - _EACH_CLUSTER * (k - 2)
    )


def line_score(units: Ints, k: int, graph: Graph, texture: Floats) -> float:
    """A line of units grades a continuum, so it owes order rather than gaps or even sizes."""
    return _weighted_separation(texture, units, k) + order_along_line(units, graph)


def gap(clusters: Ints, k: int, graph: Graph, own: Floats) -> float:
    """The part of the score that asks for room between the clusters; near 0 for mere slices."""
    return float(bottleneck(graph, k) + np.log(closest_pair(own, clusters) / _TOUCHING))


def bottleneck(graph: Graph, k: int) -> float:
    """Log of how much harder the graph is to cut into k + 1 parts than into k."""
    rising = np.append(graph.eigenvalues, 1.0)  # Single nodes cannot be cut at all.
    return float(np.log(rising[k] / rising[k - 1]))


def closest_pair(white: Floats, clusters: Ints) -> float:
    """The least Mahalanobis distance between two clusters' means."""
    means, between = _moments(white, clusters)
    within = np.eye(len(between)) - (1 - 1e-6) * between
    distances = pdist(means, "mahalanobis", VI=np.linalg.inv(within))
    return float(np.clip(min(distances, default=0.0), _SAME, _FAR))


def separation(white: Floats, clusters: Ints) -> float:
    """How much better one Gaussian a cluster describes a row than one Gaussian for all, in nats.

    The Gaussians share a covariance. Naming the cluster and fitting its mean are both paid for.
    """
    means, between = _moments(white, clusters)
    rows, axes = white.shape
    within = np.eye(axes) - (1 - _LEAST_VARIANCE) * between
    cost = entropy(clusters) + (len(means) - 1) * (axes + 1) / rows
    return float(-np.linalg.slogdet(within)[1] / 2 - cost)


def imbalance(clusters: Ints, k: int) -> float:
    """0 for k clusters of one size, 1 for a single cluster."""
    return float(np.sqrt(np.round(1 - entropy(clusters) / np.log(k), 12).clip(0)))


def entropy(clusters: Ints) -> float:
    return float(entr(np.bincount(clusters) / len(clusters)).sum())


def order_along_line(units: Ints, graph: Graph) -> float:
    """Log of how much closer on a line of units two neighbours are than any two curves."""
    places = np.empty(len(graph.points))
    places[graph.node_of] = units
    steps = np.mean((places[graph.neighbours] - places[:, None]) ** 2) / 2
    return float(-np.log(steps / places.var() + _LEAST_VARIANCE)) if places.var() else 0.0


def whitened(scores: Floats) -> Floats:
    """As many of these principal component scores as the rows can support, at variance 1."""
    leading = scores[:, : np.clip(len(scores) // _ROWS_AN_AXIS, 2, MOST_AXES)]
    leading = leading - leading.mean(axis=0)
    spreads = leading.std(axis=0)
    return np.asarray(leading / np.where(spreads > 0, spreads, 1.0))


def _weighted_separation(texture: Floats, clusters: Ints, k: int) -> float:
    """Separation grows with k even where there are no groups, so it counts less at a larger k."""
    return float(_SEPARATION * separation(texture, clusters) / np.sqrt(np.log(k)))


def _moments(white: Floats, clusters: Ints) -> tuple[Floats, Floats]:
    """The clusters' means, and their covariance over the rows."""
    members = clusters == np.flatnonzero(np.bincount(clusters))[:, None]
    shares = members.mean(axis=1)
    means = members @ white / (shares * len(white))[:, None]
    between = (means.T * shares) @ means
    # Beside one wild curve the minor axes are rounding error, and no longer quite uncorrelated.
    return means, between / max(np.linalg.eigvalsh(between)[-1], 1.0)

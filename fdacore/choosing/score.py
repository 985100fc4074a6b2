"""The evidence for a grouping, on one scale for every view and every k."""

import numpy as np
from scipy.special import entr

from fdacore.arrays import Floats, Ints
from fdacore.methods.graph import Graph

_TEXTURE, _OWN, _BALANCE, _EACH_CLUSTER = 1.5, 0.75, 1.5, 0.05
MOST_AXES = 10
_ROWS_AN_AXIS = 10
# Of the total variance along an axis, a cluster is taken to keep this share at least.
_LEAST_VARIANCE = 1e-4


def whitened(scores: Floats) -> Floats:
    """As many of these principal component scores as the rows can support, at variance 1."""
    leading = scores[:, : np.clip(len(scores) // _ROWS_AN_AXIS, 2, MOST_AXES)]
    leading = leading - leading.mean(axis=0)
    return np.asarray(leading / np.maximum(leading.std(axis=0), 1e-12))


def separation(white: Floats, clusters: Ints) -> float:
    """How much better one Gaussian a cluster describes a row than one Gaussian for all, in nats.

    The Gaussians share a covariance. Naming the cluster and fitting its mean are both paid for.
    """
    members = clusters == np.unique(clusters)[:, None]
    shares = members.mean(axis=1)
    means = members @ white / members.sum(axis=1, keepdims=True)
    rows, axes = white.shape
    within = (1 + _LEAST_VARIANCE) * np.eye(axes) - (means.T * shares) @ means
    cost = entr(shares).sum() + (len(shares) - 1) * (axes + 1) / rows
    return float(-np.linalg.slogdet(within)[1] / 2 - cost)


def bottleneck(graph: Graph, k: int) -> float:
    """Log of how much harder the graph is to cut into k + 1 parts than into k."""
    rising = np.append(graph.eigenvalues, 1.0)  # Single nodes cannot be cut at all.
    return float(np.log(rising[k] / rising[k - 1]))


def score(clusters: Ints, k: int, graph: Graph, texture: Floats) -> float:
    """`graph` is of the view that was clustered; `texture` is the whitened texture view.

    Judging every view's clusters in the same texture view keeps a view from marking its own work.
    """
    own = whitened(graph.points[graph.node_of])
    apart = _TEXTURE * separation(texture, clusters) + _OWN * separation(own, clusters)
    entropy = entr(np.bincount(clusters) / len(clusters)).sum()
    imbalance = 1 - entropy / np.log(k)
    evidence = bottleneck(graph, k) + apart / np.log(k)
    return float(evidence - _BALANCE * imbalance - _EACH_CLUSTER * (k - 2))

"""The evidence for a grouping, on one scale whatever view, method and k it came from."""

from collections.abc import Mapping
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.sparse import triu
from scipy.special import entr

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.pca import principal_components
from fdacore.methods.base import memberships
from fdacore.methods.graph import Graph


class Terms(NamedTuple):
    predictability: float
    separation: float
    agreement: float
    imbalance: float
    log_k: float


# `python -m benchmarks.weights` fits and cross-validates these. Its optimum is flat, and moves by
# up to 0.4 with the views that are cut.
WEIGHTS = Terms(0.71, 1.0, 0.53, -2.01, 0.12)
_LINE_SEPARATION = 1.6

# The views that judge each of the first three terms.
_PREDICTING = ("convolutions", "interval-quantiles")
_SHARED = (*_PREDICTING, "shape-convolutions", "texture", "curvature-ranks")
_SEPARATING = (*_SHARED, "spectrum")
_AGREEING = (*_SHARED, "slope-ranks", "multiscale", "dtw", "dtw-slopes", "shift-invariant")
JUDGES = tuple(dict.fromkeys((*_SEPARATING, *_AGREEING)))

_MOST_AXES, _ROWS_AN_AXIS = 10, 10
_RIDGE_AXES = 80
# Clusters are taken to keep this share of any variance, so that no term is infinite.
_LEAST_VARIANCE = 0.01


def chance_score(k: int) -> float:
    """A little above the most that any cut of a sample from one rough Gaussian process scores."""
    return float(np.dot(WEIGHTS, Terms(2.2 / k, -0.2, 0.5, 0, np.log(k))))


class Judges:
    """Scores any grouping of one sample in several views, since one is biased to its own cuts."""

    def __init__(
        self, features: Mapping[str, Floats], graphs: Mapping[str, Graph], own: tuple[str, ...] = ()
    ) -> None:
        """`own` views judge too: one that a user names may show what the others do not."""
        self._ridges = [_Ridge(features[view]) for view in (*_PREDICTING, *own)]
        self._white = [whitened(graphs[view].scores) for view in (*_SEPARATING, *own)]
        links = sum(graphs[view].row_links for view in (*_AGREEING, *own))
        self._links = triu(links, format="coo")

    def score(self, clusters: Ints) -> float:
        return float(np.dot(WEIGHTS, self.terms(clusters)))

    def line_score(self, units: Ints, graph: Graph) -> float:
        """A line of units grades a continuum, so it is scored on order, not gaps or even sizes."""
        members = memberships(units)
        separation = _separation(self._white[_SEPARATING.index("texture")], members)
        return float(_LINE_SEPARATION * separation + _order_along_line(units, graph))

    def terms(self, clusters: Ints) -> Terms:
        """Of at least two clusters."""
        members = memberships(clusters)
        shares = members.mean(axis=1)
        log_k, by_chance = np.log(len(shares)), shares @ shares
        unexplained = np.array([ridge.unexplained(members) for ridge in self._ridges])
        inside = clusters[self._links.row] == clusters[self._links.col]
        return Terms(
            -np.log(unexplained + _LEAST_VARIANCE).mean(),
            fmean(_separation(white, members) for white in self._white),
            (self._links.data @ inside / self._links.data.sum() - by_chance) / (1 - by_chance),
            np.sqrt(np.round(1 - entr(shares).sum() / log_k, 12).clip(0)),
            log_k,
        )


def explained_share(clusters: Ints, values: Floats) -> float:
    """The share of the values' variance that lies between clusters, less that of random ones."""
    members, centred = memberships(clusters), values - values.mean(axis=0)
    between = np.sum(np.square(centred.T @ members.T) / members.sum(axis=1))
    return float(between / np.square(centred).sum() - (len(members) - 1) / len(values))


def _order_along_line(units: Ints, graph: Graph) -> float:
    """Log of how much closer on a line of units two neighbours are than any two curves."""
    links = graph.row_links
    steps = links.data @ (units[links.row] - units[links.col]) ** 2 / 2
    return float(-np.log(steps / units.var() + _LEAST_VARIANCE))


class _Ridge:
    """Ridge regression on a view's features, with each row left out of its own prediction."""

    def __init__(self, features: Floats) -> None:
        leading = principal_components(features, _RIDGE_AXES)
        # In units of the rows' mean square, in which the penalty is 1.
        unit = np.linalg.norm(leading.deviations) or 1.0
        variances = len(features) * (leading.deviations / unit) ** 2
        self._factor = leading.scores(features) / unit / np.sqrt(variances + 1)
        self._leverages = np.square(self._factor).sum(axis=1) + 1 / len(features)

    def unexplained(self, members: Floats) -> float:
        """The share of the memberships' variance that the predictions miss."""
        centred = members - members.mean(axis=1, keepdims=True)
        errors = (centred - centred @ self._factor @ self._factor.T) / (1 - self._leverages)
        return float(np.square(errors).sum() / np.square(centred).sum())


def _separation(white: Floats, members: Floats) -> float:
    """How much better one Gaussian a cluster describes a row than one Gaussian for all, in nats.

    The Gaussians share a covariance. The clusters' entropy and Akaike's penalty are subtracted.
    """
    (rows, axes), sizes = white.shape, members.sum(axis=1)
    sums = members @ white
    between = (sums.T / sizes) @ sums / rows
    within = 1 - (1 - _LEAST_VARIANCE) * np.linalg.eigvalsh(between).clip(max=1)
    cost = entr(sizes / rows).sum() + (len(sizes) - 1) * (axes + 1) / rows
    # It grows with k even where there are no groups.
    return float((-np.log(within).sum() / 2 - cost) / np.sqrt(np.log(len(sizes))))


def whitened(scores: Floats) -> Floats:
    """As many of these principal component scores as the rows can support, at variance 1."""
    leading = scores[:, : np.clip(len(scores) // _ROWS_AN_AXIS, 2, _MOST_AXES)]
    leading = leading - leading.mean(axis=0)
    spreads = leading.std(axis=0)
    return np.asarray(leading / np.where(spreads > 0, spreads, 1.0))

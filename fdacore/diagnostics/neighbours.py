"""Each curve's confidence and novelty, judged by its nearest stored curves."""

from dataclasses import dataclass, replace

import numpy as np

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.nearest import nearest, nearest_few
from fdacore.storage.state import State

STORED_CURVES = 1000
FALSE_ALARMS = 0.01
_VOTERS = 10


@dataclass(frozen=True)
class Neighbourhood(State, tag="neighbourhood"):
    """Stored curves in one space."""

    points: Floats
    usual: Floats
    """For each cluster, its members' median distance from their nearest stored curves."""
    n_nearest: int = 3

    def search(self, rows: Floats, count: int) -> tuple[Ints, Floats]:
        """The nearest stored curves and their distances. A stored curve does not find itself."""
        found, squared = nearest_few(rows, self.points, count + 1)
        distances = np.sqrt(squared)
        if len(self.points) == 1:
            return found, distances
        itself = distances[:, :1] <= 1e-6 * distances[:, -1:]
        return (
            np.where(itself, found[:, 1:], found[:, :-1]),
            np.where(itself, distances[:, 1:], distances[:, :-1]),
        )

    def remoteness(self, found: Ints, distances: Floats, clusters: Ints) -> Floats:
        """Each row's distance over the usual one in its nearest stored curve's cluster.

        A method places its training curves better than new ones, so a curve's own would not do.
        """
        ratios: Floats = (
            distances[:, : self.n_nearest].mean(axis=1) / self.usual[clusters[found[:, 0]]]
        )
        return ratios


@dataclass(frozen=True)
class Neighbours(State, tag="neighbours"):
    """A view can hide what makes a curve odd, such as its level, so the raw curves count too."""

    view: Neighbourhood
    raw: Neighbourhood
    clusters: Ints
    limit: float
    """The remoteness that about 1% of ordinary new curves exceed."""
    n_voters: int = _VOTERS
    lone_member_votes: bool = False
    """Whether the only member of a cluster votes for itself. Under format 1 it does not."""

    def judge(self, features: Floats, raw: Floats, clusters: Ints) -> tuple[Floats, Floats]:
        """Confidence (the share of neighbours in the curve's cluster), and novelty (above 1)."""
        found, distances = self.view.search(features, self.n_voters)
        # A small cluster has too few members to fill all the places.
        sizes = np.bincount(self.clusters)[clusters]
        voters = np.clip(sizes - 1, 1, found.shape[1])
        votes = (self.clusters[found] == clusters[:, None]).cumsum(axis=1)
        confidence = votes[np.arange(len(votes)), voters - 1] / voters
        if self.lone_member_votes and (lone := sizes == 1).any():
            closest = nearest(features[lone], self.view.points)[0]
            confidence[lone] = self.clusters[closest] == clusters[lone]
        remoteness = self.view.remoteness(found, distances, self.clusters)
        if not np.array_equal(self.raw.points, self.view.points):
            near = self.raw.search(raw, self.raw.n_nearest)
            remoteness = np.maximum(remoteness, self.raw.remoteness(*near, self.clusters))
        return confidence, remoteness / self.limit


def stored_rows(clusters: Ints) -> Ints:
    """The first rows, and enough more that every cluster has some."""
    firsts = [np.flatnonzero(clusters == cluster)[: _VOTERS + 1] for cluster in np.unique(clusters)]
    return np.union1d(np.arange(min(len(clusters), STORED_CURVES)), np.concatenate(firsts))


def fit_neighbours(features: Floats, raw: Floats, clusters: Ints) -> Neighbours:
    """Rows are in draw order."""
    stored = stored_rows(clusters)
    view, curves = (_fit_neighbourhood(rows, stored, clusters) for rows in (features, raw))
    unscaled = Neighbours(view, curves, clusters[stored], 1.0, lone_member_votes=True)
    return replace(unscaled, limit=_upper_limit(unscaled.judge(features, raw, clusters)[1]))


def _fit_neighbourhood(rows: Floats, stored: Ints, clusters: Ints) -> Neighbourhood:
    space = Neighbourhood(rows[stored], np.empty(0))
    gaps = space.search(rows, space.n_nearest)[1].mean(axis=1)
    usual = np.array([np.median(gaps[clusters == cluster]) for cluster in np.unique(clusters)])
    # A cluster of copies has no spread of its own.
    floor = max(0.1 * gaps.mean(), 1e-9 * np.abs(rows).max(), 1e-150)
    return replace(space, usual=np.maximum(usual, floor))


def _upper_limit(scores: Floats) -> float:
    """The score that a further curve exceeds with probability `FALSE_ALARMS`."""
    if (len(scores) + 1) * FALSE_ALARMS >= 1:
        return max(float(np.quantile(scores, 1 - FALSE_ALARMS, method="weibull")), 1.0)
    # Too few to have seen that far: extend the top quarter as a power-law tail.
    start = max(float(np.quantile(scores, 0.75)), 1.0)
    excess = np.log(scores[scores > start] / start)
    if not len(excess):
        return 2 * start
    # The predictive quantile, which allows for the tail's rate being an estimate.
    reach = (0.25 / FALSE_ALARMS) ** (1 / len(excess)) - 1
    return float(start * np.exp(min(excess.sum() * reach, 5.0)))

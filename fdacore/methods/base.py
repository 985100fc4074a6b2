"""What every method is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.nearest import nearest
from fdacore.compute.threads import spans, thread_map
from fdacore.settings.methods import Tuning
from fdacore.settings.som import MapSettings
from fdacore.storage.state import State

if TYPE_CHECKING:
    from fdacore.som.map import Map


@dataclass(frozen=True)
class Problem:
    """A sample to split into k clusters. Its rows are in draw order, so any prefix is random."""

    features: Floats
    k: int
    seed: int = 0
    tuning: Tuning = field(default_factory=Tuning)
    trained_map: "Map | None" = None
    """For `som` and `som-ward`, which train one by `map_settings` when there is none."""
    map_settings: MapSettings = field(default_factory=MapSettings)


@dataclass(frozen=True)
class Assigner(State):
    """A fitted rule that gives each row a cluster, whatever the other rows are."""

    def assign(self, features: Floats) -> Ints:
        raise NotImplementedError

    def posterior(self, features: Floats) -> Floats | None:
        """Each row's probability of each cluster. Only mixtures have one."""
        return None

    def facts(self) -> dict[str, Any]:
        """What the method adds to metrics.json."""
        return {}


@dataclass(frozen=True)
class NearestPoint(Assigner, tag="nearest-point"):
    """The cluster of the nearest of some points: centres, map units or stored curves."""

    points: Floats
    clusters: Ints

    def assign(self, features: Floats) -> Ints:
        return self.clusters[nearest(features, self.points)[0]]


def memberships(clusters: Ints) -> Floats:
    """A row of ones and zeros for each cluster that occurs."""
    return np.asarray(clusters == np.unique(clusters)[:, None], float)


def assign_in_blocks(assign: Callable[[Floats], Ints], features: Floats, size: int) -> Ints:
    """For a rule with large temporary arrays: bounded memory, on all cores."""
    blocks = [features[span] for span in spans(len(features), size)]
    return np.concatenate(thread_map(assign, blocks or [features]))

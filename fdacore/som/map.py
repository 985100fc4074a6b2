"""A trained map: where its units lie, which one a curve falls on, and how well it fits."""

from dataclasses import dataclass

import numpy as np

from fdacore.compute.arrays import Bools, Floats, Ints
from fdacore.compute.nearest import nearest, nearest_few
from fdacore.settings.som import Topology
from fdacore.storage.state import State


def unit_positions(shape: tuple[int, int], topology: Topology) -> Floats:
    """(x, y) of each unit, row by row, with neighbours 1 apart. Odd hexagonal rows shift right."""
    row, column = np.indices(shape, dtype=float).reshape(2, -1)
    if topology == "hexagonal":
        return np.column_stack([column + row % 2 / 2, row * np.sqrt(3) / 2])
    return np.column_stack([column, row])


@dataclass(frozen=True)
class Map(State, tag="map"):
    """Prototypes on a grid, numbered row by row. `hits` counts each unit's training curves."""

    prototypes: Floats
    shape: tuple[int, int]
    topology: Topology
    hits: Ints

    @property
    def positions(self) -> Floats:
        return unit_positions(self.shape, self.topology)

    def winners(self, features: Floats) -> tuple[Ints, Floats]:
        """Each curve's nearest unit, and its distance from that unit's prototype."""
        units, squared = nearest(features, self.prototypes)
        return units, np.sqrt(squared)

    def errors(self, features: Floats) -> tuple[float, float]:
        """Quantisation and topographic error.

        These are the mean distance to the nearest prototype, and the share of curves whose two
        nearest units do not touch. Units that meet at a corner touch.
        """
        units, squared = nearest_few(features, self.prototypes, 2)
        apart = ~self._within(1.5)[units[:, 0], units[:, -1]]
        return float(np.sqrt(squared[:, 0]).mean()), float(apart.mean())

    def u_matrix(self) -> Floats:
        """For each unit, the mean distance to the prototypes of those that share a side with it."""
        unit, other = np.nonzero(self._within(1.1))
        gaps = np.linalg.norm(self.prototypes[unit] - self.prototypes[other], axis=1)
        neighbours = np.bincount(unit) - 1  # A unit is within any reach of itself.
        return np.bincount(unit, gaps) / np.maximum(neighbours, 1)

    def _within(self, reach: float) -> Bools:
        x, y = self.positions.T
        within: Bools = np.hypot(x[:, None] - x, y[:, None] - y) < reach
        return within

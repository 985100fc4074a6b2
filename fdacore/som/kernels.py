"""The compiled loops of map training."""

import numpy as np
from numba import njit

from fdacore.arrays import Floats, Ints


@njit(nogil=True, cache=True)
def add_by_unit(rows: Floats, winners: Ints, totals: Floats) -> None:
    """Add each row to its winner's line of `totals`, whose last column counts the rows."""
    width = rows.shape[1]
    for row in range(len(rows)):
        unit = np.uintp(winners[row])
        for feature in range(width):
            totals[unit, feature] += rows[row, feature]
        totals[unit, width] += 1


@njit(nogil=True, cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def online_steps(
    prototypes: Floats, positions: Floats, rows: Floats, order: Ints, rates: Floats, widths: Floats
) -> None:
    """Show `rows[order]` to the map one by one, moving the prototypes in place."""
    units, width = prototypes.shape
    for step in range(len(order)):
        row, winner, least = order[step], 0, np.inf
        for unit in range(units):
            distance = 0.0
            for feature in range(width):
                distance += (rows[row, feature] - prototypes[unit, feature]) ** 2
            if distance < least:
                winner, least = unit, distance
        for unit in range(units):
            across = positions[unit, 0] - positions[winner, 0]
            down = positions[unit, 1] - positions[winner, 1]
            pull = rates[step] * np.exp(-(across**2 + down**2) / (2 * widths[step] ** 2))
            for feature in range(width):
                prototypes[unit, feature] += pull * (rows[row, feature] - prototypes[unit, feature])

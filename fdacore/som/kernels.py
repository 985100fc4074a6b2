"""The compiled loops of map training."""

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.jit import kernel
from fdacore.compute.simd import LANES, SUMS, bits, full, load, lowest, minimum, store, where


@kernel()
def add_by_unit(rows: Floats, winners: Ints, totals: Floats) -> None:
    """Add each row to its winner's line of `totals`, whose last column counts the rows."""
    width = rows.shape[1]
    for row in range(len(rows)):
        unit = np.uintp(winners[row])
        for feature in range(width):
            totals[unit, feature] += rows[row, feature]
        totals[unit, width] += 1


@kernel()
def rough_winners(panels: Floats, terms: Floats, winners: Floats) -> None:
    """For each lane of the panels, the unit with the least |p|^2 - 2 x.p.

    A row of `terms` holds -2 p on the leading axes, then |p|^2. Rows come in fours.
    """
    axes = terms.shape[1] - 1
    for panel in range(len(panels)):
        least, winner = full(np.inf), full(0)
        for first in range(0, len(terms), SUMS):
            a, b = c, d = full(terms[first, axes]), full(terms[first + 1, axes])
            if SUMS == 4:
                c, d = full(terms[first + 2, axes]), full(terms[first + 3, axes])
            for axis in range(axes):
                column = load(panels, (panel, axis, 0))
                a = a + column * terms[first, axis]
                b = b + column * terms[first + 1, axis]
                if SUMS == 4:
                    c = c + column * terms[first + 2, axis]
                    d = d + column * terms[first + 3, axis]
            for offset in range(SUMS):
                score = (a, b, c, d)[offset]
                winner = where(score < least, full(first + offset), winner)
                least = minimum(score, least)
        store(winners, (panel, 0), winner)


@kernel(error_model="numpy")
def online_steps(
    panels: Floats, places: Floats, rows: Floats, rates: Floats, widths: Floats
) -> None:
    """Show the rows to the map one by one, moving the prototypes in `panels`.

    `places` holds each unit's x and y, and a distance to start from: 0, or infinity for padding.
    One pass over the prototypes both moves them and measures their distance to the next row.
    """
    distances = np.empty((len(panels), LANES), np.float32)
    winner = 0
    for step in range(-1, len(rows)):  # Step -1 only measures.
        this, following = max(step, 0), min(step + 1, len(rows) - 1)
        rate, falloff = rates[this] * (step >= 0), -0.5 / widths[this] ** 2
        home, lane = divmod(winner, LANES)
        x, y = places[home, 0, lane], places[home, 1, lane]
        least = full(np.inf)
        for panel in range(len(panels)):
            across, down = load(places, (panel, 0, 0)) - x, load(places, (panel, 1, 0)) - y
            pull = _exp((across * across + down * down) * falloff) * rate
            # Two sums take turns, so that neither waits for its last addition.
            total, other = load(places, (panel, 2, 0)), full(0)
            for feature in range(rows.shape[1]):
                value = load(panels, (panel, feature, 0))
                value = value - pull * (value - rows[this, feature])
                store(panels, (panel, feature, 0), value)
                gap = value - rows[following, feature]
                total, other = other, total + gap * gap
            store(distances, (panel, 0), total + other)
            least = minimum(total + other, least)
        distance = lowest(least)
        for panel in range(len(panels) - 1, -1, -1):
            lanes = bits(load(distances, (panel, 0)) <= distance)
            winner = panel * LANES + trailing_zeros(lanes) if lanes else winner


@njit(nogil=True)
def _exp(power: Floats) -> Floats:
    """e^power for a vector of powers <= 0, to 1e-5: a series for power / 32, squared five times."""
    small = power * (1 / 32)
    result: Floats = (((small * (1 / 24) + 1 / 6) * small + 0.5) * small + 1) * small + 1
    result = where(power < -25, full(0), result)
    for _ in range(5):
        result = result * result
    return result

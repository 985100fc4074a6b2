"""What the automatic settings of a map come to."""

from typing import NamedTuple

import numpy as np

from fdacore.compute.arrays import Floats, Ints
from fdacore.settings.som import MapSettings


class Schedule(NamedTuple):
    epochs: int
    widths: tuple[float, float]
    """The neighbourhood's first and last width."""


def map_shape(settings: MapSettings, n_curves: int) -> tuple[int, int]:
    """Rows and columns: as set, or a square of about 5 sqrt(n) units, 20 x 20 at most."""
    if settings.shape == "auto":
        side = min(round((5 * n_curves**0.5) ** 0.5), 20)
        return side, side
    rows, columns = settings.shape.split("x")
    return int(rows), int(columns)


def map_schedule(settings: MapSettings, shape: tuple[int, int]) -> Schedule:
    """An automatic width gives way to a set one, so that the neighbourhood does not grow."""
    epochs, start, end = settings.epochs, settings.start_width, settings.end_width
    if epochs == "auto":
        epochs = 100 if min(shape) == 1 else 20
    if end == "auto":
        end = 0.5 if start == "auto" else min(0.5, start)
    if start == "auto":
        start = max(0.3 * max(shape), end)
    return Schedule(epochs, (start, end))


def falling(ends: tuple[float, float], steps: Ints, total: int) -> Floats:
    """The values at these steps of a geometric fall over `total` steps."""
    first, last = ends
    values: Floats = last * np.exp(np.log(first / last) * (total - 1 - steps) / max(total - 1, 1))
    return values

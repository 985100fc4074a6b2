"""Long curves on fewer points, for drawing."""

import numpy as np

from fdacore.compute.arrays import Floats


def envelope(x: Floats, rows: Floats, most: int) -> tuple[Floats, Floats]:
    """At most `most` points: the lowest and highest value of each stretch, so no spike is lost."""
    if len(x) <= most:
        return x, rows
    starts = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], most // 2, endpoint=False)))
    ends = np.append(starts[1:], len(x)) - 1
    low, high = np.fmin.reduceat(rows, starts, axis=1), np.fmax.reduceat(rows, starts, axis=1)
    falls = rows[:, starts] > rows[:, ends]
    pairs = np.stack([np.where(falls, high, low), np.where(falls, low, high)], axis=2)
    return np.column_stack([x[starts], x[ends]]).ravel(), pairs.reshape(len(rows), -1)

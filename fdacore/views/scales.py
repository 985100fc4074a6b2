"""Curves on an even grid, with their slope and curvature at several scales."""

from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d

from fdacore.compute.arrays import Floats
from fdacore.smoothing.functions import ROUNDING, Smoothed

CELLS = 128
# Standard deviations of the blur, in cells.
BLUR_WIDTHS = (1, 3, 9)
_POINTS_IN_CELL = 8


def distance_along(curves: Smoothed) -> Floats:
    """Of each point of the grid from the first, with the holes between ranges closed up."""
    steps = np.diff(curves.grid)
    # A step that its ends' weights do not account for is a hole between two ranges.
    covered = 2.001 * curves.basis.length * np.minimum(curves.weights[:-1], curves.weights[1:])
    return np.cumsum([0, *np.where(steps > covered, 0, steps)])


def cell_matrix(curves: Smoothed) -> Floats:
    """Takes coefficients to each curve's mean in equal cells of the domain."""
    along = distance_along(curves)
    count = CELLS * _POINTS_IN_CELL
    points = np.interp((np.arange(count) + 0.5) / count * along[-1], along, curves.grid)
    design = curves.basis.design(points).toarray()
    return np.asarray(design.reshape(CELLS, _POINTS_IN_CELL, -1).mean(axis=1).T)


def negligible(cells: Floats) -> float:
    """A measure of these curves that varies by no more than this must not be scaled up."""
    return float(max(1e-7 * cells.std(axis=0).mean(), ROUNDING * abs(cells).max()))


@cache
def filters(widths: tuple[int, ...] = BLUR_WIDTHS, cells: int = CELLS) -> Floats:
    """Matrices that take cell means to themselves, then to slope and curvature at each scale."""
    same = np.eye(cells)
    matrices = [same]
    for width in widths:
        for order in (1, 2):
            matrix = gaussian_filter1d(same, width, order=order, mode="nearest")
            # The kernel is cut short, which would let some of the level through.
            matrices.append(matrix - same * matrix.sum(axis=0))
    return np.stack(matrices)

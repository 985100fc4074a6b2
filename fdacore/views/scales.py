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
# The steps' mean square over their squared mean. Points drawn at random give 2.
_UNEVEN = 3


def distance_along(curves: Smoothed) -> Floats:
    """Of each sampled point from the first, with the holes between ranges closed up.

    Where a few steps take up most of the axis, all steps count alike.
    """
    steps = np.diff(curves.scaled(curves.grid))
    # A step that its ends' weights do not account for is a hole between two ranges.
    covered = 2.001 * curves.basis.length * np.minimum(curves.weights[:-1], curves.weights[1:])
    on_grid = np.cumsum([0, *np.where(steps > covered, 0, steps)])
    along = np.interp(curves.axis, curves.grid, on_grid)
    steps = np.diff(along)
    if _UNEVEN * along[-1] ** 2 < np.count_nonzero(steps) * (steps @ steps):
        return np.cumsum([0, *np.sign(steps)])
    return np.asarray(along)


def places_at(curves: Smoothed, shares: Floats) -> Floats:
    """The places on the axis at these shares of the way along it."""
    along = distance_along(curves)
    places = np.interp(shares * along[-1], along, curves.scaled(curves.axis))
    return np.asarray(places if curves.log_offset is None else np.exp(places) - curves.log_offset)


def cell_matrix(curves: Smoothed) -> Floats:
    """Takes coefficients to each curve's mean in equal cells of the domain."""
    count = CELLS * _POINTS_IN_CELL
    points = places_at(curves, (np.arange(count) + 0.5) / count)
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

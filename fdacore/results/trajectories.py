"""A cluster's mean and band from sparse curves, by local linear regression on their visits.

The mean of the curves' own fits would not do: a curve with few visits is shrunk towards the mean
of all, which hides how the clusters differ.
"""

import numpy as np

from fdacore.compute.arrays import Bools, Floats, Ints

# Standard deviations of the Gaussian kernel, as shares of the span of the visits.
_BANDWIDTHS = np.geomspace(0.015, 0.5, 9)
_LEAST_VISITS = 15
_BAND_VISITS = 5000
_EDGE_VISITS = 3
_WIDEST_GAP = 0.2


def trajectory(times: Floats, values: Floats, grid: Floats, levels: tuple[float, ...]) -> Floats:
    """Rows on the grid: the mean, the variance, and the quantiles at `levels`.

    They are NaN where the visits do not reach. Visits must be in random order.
    """
    nearest = nearest_points(grid, times)
    counts = np.bincount(nearest, minlength=len(grid))
    if not len(times):
        return np.full((2 + len(levels), len(grid)), np.nan)
    seen = counts > 0
    x, weights = grid[seen], counts[seen]
    means = np.bincount(nearest, values, len(grid))[seen] / weights
    # The kernel widens where visits are few, so that no single curve bends the line.
    distances = abs(grid[:, None] - x)
    by_distance = np.argsort(distances, axis=1, kind="stable")
    enough = weights[by_distance].cumsum(axis=1) >= min(_LEAST_VISITS, len(times) / 3)
    reach = np.sort(distances, axis=1)[np.arange(len(grid)), enough.argmax(axis=1)]
    widths = np.maximum(_BANDWIDTHS[:, None] * (np.ptp(x) or 1), reach)
    width = widths[np.argmin([_left_out_error(x, means, weights, own[seen]) for own in widths])]
    mean = _local_linear(grid, x, means, _kernel(grid, x, width) * weights)

    # Quantiles are noisier than means, so they get a wider kernel.
    residuals, places = (values - mean[nearest])[:_BAND_VISITS], nearest[:_BAND_VISITS]
    order = np.argsort(residuals, kind="stable")
    near = _kernel(grid, grid, np.maximum(1.5 * width, widths[3]))[:, places[order]] + 1e-300
    near /= near.sum(axis=1, keepdims=True)
    below = near.cumsum(axis=1)
    offsets = [residuals[order][(below >= level).argmax(axis=1)] for level in levels]
    mean, *band = np.clip([mean, *(mean + offsets)], values.min(), values.max())
    rows = [mean, near @ residuals[order] ** 2, *band]
    return np.where(_reached(grid, np.sort(grid[nearest])), rows, np.nan)


def nearest_points(grid: Floats, times: Floats) -> Ints:
    return np.searchsorted((grid[1:] + grid[:-1]) / 2, times)


def _kernel(at: Floats, x: Floats, width: Floats) -> Floats:
    """A row of weights for each place of `at`, which has a width of its own."""
    return np.asarray(np.exp(-0.5 * ((at[:, None] - x) / width[:, None]) ** 2))


def _local_linear(at: Floats, x: Floats, y: Floats, weights: Floats) -> Floats:
    """The value at each place of the line fitted with that place's row of weights."""
    weights = weights + 1e-300
    weights = weights / weights.sum(axis=1, keepdims=True)
    middle, level = weights @ x, weights @ y
    offsets = x - middle[:, None]
    # The ridge levels a line that rests on one place alone.
    spread = (weights * offsets**2).sum(axis=1) + (1e-3 * (np.ptp(x) or 1)) ** 2
    slope = (weights * offsets * (y - level[:, None])).sum(axis=1) / spread
    return np.asarray(level + slope * (at - middle))


def _left_out_error(x: Floats, y: Floats, counts: Ints, width: Floats) -> float:
    """Leave-one-out cross-validation over the places."""
    weights = _kernel(x, x, width) * counts
    np.fill_diagonal(weights, 0)
    return float(counts @ (y - _local_linear(x, x, y, weights)) ** 2)


def _reached(grid: Floats, times: Floats) -> Bools:
    """The places with a few of the sorted times on either side, and not inside a wide gap."""
    edge = min(_EDGE_VISITS - 1, len(times) // 10)
    before = times[(np.searchsorted(times, grid, "right") - 1).clip(min=0)]
    after = times[np.searchsorted(times, grid).clip(max=len(times) - 1)]
    inside = (times[edge] <= grid) & (grid <= times[-1 - edge])
    return np.asarray(inside & (after - before <= _WIDEST_GAP * np.ptp(grid)))

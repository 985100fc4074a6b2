"""The few leading principal axes of a small sample."""

import numpy as np
from scipy.linalg import eigh

from fdacore.compute.arrays import Floats


def leading_axes(rows: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """The mean, falling standard deviations, and up to `count` axes as columns.

    Axes that hold only rounding are left out. Rows that are all alike give one axis of zeros.
    """
    mean = rows.mean(axis=0)
    reach = abs(rows - mean).max()
    if reach <= 1e-12 * abs(mean).max():
        return mean, np.zeros(1), np.zeros((len(mean), 1))
    centred = (rows - mean) / reach
    wide = centred.shape[1] > len(centred)
    products = centred @ centred.T if wide else centred.T @ centred
    size = len(products)
    squares, vectors = eigh(products, subset_by_index=(max(size - count, 0), size - 1))
    kept = np.flatnonzero(squares > 1e-11 * squares[-1])[::-1]
    lengths = np.sqrt(squares[kept])
    axes = centred.T @ vectors[:, kept] / lengths if wide else vectors[:, kept]
    # An axis's sign is arbitrary; a fixed mix of its entries settles it.
    axes *= np.where(np.cos(np.arange(len(axes))) @ axes < 0, -1, 1)
    return mean, lengths * reach / np.sqrt(len(rows)), axes

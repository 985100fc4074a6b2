"""Principal component analysis."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from fdacore.compute.arrays import Floats


class Components(NamedTuple):
    mean: Floats
    deviations: Floats
    """The standard deviation along each axis, falling."""
    axes: Floats
    """Unit columns."""

    def scores(self, rows: Floats) -> Floats:
        return (rows - self.mean) @ self.axes


def principal_components(rows: Floats, count: int | None = None) -> Components:
    """Up to `count` leading components, or all, less those that hold only rounding.

    Rows that are all alike give one axis of zeros.
    """
    mean = rows.mean(axis=0)
    reach = abs(rows - mean).max()
    if reach <= (1e-14 if count is None else 1e-12) * abs(mean).max():
        return Components(mean, np.zeros(1), np.zeros((len(mean), 1)))
    centred = (rows - mean) / reach
    if count is None:
        # Whitening needs the smallest too, which the quicker route loses by squaring.
        _, lengths, directions = np.linalg.svd(centred, full_matrices=False)
        rounding = max(1e-9 * lengths[0], 1e-15 * abs(mean).max() / reach * np.sqrt(rows.size))
        rank = max(1, np.count_nonzero(lengths > rounding))
        lengths, axes = lengths[:rank], directions[:rank].T
    else:
        lengths, axes = _leading(centred, count)
    # An axis's sign is arbitrary; a fixed mix of its entries settles it.
    axes *= np.where(np.cos(np.arange(len(axes))) @ axes < 0, -1, 1)
    return Components(mean, lengths * reach / np.sqrt(len(rows)), axes)


def _leading(centred: Floats, count: int) -> tuple[Floats, Floats]:
    """Singular values and right singular vectors, from the smaller of the two Gram matrices."""
    wide = centred.shape[1] > len(centred)
    products = centred @ centred.T if wide else centred.T @ centred
    size = len(products)
    squares, vectors = eigh(products, subset_by_index=(max(size - count, 0), size - 1))
    kept = np.flatnonzero(squares > 1e-11 * squares[-1])[::-1]
    lengths = np.sqrt(squares[kept])
    return lengths, centred.T @ vectors[:, kept] / lengths if wide else vectors[:, kept]

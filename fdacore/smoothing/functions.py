"""Batches of curves as functions."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from fdacore.compute.arrays import Floats
from fdacore.smoothing.basis import Basis, on_scale

# Up to this many columns a dense product is quicker than a banded one.
_DENSE_COLUMNS = 128
# Variation below this share of a curve's size is rounding error.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Functions:
    """One function a row of `coefficients`."""

    basis: Basis
    coefficients: Floats

    def at(self, points: Floats) -> Floats:
        """The values, as (functions, points)."""
        return self._through(self.basis.design(np.asarray(points, float)))

    def derivative(self) -> "Functions":
        basis, matrix = self.basis.derivative
        return Functions(basis, self._through(matrix))

    def coordinates(self) -> Floats:
        """Rows whose Euclidean distances are the L2 distances between the functions."""
        return self._through(self.basis.cholesky)

    def _through(self, matrix: csr_array) -> Floats:
        if self.basis.size <= _DENSE_COLUMNS * self.basis.width / 4:
            return np.asarray(self.coefficients @ matrix.toarray().T)
        return np.ascontiguousarray(self.coefficients @ matrix.T)


@dataclass(frozen=True)
class Smoothed:
    """One channel of a batch of smoothed curves."""

    basis: Basis
    coefficients: Floats
    """(curves, sets, functions): the curve, then its finite differences if those were asked for."""
    grid: Floats
    """Points to evaluate the curves on."""
    weights: Floats
    """Trapezoid weights of the grid. They sum to 1, with nothing for holes between ranges."""
    axis: Floats
    """The place of each column of `values`. Ends that no training curve has repeat the nearest."""
    values: Floats | None = None
    """The corrected values on the training axis, gaps filled by the fit, if they were kept."""
    log_offset: float | None = None
    """Set if the functions are of log(point + offset)."""

    def scaled(self, points: Floats) -> Floats:
        return on_scale(points, self.log_offset)

    def derivative(self, order: int) -> Functions:
        """The curves (order 0), their slopes (1) or their curvatures (2)."""
        if order < self.coefficients.shape[1]:
            return Functions(self.basis, self.coefficients[:, order])
        return self.derivative(order - 1).derivative()

    def on_grid(self, order: int = 0) -> Floats:
        return self.derivative(order).at(self.grid)

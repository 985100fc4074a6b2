"""Penalised least squares of each curve alone, on its observed points."""

from functools import cached_property

import numpy as np

from fdacore.compute.arrays import Floats, Ints
from fdacore.smoothing import kernels
from fdacore.smoothing.basis import Basis

# Beyond this multiple of the balanced penalty, rounding would drown the data.
_STIFFEST = 1e10


class LeastSquares:
    """A basis laid on the points of one axis."""

    def __init__(self, basis: Basis, axis: Floats) -> None:
        self.basis = basis
        self.axis = axis
        self.design = basis.local(axis)

    @cached_property
    def balanced_penalty(self) -> float:
        """The penalty that weighs as much as the data on a typical basis function."""
        data = np.sum(self.design[1] ** 2) / self.basis.size
        return float(data / np.median(self.basis.roughness[:, 0]))

    def solve(self, values: Floats, penalty: float) -> tuple[Floats, Ints]:
        """The coefficients, and each curve's first function that lacks data (-1 if none does)."""
        constant, bands = self.basis.constant, self._bands(penalty)
        coefficients, failures = kernels.solve_curves(*self.design, constant, bands, values)
        return coefficients, failures

    def residuals(self, values: Floats, coefficients: Floats) -> Floats:
        return self.errors(values, coefficients)[0]

    def errors(self, values: Floats, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        """Each curve's root mean square error, its largest error, and the place of that."""
        usual, largest, points = kernels.residuals(*self.design, coefficients, values)
        return usual, largest, self.axis[points.astype(int)] if len(self.axis) else points

    def lifted(self, values: Floats, coefficients: Floats) -> Floats:
        """The fits, raised wherever they fall below their curve's lowest value. For splines."""
        return np.asarray(coefficients + kernels.lifts(*self.design, coefficients, values))

    def freedoms(self, values: Floats, penalty: float) -> Floats:
        """The effective number of parameters that each curve's fit spends."""
        return np.asarray(kernels.freedoms(*self.design, self._bands(penalty), values))

    def bare_interval(self, curve: Floats, function: int, ends: Floats) -> tuple[float, float]:
        """The widest stretch under one basis function in which the curve has no point."""
        under = np.searchsorted(self.design[0], [function - self.basis.width + 1, function + 1])
        low, high = np.concatenate([ends[:1], self.axis, ends[1:]])[under + np.array([0, 1])]
        edges = np.concatenate([ends[:1], self.axis[~np.isnan(curve)], ends[1:]])
        widest = np.argmax(np.diff(edges.clip(low, high)))
        return float(edges[widest]), float(edges[widest + 1])

    def _bands(self, penalty: float) -> Floats:
        if penalty == 0:
            return np.zeros((self.basis.size, self.basis.width))
        return min(penalty, _STIFFEST * self.balanced_penalty) * self.basis.roughness

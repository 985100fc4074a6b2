"""Bases of functions. They compute on [0, 1], and answer in the units of the axis's scale."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import cholesky_banded
from scipy.sparse import block_diag, csr_array, dia_array, diags_array

from fdacore.compute.arrays import Floats, Ints
from fdacore.storage.state import State


def on_scale(points: Floats, log_offset: float | None) -> Floats:
    """The points themselves, or log(point + offset)."""
    return points if log_offset is None else np.log(np.maximum(points + log_offset, 1e-300))


@dataclass(frozen=True)
class Basis(State):
    """Functions on one or more intervals. Matrices are sparse, since most are banded."""

    @property
    def size(self) -> int:
        raise NotImplementedError

    @property
    def width(self) -> int:
        """How many functions can be non-zero at one point."""
        raise NotImplementedError

    @property
    def length(self) -> float:
        """The total length of the intervals."""
        raise NotImplementedError

    @property
    def constant(self) -> Floats:
        """The coefficients of the function 1."""
        return np.ones(self.size)

    @cached_property
    def gram(self) -> csr_array:
        """The exact inner products of the functions."""
        raise NotImplementedError

    @cached_property
    def derivative(self) -> tuple["Basis", csr_array]:
        """The basis of the derivatives, and the matrix that takes coefficients to it."""
        raise NotImplementedError

    def local(self, points: Floats) -> tuple[Ints, Floats]:
        """At each point, the first function that can be non-zero and `width` values from it on."""
        raise NotImplementedError

    def design(self, points: Floats) -> csr_array:
        """The value of each function (column) at each point (row)."""
        first, local = self.local(points)
        columns = first[:, None] + np.arange(self.width)
        starts = np.arange(len(first) + 1) * self.width
        return csr_array((local.ravel(), columns.ravel(), starts), (len(first), self.size))

    @cached_property
    def cholesky(self) -> csr_array:
        """The upper triangular U with U'U = gram."""
        lower = cholesky_banded(self._bands(self.gram).T, lower=True)
        return dia_array((lower, -np.arange(self.width)), self.gram.shape).T.tocsr()

    @cached_property
    def roughness(self) -> Floats:
        """Bands of the integral of the squared second derivative, on an axis of length 1."""
        slopes, once = self.derivative
        curvatures, again = slopes.derivative
        twice = again @ once
        return self._bands(twice.T @ curvatures.gram @ twice) * self.length**3

    @property
    def roughness_matrix(self) -> Floats:
        lower = dia_array((self.roughness.T, -np.arange(self.width)), self.gram.shape).toarray()
        return np.asarray(lower + np.tril(lower, -1).T)

    def _bands(self, symmetric: csr_array) -> Floats:
        """Entry [i, d] is the matrix's [i, i + d]."""
        bands = np.zeros((self.size, self.width))
        for offset in range(self.width):
            bands[: self.size - offset, offset] = symmetric.diagonal(offset)
        return bands


@dataclass(frozen=True)
class BSplines(Basis, tag="b-splines"):
    """B-splines from `start` to `stop`. Beyond its ends a spline keeps its end values."""

    start: float
    stop: float
    breaks: Floats
    """The distinct knots, from 0 to 1."""
    order: int = 4
    log_offset: float | None = None
    """If set, these are functions of log(point + offset), as are `start` and `stop`."""

    @classmethod
    def on_grid(
        cls, axis: Floats, size: int, order: int = 4, log_offset: float | None = None
    ) -> "BSplines":
        """Knots at the grid's quantiles, so that each span holds as many points."""
        axis, last = on_scale(axis, log_offset), len(axis) - 1
        places = np.linspace(0, last, size - order + 2)
        # With about a function a point, even knots let the fit swing wildly between the points.
        # Outer spans of two steps, as in the not-a-knot rule, keep it steady.
        if order < size <= len(axis) and places[1] < order / 2:
            places[1:-1] = np.linspace(order / 2, last - order / 2, size - order)
        breaks = np.interp(places, np.arange(len(axis)), (axis - axis[0]) / (axis[-1] - axis[0]))
        return cls(float(axis[0]), float(axis[-1]), breaks, order, log_offset)

    @property
    def size(self) -> int:
        return len(self.breaks) + self.order - 2

    @property
    def width(self) -> int:
        return self.order

    @property
    def length(self) -> float:
        return self.stop - self.start

    @cached_property
    def knots(self) -> Floats:
        return np.concatenate([np.zeros(self.order - 1), self.breaks, np.ones(self.order - 1)])

    @cached_property
    def gram(self) -> csr_array:
        nodes, weights = np.polynomial.legendre.leggauss(self.order)
        halves = np.diff(self.breaks)[:, None] / 2
        design = self._on_unit((self.breaks[:-1, None] + halves * (nodes + 1)).ravel())
        design.data *= np.repeat(np.sqrt(halves * weights * self.length), self.order)
        return (design.T @ design).tocsr()

    @cached_property
    def derivative(self) -> tuple[Basis, csr_array]:
        if self.order == 1:
            raise ValueError("a step function has no derivative")
        spans = self.knots[self.order : -1] - self.knots[1 : -self.order]
        rates = (self.order - 1) / (spans * self.length)
        shape = (self.size - 1, self.size)
        matrix = diags_array([-rates, rates], offsets=[0, 1], shape=shape, format="csr")
        return replace(self, order=self.order - 1), matrix

    def local(self, points: Floats) -> tuple[Ints, Floats]:
        points = on_scale(points, self.log_offset)
        design = self._on_unit(np.clip((points - self.start) / self.length, 0, 1))
        return design.indices[:: self.order].astype(np.intp), design.data.reshape(-1, self.order)

    def _on_unit(self, points: Floats) -> csr_array:
        # The points are inside already; `extrapolate` only spares SciPy's slow check of that.
        return BSpline.design_matrix(points, self.knots, self.order - 1, extrapolate=True)


@dataclass(frozen=True)
class Fourier(Basis, tag="fourier"):
    """The constant, then a sine and a cosine for each harmonic, over one period."""

    start: float
    period: float
    harmonics: int

    @property
    def size(self) -> int:
        return 2 * self.harmonics + 1

    @property
    def width(self) -> int:
        return self.size

    @property
    def length(self) -> float:
        return self.period

    @property
    def constant(self) -> Floats:
        return np.eye(1, self.size).ravel()

    @cached_property
    def gram(self) -> csr_array:
        return diags_array((1 + self.constant) * self.period / 2, format="csr")

    @cached_property
    def derivative(self) -> tuple[Basis, csr_array]:
        rates = np.zeros(self.size - 1)
        rates[1::2] = self._frequencies
        return self, diags_array([rates, -rates], offsets=[-1, 1], format="csr")

    def local(self, points: Floats) -> tuple[Ints, Floats]:
        angles = np.outer(points - self.start, self._frequencies)
        values = np.ones((len(points), self.size))
        values[:, 1::2], values[:, 2::2] = np.sin(angles), np.cos(angles)
        return np.zeros(len(points), np.intp), values

    @property
    def _frequencies(self) -> Floats:
        return np.asarray(2 * np.pi * np.arange(1, self.harmonics + 1) / self.period)


@dataclass(frozen=True)
class Piecewise(Basis, tag="piecewise"):
    """B-splines on several intervals. Nothing is fitted or integrated between them."""

    parts: tuple[BSplines, ...]

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    @property
    def width(self) -> int:
        return self.parts[0].width

    @property
    def length(self) -> float:
        return sum(part.length for part in self.parts)

    @cached_property
    def gram(self) -> csr_array:
        return block_diag([part.gram for part in self.parts], format="csr")

    @cached_property
    def derivative(self) -> tuple[Basis, csr_array]:
        parts, matrices = zip(*(part.derivative for part in self.parts), strict=True)
        return Piecewise(parts), block_diag(matrices, format="csr")

    def local(self, points: Floats) -> tuple[Ints, Floats]:
        borders = [(left.stop + right.start) / 2 for left, right in pairwise(self.parts)]
        owners = np.searchsorted(borders, points)
        first, local = np.empty(len(points), np.intp), np.empty((len(points), self.width))
        before = 0
        for number, part in enumerate(self.parts):
            own = owners == number
            if own.any():
                first[own], local[own] = part.local(points[own])
                first[own] += before
            before += part.size
        return first, local

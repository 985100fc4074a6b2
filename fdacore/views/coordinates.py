"""Views whose Euclidean distance is a distance between the curves, or between their derivatives."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from fdacore.compute.arrays import Floats
from fdacore.smoothing.functions import ROUNDING, Functions, Smoothed
from fdacore.views.base import View


@dataclass(frozen=True)
class CoordinateView(View, tag="coordinate-view"):
    """Cholesky coordinates of a derivative, so that distances are L2 distances."""

    order: int = 0
    center: bool = False
    """Subtract each function's mean over the domain."""
    scale: str | None = None
    """Bring each function's "norm" or "rms" (root mean square) to 1."""

    def apply(self, curves: Smoothed) -> Floats:
        functions = curves.derivative(self.order)
        features = functions.coordinates()
        if self.order == 0 and not self.center:
            return features
        basis = functions.basis
        if self.center:
            one = Functions(basis, basis.constant[None]).coordinates()[0]
            features -= np.outer(features @ one / basis.length, one)
        # Each derivative magnifies rounding error by the number of knots in a unit of the axis.
        gain = (curves.basis.size / basis.length) ** self.order * np.sqrt(basis.length)
        rounding = ROUNDING * gain * abs(curves.coefficients[:, 0]).max(axis=1)
        norm = {None: None, "norm": 1.0, "rms": np.sqrt(basis.length)}[self.scale]
        return _rescale(features, rounding, norm)

    def along_axis(self, curves: Smoothed) -> Floats:
        basis = curves.derivative(self.order).basis
        coefficients = solve_triangular(basis.cholesky.toarray(), self.apply(curves).T).T
        return Functions(basis, coefficients).at(curves.grid)


@dataclass(frozen=True)
class ValuesView(View, tag="values-view"):
    """The sampled values as a plain vector, in which every point counts the same."""

    center: bool = False
    standardize: bool = False

    def apply(self, curves: Smoothed) -> Floats:
        values = curves.values
        if values is None:
            raise ValueError("this view needs the values: smooth with keep_values=True")
        if not self.center:
            return values
        root = np.sqrt(values.shape[1])
        rounding = ROUNDING * root * abs(values).max(axis=1)
        centered = values - values.mean(axis=1, keepdims=True)
        return _rescale(centered, rounding, root if self.standardize else None)

    def along_axis(self, curves: Smoothed) -> Floats:
        return self.apply(curves)


def fit_coordinates(sample: Smoothed, **options: Any) -> View:
    return CoordinateView(**options)


def fit_values(sample: Smoothed, **options: Any) -> View:
    return ValuesView(**options)


def _rescale(rows: Floats, rounding: Floats, norm: float | None) -> Floats:
    """Zero the rows that are no longer than their rounding error, and bring the rest to `norm`."""
    # In units of the rounding error, the squares of huge and tiny values stay in range.
    relative = rows / np.where(rounding > 0, rounding, np.inf)[:, None]
    lengths = np.sqrt(np.einsum("ij,ij->i", relative, relative))
    if norm is None:
        rows[lengths <= 1] = 0.0
        return rows
    relative *= np.where(lengths > 1, norm / np.maximum(lengths, 1), 0.0)[:, None]
    return relative

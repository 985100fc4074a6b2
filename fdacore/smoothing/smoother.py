"""The smoothing step: settle the settings, learn a `Smoother`, and apply it to each curve."""

from dataclasses import dataclass

import numpy as np

from fdacore.arrays import Bools, Floats, Ints
from fdacore.settings.smoothing import Smoothing
from fdacore.smoothing.basis import Basis
from fdacore.smoothing.domain import Domain, find_domain
from fdacore.smoothing.functions import Functions, Smoothed
from fdacore.smoothing.gcv import choose_separate
from fdacore.smoothing.separate import LeastSquares
from fdacore.state import State

PROBLEMS = ("", "no values in the model's range")


@dataclass(frozen=True)
class Fit:
    coefficients: Floats
    residual: Floats
    coverage: Floats
    flat: Bools
    problem: Ints
    values: Floats | None


@dataclass(frozen=True)
class Smoother(State):
    domain: Domain
    basis: Basis
    penalty: float

    @property
    def pooled(self) -> bool:
        return False

    def apply(self, axis: Floats, values: Floats, keep_values: bool = False) -> Fit:
        axis, values = self.domain.cut(axis, values)
        squares = LeastSquares(self.basis, axis)
        coefficients, failures = squares.solve(values, self.penalty)
        filled = None
        if keep_values:
            placed = self.domain.place(axis, values)
            fitted = Functions(self.basis, coefficients).at(self.domain.axis)
            filled = np.where(np.isnan(placed), fitted, placed)
        return Fit(
            coefficients[:, None],
            squares.residuals(values, coefficients),
            self.domain.reach(axis, values)[1],
            np.ptp(coefficients, axis=1) == 0,
            (failures >= 0).astype(np.int8),
            filled,
        )

    def restore(self, coefficients: Floats, values: Floats | None = None) -> Smoothed:
        return Smoothed(self.basis, coefficients, self.domain.grid, self.domain.weights, values)


def resolve(axis: Floats, sample: Floats, settings: Smoothing) -> Smoothing:
    domain = find_domain(axis, sample[:, 0], settings)
    channels = [domain.cut(axis, channel)[1] for channel in sample[:128].swapaxes(0, 1)]
    size, penalty = choose_separate(domain, channels, settings)
    return settings.model_copy(update={"n_basis": size, "penalty": penalty, "fit": "separate"})


def fit_smoother(axis: Floats, sample: Floats, resolved: Smoothing) -> Smoother:
    domain = find_domain(axis, sample, resolved)
    return Smoother(domain, domain.basis(int(resolved.n_basis)), float(resolved.penalty))

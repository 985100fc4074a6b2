"""The smoothing step: settle the settings, learn a `Smoother`, and apply it to each curve.

An axis is strictly ascending, and NaN marks a value that was not observed.
"""

from dataclasses import dataclass, fields, replace

import numpy as np

from fdacore.compute.arrays import Bools, Floats, Ints
from fdacore.compute.threads import spans, thread_map
from fdacore.settings.smoothing import Smoothing
from fdacore.smoothing.basis import Basis
from fdacore.smoothing.corrections import Correction, learn_corrections
from fdacore.smoothing.domain import Domain, find_domain
from fdacore.smoothing.fitters import PROBLEMS, Fitter, UndeterminedFitError
from fdacore.smoothing.functions import ROUNDING, Functions, Smoothed
from fdacore.smoothing.learning import choose, learn_fitter, needs_pooling, prefix
from fdacore.smoothing.separate import LeastSquares
from fdacore.storage.state import State

__all__ = ["PROBLEMS", "Fit", "Smoother", "UndeterminedFitError", "fit_smoother", "resolve"]

_BLOCK_CELLS = 2**18
_REFERENCE_CELLS = 2**21


@dataclass(frozen=True)
class Fit:
    """What smoothing makes of a batch of curves."""

    coefficients: Floats
    """(curves, sets, functions); with finite differences, their projections are sets 1 and 2."""
    residual: Floats
    """Root mean square error at the observed points, before any correction."""
    coverage: Floats
    """The share of the model's range between the curve's first and last point."""
    flat: Bools
    problem: Ints
    """0 for a usable curve, else an index into `PROBLEMS`; its coefficients are then 0."""
    values: Floats | None
    """If asked for: the corrected values on the training axis's kept ranges, with gaps filled."""


@dataclass(frozen=True)
class Smoother(State, tag="smoother"):
    """Turns the curves of one channel into functions, each curve alone."""

    fitter: Fitter
    pooled: bool
    """Curves borrow from the training sample, so one point in range is enough."""
    corrections: tuple[Correction, ...] = ()
    differences: bool = False

    @property
    def domain(self) -> Domain:
        return self.fitter.domain

    @property
    def basis(self) -> Basis:
        return self.fitter.basis

    @property
    def axis(self) -> Floats:
        """The training axis inside the kept ranges, less any ends at which no curve had a value."""
        return self.domain.axis

    def apply(self, axis: Floats, values: Floats, keep_values: bool = False) -> Fit:
        """Smooth curves on any axis. Points outside the model's range are ignored."""
        axis, values = self.domain.cut(axis, values)
        if len(axis) == 0:
            axis, values = self.axis[:1], np.full((len(values), 1), np.nan)
        given = LeastSquares(self.basis, axis)
        own = given if np.array_equal(axis, self.axis) else LeastSquares(self.basis, self.axis)

        def smooth(rows: slice) -> Fit:
            try:
                return self._smooth(given, own, values[rows], keep_values)
            except UndeterminedFitError as error:
                error.row += rows.start
                raise

        size = max(_BLOCK_CELLS // max(len(axis), len(self.axis)), 16)
        fits = thread_map(smooth, spans(len(values), size) or [slice(0, 0)])
        columns = ([getattr(fit, field.name) for fit in fits] for field in fields(Fit))
        return Fit(*(None if parts[0] is None else np.concatenate(parts) for parts in columns))  # type: ignore[arg-type]

    def restore(self, coefficients: Floats, values: Floats | None = None) -> Smoothed:
        """The curves that a `Fit`'s coefficients stand for."""
        return Smoothed(self.basis, coefficients, self.domain.grid, self.domain.weights, values)

    def _smooth(self, given: LeastSquares, own: LeastSquares, values: Floats, keep: bool) -> Fit:
        reach = self.domain.reach(given.axis, values)
        coefficients, problem = self.fitter.fit(given, values, reach)
        usable = problem == 0
        residual = np.where(usable, given.residuals(values, coefficients), 0.0)
        sets = [coefficients]
        if keep or self.corrections or self.differences:
            values = self.fill(given.axis, values, coefficients, usable)
            for correction in self.corrections:
                values = correction.apply(self.domain, values)
            if self.corrections:
                values[~usable] = 0.0
                sets = [self.fitter.solve(own, values, usable)[0]]
            if self.differences:
                slopes = self.domain.differentiate(values)
                for differences in slopes, self.domain.differentiate(slopes):
                    sets.append(self.fitter.solve(own, differences, usable)[0])
        levels = sets[0][:, :1]
        variation = abs(sets[0] - levels * self.basis.constant).max(axis=1)
        flat = usable & (variation <= ROUNDING * abs(levels[:, 0]))
        coefficients, kept = np.stack(sets, axis=1), self.domain.untrim(values) if keep else None
        return Fit(coefficients, residual, reach.span, flat, problem, kept)

    def fill(self, axis: Floats, values: Floats, coefficients: Floats, usable: Bools) -> Floats:
        """The values on the smoother's own axis, taken from the fit where they are missing."""
        filled = np.array(self.domain.place(axis, values))
        filled[~usable] = 0.0
        gappy = np.isnan(filled).any(axis=1)
        if gappy.any():
            fitted = Functions(self.basis, coefficients[gappy]).at(self.axis)
            filled[gappy] = np.where(np.isnan(filled[gappy]), fitted, filled[gappy])
        return filled


def resolve(axis: Floats, sample: Floats, settings: Smoothing) -> Smoothing:
    """The settings with no "auto" left, for a sample of (curves, channels, points)."""
    channels = list(sample.swapaxes(0, 1))
    if settings.fit == "auto":
        pool = any(needs_pooling(*_cut(axis, channel, settings), settings) for channel in channels)
        settings = settings.model_copy(update={"fit": "pooled" if pool else "separate"})
    if "auto" not in (settings.n_basis, settings.penalty):
        return settings
    domain = find_domain(axis, sample.reshape(-1, len(axis)), settings)
    size, penalty = choose(domain, [domain.cut(axis, channel)[1] for channel in channels], settings)
    return settings.model_copy(update={"n_basis": size, "penalty": penalty})


def fit_smoother(axis: Floats, sample: Floats, resolved: Smoothing) -> Smoother:
    """Learn the smoother of one channel from a sample of (curves, points)."""
    domain, sample = _cut(axis, sample, resolved)
    smoother = Smoother(learn_fitter(domain, sample, resolved), resolved.fit == "pooled")
    if resolved.baseline or resolved.registration or resolved.scatter:
        most = int(np.clip(_REFERENCE_CELLS // len(domain.axis), 100, 2000))
        curves = prefix(sample, domain.reach(domain.axis, sample).usable, most)
        fit = smoother.apply(domain.axis, curves)
        values = smoother.fill(domain.axis, curves, fit.coefficients[:, 0], fit.problem == 0)
        values = prefix(values, fit.problem == 0, most)
        smoother = replace(smoother, corrections=learn_corrections(domain, values, resolved))
    return replace(smoother, differences=resolved.derivatives == "differences")


def _cut(axis: Floats, sample: Floats, settings: Smoothing) -> tuple[Domain, Floats]:
    domain = find_domain(axis, sample, settings)
    return domain, domain.cut(axis, sample)[1]

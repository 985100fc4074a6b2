"""The smoothing step: settle the settings, learn a `Smoother`, and apply it to each curve.

An axis is strictly ascending, and NaN marks a value that was not observed.
"""

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.interpolate import make_interp_spline

from fdacore.compute.arrays import Bools, Floats, Ints
from fdacore.compute.threads import spans, thread_map
from fdacore.settings.smoothing import Smoothing
from fdacore.smoothing.basis import Basis
from fdacore.smoothing.corrections import Correction, Registration, learn_corrections
from fdacore.smoothing.domain import Domain, find_domain
from fdacore.smoothing.faults import RowError, in_channel
from fdacore.smoothing.fitters import PROBLEMS, Fitter
from fdacore.smoothing.functions import ROUNDING, Functions, Smoothed
from fdacore.smoothing.learning import (
    choose_smoothness,
    learn_fitter,
    needs_pooling,
    steady_subsample,
)
from fdacore.smoothing.resolution import jump_sizes
from fdacore.smoothing.separate import LeastSquares
from fdacore.storage.state import State

__all__ = ["PROBLEMS", "Fit", "Smoother", "common_channels", "fit_smoother", "resolve"]

# Up to this many points, one matrix product is quicker than three banded solves.
_MATRIX_POINTS = 150
_BLOCK_CELLS = 2**18
_REFERENCE_CELLS = 2**21


@dataclass(frozen=True)
class Fit:
    """What smoothing makes of a batch of curves."""

    coefficients: Floats
    """(curves, sets, functions); derivatives that are not the fit's own are sets 1 and 2."""
    residual: Floats
    """Root mean square error at the observed points, before any correction."""
    misfit: Floats
    misfit_at: Floats
    """The largest of those errors, with its sign, and its place on the axis."""
    coverage: Floats
    """The share of the model's range between the curve's first and last point."""
    flat: Bools
    problem: Ints
    """0 for a usable curve, else an index into `PROBLEMS`; its coefficients are then 0."""
    values: Floats | None
    """If asked for: the corrected values on the training axis's kept ranges, with gaps filled."""
    shift: Floats | None
    """Under registration: how much later than the template the curve ran, in the axis's units."""


@dataclass(frozen=True)
class Smoother(State, tag="smoother"):
    """Turns the curves of one channel into functions, each curve alone."""

    fitter: Fitter
    pooled: bool
    """Curves borrow from the training sample, so one point in range is enough."""
    corrections: tuple[Correction, ...] = ()
    differences: bool = False
    derivative_penalty: float = 0.0
    """Above 0, the fit is a close one, and derivatives come from a second fit with this penalty."""
    logarithm: bool = False
    jump: float = 0.0
    """The usual jump of curves that move in whole ones, after any correction."""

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

    @property
    def is_linear(self) -> bool:
        """Whether the fit of a complete curve is one matrix times its values."""
        more = self.corrections or self.differences or self.derivative_penalty or self.logarithm
        return not (self.pooled or more)

    def measured(self, axis: Floats, values: Floats) -> tuple[Floats, Floats]:
        """The points that a fit reads: those in the model's range, or their logarithms."""
        return _measured(self.domain, axis, values, self.logarithm)

    def corrected(self, axis: Floats, values: Floats) -> tuple[Floats, Floats]:
        """The measured points after any corrections, with their gaps."""
        points, measured = self.measured(axis, values)
        if not self.corrections:
            return points, measured
        whole = self.apply(axis, values, keep_values=True, takes_any=True).values
        assert whole is not None
        places, columns = np.unique(self.domain.untrim(self.axis[None]), return_index=True)
        at_points = make_interp_spline(places, whole[:, columns], k=1, axis=1)(points)
        return points, np.where(np.isnan(measured), np.nan, at_points)

    def with_jump(self, axis: Floats, sample: Floats) -> "Smoother":
        """Measured apart from the fit, since only the flags need it."""
        first = self.corrected(axis, sample[: max(_BLOCK_CELLS // len(axis), 30)])[1]
        return replace(self, jump=float(jump_sizes(first).max()))

    def apply(
        self, axis: Floats, values: Floats, keep_values: bool = False, takes_any: bool = False
    ) -> Fit:
        """Smooth curves on any axis. Points outside the model's range are ignored.

        With `takes_any`, the training sample supplies whatever a curve lacks, even all of it.
        """
        axis, values = self.measured(axis, values)
        if len(axis) == 0:
            axis, values = self.axis[:1], np.full((len(values), 1), np.nan)
        given = LeastSquares(self.basis, axis)
        own = given if np.array_equal(axis, self.axis) else LeastSquares(self.basis, self.axis)

        def smooth(rows: slice) -> Fit:
            try:
                return self._smooth(given, own, values[rows], keep_values, takes_any)
            except RowError as error:
                error.row += rows.start
                raise

        size = max(_BLOCK_CELLS // max(len(axis), len(self.axis)), 16)
        fits = thread_map(smooth, spans(len(values), size) or [slice(0, 0)])
        columns = ([getattr(fit, field.name) for fit in fits] for field in fields(Fit))
        return Fit(*(None if parts[0] is None else np.concatenate(parts) for parts in columns))  # type: ignore[arg-type]

    def restore(self, coefficients: Floats, values: Floats | None = None) -> Smoothed:
        """The curves that a `Fit`'s coefficients stand for."""
        domain = self.domain
        places = domain.untrim(self.axis[None])[0]
        return Smoothed(
            self.basis, coefficients, domain.grid, domain.weights, places, values, domain.log_offset
        )

    def _smooth(
        self, given: LeastSquares, own: LeastSquares, values: Floats, keep: bool, takes_any: bool
    ) -> Fit:
        reach = self.domain.reach(given.axis, values)
        fit = self.fitter.fit_any if takes_any else self.fitter.fit
        coefficients, problem = fit(given, values, reach)
        usable = problem == 0
        if self.derivative_penalty and self.domain.period is None:
            # A close fit swings beside a spike, which would take a load or a count below 0.
            coefficients[usable] = given.lifted(values[usable], coefficients[usable])
        residual, misfit, misfit_at = np.where(usable, given.errors(values, coefficients), 0.0)
        sets, shift = [coefficients], None
        if keep or self.corrections or self.differences or self.derivative_penalty:
            values = self.fill(given.axis, values, coefficients, usable)
            for correction in self.corrections:
                values[~usable] = 0.0
                if isinstance(correction, Registration):
                    shift = np.where(usable, correction.shifts(self.domain, values), 0.0)
                    values = correction.move(self.domain, values, shift)
                else:
                    values = correction.apply(self.domain, values)
            if self.corrections:
                values[~usable] = 0.0
                sets = [self.fitter.solve(own, values, usable)[0]]
            sets += self._derivative_sets(own, values, usable)
        levels = sets[0][:, :1]
        variation = abs(sets[0] - levels * self.basis.constant).max(axis=1)
        flat = usable & (variation <= ROUNDING * abs(levels[:, 0]))
        coefficients, kept = np.stack(sets, axis=1), self.domain.untrim(values) if keep else None
        return Fit(
            coefficients, residual, misfit, misfit_at, reach.span, flat, problem, kept, shift
        )

    def _derivative_sets(self, own: LeastSquares, values: Floats, usable: Bools) -> list[Floats]:
        """Their coefficients, from values without gaps."""

        def solved(values: Floats, usable: Bools) -> list[Floats]:
            parts = self._derivatives(own, values)
            return [self.fitter.solve(own, part, usable)[0] for part in parts]

        points = len(self.axis)
        if not self.derivative_penalty or points > _MATRIX_POINTS:
            return solved(values, usable)
        matrices = self.remembered(
            "derivatives", lambda: solved(np.eye(points), np.ones(points, bool))
        )
        # Less its level, a flat curve has derivatives of exactly 0.
        return [(values - values[:, :1]) @ matrix for matrix in matrices]

    def _derivatives(self, own: LeastSquares, values: Floats) -> tuple[Floats, ...]:
        """Slopes and curvatures on the smoother's axis, unless they are the fit's own."""
        if self.differences:
            slopes = self.domain.differentiate(values)
            return slopes, self.domain.differentiate(slopes)
        if self.derivative_penalty:
            first = Functions(
                self.basis, own.solve(values, self.derivative_penalty)[0]
            ).derivative()
            return first.at(self.axis), first.derivative().at(self.axis)
        return ()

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
    if "auto" not in (settings.fit, settings.n_basis, settings.penalty):
        return settings
    used = common_channels(sample)
    kept = sample if len(used) == sample.shape[1] else sample[:, used]
    domain = find_domain(axis, kept.reshape(-1, len(axis)), settings)
    channels = []
    for channel in used:
        with in_channel(channel):
            channels.append(
                _measured(domain, axis, sample[:, channel], settings.transform == "log")[1]
            )
    if settings.fit == "auto":
        pool = any(needs_pooling(*_cut(domain.axis, part, settings), settings) for part in channels)
        settings = settings.model_copy(update={"fit": "pooled" if pool else "separate"})
    if "auto" not in (settings.n_basis, settings.penalty):
        return settings
    chosen = choose_smoothness(domain, channels, settings)
    slopes = settings.derivative_penalty or chosen.derivative_penalty
    return settings.model_copy(update=chosen._replace(derivative_penalty=slopes)._asdict())


def common_channels(sample: Floats) -> list[int]:
    """The channels that vary along the axis, in at least half as many curves as the commonest."""
    if sample.shape[1] == 1:
        return [0]
    seen = ~np.isnan(sample)
    curves = np.where(seen.any(axis=0).sum(axis=1) > 1, seen.any(axis=2).sum(axis=0), 0)
    return [int(channel) for channel in np.flatnonzero(2 * curves >= curves.max())]


def fit_smoother(axis: Floats, sample: Floats, resolved: Smoothing) -> Smoother:
    """Learn the smoother of one channel from a sample of (curves, points)."""
    domain, logarithm = find_domain(axis, sample, resolved), resolved.transform == "log"
    sample = _measured(domain, axis, sample, logarithm)[1]
    smoother = Smoother(learn_fitter(domain, sample, resolved), resolved.fit == "pooled")
    if (
        resolved.baseline
        or resolved.registration
        or resolved.scatter
        or resolved.transform == "area"
    ):
        most = int(np.clip(_REFERENCE_CELLS // len(domain.axis), 100, 2000))
        curves = steady_subsample(sample, domain.reach(domain.axis, sample).usable, most)
        fit = smoother.apply(domain.axis, curves)
        values = smoother.fill(domain.axis, curves, fit.coefficients[:, 0], fit.problem == 0)
        values = steady_subsample(values, fit.problem == 0, most)
        smoother = replace(smoother, corrections=learn_corrections(domain, values, resolved))
    return replace(
        smoother,
        differences=resolved.derivatives == "differences",
        derivative_penalty=resolved.derivative_penalty,
        logarithm=logarithm,
    )


def _cut(axis: Floats, sample: Floats, settings: Smoothing) -> tuple[Domain, Floats]:
    domain = find_domain(axis, sample, settings)
    return domain, domain.cut(axis, sample)[1]


def _measured(
    domain: Domain, axis: Floats, values: Floats, logarithm: bool
) -> tuple[Floats, Floats]:
    axis, values = domain.cut(axis, values)
    if not logarithm:
        return axis, values
    if (faulty := values <= 0).any():
        row, point = np.unravel_index(faulty.argmax(), faulty.shape)
        raise RowError(
            f"is {values[row, point]:g} at {axis[point]:g}, but --transform log needs values above"
            " 0. Leave it out, keep that part of the axis out with --range, or add a constant to"
            " the data.",
            int(row),
        )
    return axis, np.log(values)

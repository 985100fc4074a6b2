"""The two ways to turn a curve's points into coefficients, and the curves that each can use."""

from dataclasses import dataclass, field, replace

import numpy as np

from fdacore.compute.arrays import Bools, Floats, Ints
from fdacore.smoothing.basis import Basis
from fdacore.smoothing.domain import Domain, Reach
from fdacore.smoothing.faults import UndeterminedFitError
from fdacore.smoothing.prior import Prior
from fdacore.smoothing.separate import LeastSquares
from fdacore.storage.state import State

LEAST_SPAN = 0.9
WIDEST_GAP = 0.25

PROBLEMS = (
    "",
    "no values in the model's range",
    f"spans under {LEAST_SPAN:.0%} of the model's range",
    f"has a gap of over {WIDEST_GAP:.0%} of the model's range",
    "too few points to fit",
    "holds an infinite value",
)
_EMPTY, _SHORT, _GAP, _TOO_FEW, _INFINITE = range(1, len(PROBLEMS))


def shortcomings(
    reach: Reach, penalized: bool, least_span: float = LEAST_SPAN, widest_gap: float = WIDEST_GAP
) -> Ints:
    """The problem of each curve that covers too little to be fitted alone, else 0."""
    # With no penalty nothing bridges a gap: the points determine the fit, or that is an error.
    gap = (reach.gap > widest_gap) & penalized
    short = reach.span < least_span - 1e-9
    return np.select([reach.count == 0, short, gap], [_EMPTY, _SHORT, _GAP]).astype(np.int8)


@dataclass(frozen=True)
class Fitter(State):
    domain: Domain
    basis: Basis
    penalty: float
    least_span: float = field(default=LEAST_SPAN, kw_only=True)
    widest_gap: float = field(default=WIDEST_GAP, kw_only=True)

    def fit(self, squares: LeastSquares, values: Floats, reach: Reach) -> tuple[Floats, Ints]:
        """The coefficients, zero for a curve that cannot be used, and each curve's problem."""
        coefficients, problem = self._fit(squares, values, reach)
        problem[reach.infinite] = _INFINITE
        coefficients[problem > 0] = 0.0
        return coefficients, problem

    def _fit(self, squares: LeastSquares, values: Floats, reach: Reach) -> tuple[Floats, Ints]:
        raise NotImplementedError

    def fit_any(self, squares: LeastSquares, values: Floats, reach: Reach) -> tuple[Floats, Ints]:
        """Like `fit`, but the sample supplies whatever a curve lacks, even all of it."""
        raise NotImplementedError

    def solve(self, squares: LeastSquares, values: Floats, wanted: Bools) -> tuple[Floats, Bools]:
        """Penalised least squares, and which of the wanted curves it fails on."""
        coefficients, failures = squares.solve(values, self.penalty)
        failed = wanted & (failures >= 0)
        if self.penalty == 0 and failed.any():
            row = int(failed.argmax())
            low, high = squares.bare_interval(values[row], failures[row], self.domain.axis[[0, -1]])
            raise UndeterminedFitError(
                f"no points between {low:g} and {high:g}, too few for {self.basis.size} basis "
                "functions with no penalty; leave --penalty at auto, or lower --n-basis",
                row,
            )
        return coefficients, failed


@dataclass(frozen=True)
class SeparateFitter(Fitter, tag="separate-fit"):
    """Fits each curve on its own points. A spline runs wild in a long gap, so those are bridged."""

    prior: Prior | None = None
    takes_any: bool = False
    """Bridge even the curves that lack much of the range."""
    free_spans: float = 1.5
    """How many knot spans from its points a spline is trusted."""

    def long_gaps(self, reach: Reach) -> Bools:
        lacking = np.maximum(1 - reach.span, reach.gap / 2)
        return lacking * self.domain.length > self._free_run

    @property
    def _free_run(self) -> float:
        return self.free_spans * self.domain.length / self.basis.size

    def fit_any(self, squares: LeastSquares, values: Floats, reach: Reach) -> tuple[Floats, Ints]:
        if self.prior is None:
            return self.fit(squares, values, reach)
        return _or_usual(self.prior, *replace(self, takes_any=True).fit(squares, values, reach))

    def _fit(self, squares: LeastSquares, values: Floats, reach: Reach) -> tuple[Floats, Ints]:
        problem = shortcomings(reach, self.penalty > 0, self.least_span, self.widest_gap)
        if self.takes_any:
            problem[problem != _EMPTY] = 0
        usable = (problem == 0) & ~reach.infinite
        gappy = usable & self.long_gaps(reach) & (self.prior is not None)
        coefficients, failed = self.solve(squares, values, usable & ~gappy)
        if self.prior is not None and gappy.any():
            axis, bridged = self.prior.bridge(
                self.domain, self.basis, squares.axis, values[gappy], self._free_run
            )
            coefficients[gappy], failures = LeastSquares(self.basis, axis).solve(
                bridged, self.penalty
            )
            failed[gappy] = failures >= 0
        problem[failed] = _TOO_FEW
        return coefficients, problem


@dataclass(frozen=True)
class PooledFitter(Fitter, tag="pooled-fit"):
    """Gives each curve its expected shape under the sample's law, given its points."""

    prior: Prior

    def fit_any(self, squares: LeastSquares, values: Floats, reach: Reach) -> tuple[Floats, Ints]:
        return _or_usual(self.prior, *self.fit(squares, values, reach))

    def _fit(self, squares: LeastSquares, values: Floats, reach: Reach) -> tuple[Floats, Ints]:
        if reach.infinite.any():
            values = np.where(reach.infinite[:, None], np.nan, values)
        coefficients = self.prior.expect(self.basis, squares.axis, values)
        # A curve that is seen to be flat throughout must not take on the sample's shape.
        whole = shortcomings(reach, True, self.least_span, self.widest_gap) == 0
        seen = np.flatnonzero(whole & (reach.count > 3))
        highs, lows = np.fmax.reduce(values[seen], axis=1), np.fmin.reduce(values[seen], axis=1)
        coefficients[seen[highs == lows]] = np.outer(highs[highs == lows], self.basis.constant)
        return coefficients, np.where(reach.count == 0, _EMPTY, 0).astype(np.int8)


def _or_usual(prior: Prior, coefficients: Floats, problem: Ints) -> tuple[Floats, Ints]:
    lacking = np.isin(problem, (_EMPTY, _TOO_FEW))
    coefficients[lacking], problem[lacking] = prior.usual_curve, 0
    return coefficients, problem

"""Corrections of whole curves: baseline removal, shift registration and scatter correction.

Each takes complete values on the domain's axis, and returns them corrected.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import map_coordinates, spline_filter1d

from fdacore.compute.arrays import Floats
from fdacore.settings.smoothing import Smoothing
from fdacore.smoothing.domain import GRID_POINTS, Domain, thin
from fdacore.smoothing.functions import ROUNDING, Functions
from fdacore.storage.state import State

_BASELINE_SPLINES = 7
_BASELINE_ROUNDS = 30
_FURTHEST_SHIFT = 0.25
_TEMPLATE_ROUNDS = 5


@dataclass(frozen=True)
class Correction(State):
    def apply(self, domain: Domain, values: Floats) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True)
class Baseline(Correction, tag="baseline"):
    """Fits a stiff spline again and again, each time clipping what stands above it."""

    def apply(self, domain: Domain, values: Floats) -> Floats:
        sizes = [min(_BASELINE_SPLINES, max(len(piece) // 10, 4)) for piece in domain.pieces]
        basis = Domain(domain.pieces).basis(sum(sizes))
        columns = thin(len(domain.axis), GRID_POINTS)
        design = basis.design(domain.axis[columns]).toarray()
        project = np.linalg.pinv(design).T
        clipped = values[:, columns]
        for _ in range(_BASELINE_ROUNDS):
            fitted = clipped @ project @ design.T
            # The margin keeps the baseline from sinking to the bottom of the noise.
            margin = abs(clipped - fitted).mean(axis=1, keepdims=True)
            np.minimum(clipped, fitted + margin, out=clipped)
        corrected = values - Functions(basis, clipped @ project).at(domain.axis)
        corrected[np.ptp(corrected, axis=1) <= ROUNDING * abs(values).max(axis=1)] = 0.0
        return corrected


@dataclass(frozen=True)
class Registration(Correction, tag="registration"):
    """Shifts each curve to where it correlates best with the template."""

    template: Floats

    @classmethod
    def learn(cls, domain: Domain, values: Floats) -> "Registration":
        """The template is the mean of the aligned curves, kept at their median timing."""
        registration = cls(values.mean(axis=0))
        for _ in range(_TEMPLATE_ROUNDS):
            shifts = registration.shifts(domain, values)
            registration = cls(_shift(domain, values, shifts - np.median(shifts)).mean(axis=0))
        return registration

    def shifts(self, domain: Domain, values: Floats) -> Floats:
        """How much later than the template each curve runs, in the axis's units."""
        columns = thin(len(domain.axis), 4 * GRID_POINTS)
        points = domain.axis[columns]
        steps = int(np.clip(len(points) // 2, 32, GRID_POINTS))
        step = _FURTHEST_SHIFT * (domain.period or domain.length) / steps
        tried = step * np.arange(-steps, steps + 1)
        moved = _interpolate(domain, self.template[None], points - tried[:, None])
        weights = np.convolve(np.diff(points), [0.5, 0.5]) / domain.length
        scores = _shapes(values[:, columns], weights) @ (_shapes(moved, weights) * weights).T
        # Among equal scores, as of a straight or flat curve, the smallest shift wins.
        scores -= 1e-9 * abs(tried / tried[-1])
        best = scores.argmax(axis=1).clip(1, 2 * steps - 1)
        before, at, after = np.take_along_axis(scores, best[:, None] + [-1, 0, 1], axis=1).T
        vertex = (after - before) / np.maximum(2 * (2 * at - before - after), 1e-9)
        return np.asarray(tried[best] + step * vertex.clip(-1, 1))

    def apply(self, domain: Domain, values: Floats) -> Floats:
        return _shift(domain, values, self.shifts(domain, values))


@dataclass(frozen=True)
class Scatter(Correction, tag="scatter"):
    """Regresses each curve on the reference, then takes out its offset and its gain."""

    reference: Floats

    def apply(self, domain: Domain, values: Floats) -> Floats:
        level = self.reference.mean()
        shape = self.reference - level
        direction = shape / (abs(shape).max() or 1.0)
        centered = values - values.mean(axis=1, keepdims=True)
        match = centered @ direction
        # A curve with nothing of the reference in it, such as a flat one, has no gain to take out.
        related = abs(match) > ROUNDING * len(shape) * abs(values).max(axis=1)
        factor = np.divide(shape @ direction, match, out=np.ones(len(values)), where=related)
        return np.asarray(centered * factor[:, None] + level)


def learn_corrections(
    domain: Domain, values: Floats, settings: Smoothing
) -> tuple[Correction, ...]:
    """Each correction learns from the sample as the ones before it leave it."""
    corrections: list[Correction] = []
    if settings.baseline:
        corrections.append(Baseline())
        values = corrections[-1].apply(domain, values)
    if settings.registration:
        corrections.append(Registration.learn(domain, values))
        values = corrections[-1].apply(domain, values)
    if settings.scatter:
        corrections.append(Scatter(values.mean(axis=0)))
    return tuple(corrections)


def _shapes(rows: Floats, weights: Floats) -> Floats:
    """Each row at mean 0 and norm 1; a flat row at 0."""
    rows = rows / np.maximum(abs(rows).max(axis=1, keepdims=True), np.finfo(float).tiny)
    rows -= (rows @ weights)[:, None]
    norms = np.sqrt(rows**2 @ weights)
    return np.asarray(rows / np.where(norms > ROUNDING, norms, np.inf)[:, None])


def _shift(domain: Domain, values: Floats, shifts: Floats) -> Floats:
    return _interpolate(domain, values, domain.axis + shifts[:, None])


def _interpolate(domain: Domain, values: Floats, points: Floats) -> Floats:
    """Each row, or the only row, at its own points. Cycles wrap round; others hold their ends."""
    axis = domain.axis
    if domain.period is None:
        mode, padded_mode = "mirror", "reflect"
    else:
        mode, padded_mode = "grid-wrap", "wrap"
        if domain.period <= domain.length:  # The last point repeats the first.
            axis, values = axis[:-1], values[:, :-1]
        points = axis[0] + (points - axis[0]) % domain.period
        axis = np.append(axis, axis[0] + domain.period)
    # The rows' cubic splines are laid end to end, so that one call evaluates them all.
    rows = np.pad(spline_filter1d(values, mode=mode), ((0, 0), (3, 3)), padded_mode)  # type: ignore[call-overload]
    places = np.interp(points, axis, np.arange(len(axis))) + 3
    places += rows.shape[1] * np.arange(len(rows))[:, None]
    return np.asarray(map_coordinates(rows.ravel(), places[None], prefilter=False))

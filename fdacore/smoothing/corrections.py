"""Corrections of whole curves: baseline removal, shift registration, scatter correction, area.

Each takes complete values on the domain's axis, and returns them corrected.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import map_coordinates, spline_filter1d

from fdacore.compute.arrays import Floats
from fdacore.settings.smoothing import Smoothing
from fdacore.smoothing.domain import Domain, thin, trapezoid_weights
from fdacore.smoothing.faults import RowError
from fdacore.smoothing.functions import ROUNDING, Functions
from fdacore.storage.state import State

_TEMPLATE_ROUNDS = 5
# An area under this share of the area of the curve's absolute value is 0 but for chance.
_LEAST_AREA = 0.01


@dataclass(frozen=True)
class Correction(State):
    def apply(self, domain: Domain, values: Floats) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True)
class Baseline(Correction, tag="baseline"):
    """Fits a stiff spline again and again, each time clipping what stands above it."""

    most_splines: int = 7
    rounds: int = 30

    def apply(self, domain: Domain, values: Floats) -> Floats:
        sizes = [min(self.most_splines, max(len(piece) // 10, 4)) for piece in domain.pieces]
        basis = replace(domain, period=None).basis(sum(sizes))
        columns = thin(len(domain.axis), domain.grid_points)
        design = basis.design(domain.axis[columns]).toarray()
        project = np.linalg.pinv(design).T
        clipped = values[:, columns]
        for _ in range(self.rounds):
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
    holds_ends: bool = False
    """An end that a shift leaves bare keeps the last value; otherwise it follows the template."""
    furthest: float = 0.25
    """The largest shift, as a share of the range."""

    @classmethod
    def learn(cls, domain: Domain, values: Floats) -> "Registration":
        """The template is the mean of the aligned curves, kept at their median timing."""
        registration = cls(values.mean(axis=0))
        for _ in range(_TEMPLATE_ROUNDS):
            shifts = registration.shifts(domain, values)
            aligned = registration.move(domain, values, shifts - np.median(shifts))
            registration = replace(registration, template=aligned.mean(axis=0))
        return registration

    def shifts(self, domain: Domain, values: Floats) -> Floats:
        """How much later than the template each curve runs, in the axis's units."""
        columns = thin(len(domain.axis), 4 * domain.grid_points)
        points = domain.axis[columns]
        steps = int(np.clip(len(points) // 2, 32, domain.grid_points))
        step = self.furthest * (domain.period or domain.length) / steps
        tried = step * np.arange(-steps, steps + 1)
        moved = _interpolate(domain, self.template[None], points - tried[:, None])
        weights = trapezoid_weights(points) / domain.length
        scores = _shapes(values[:, columns], weights) @ (_shapes(moved, weights) * weights).T
        # Among equal scores, as of a straight or flat curve, the smallest shift wins.
        scores -= 1e-9 * abs(tried / tried[-1])
        best = scores.argmax(axis=1).clip(1, 2 * steps - 1)
        before, at, after = np.take_along_axis(scores, best[:, None] + [-1, 0, 1], axis=1).T
        vertex = (after - before) / np.maximum(2 * (2 * at - before - after), 1e-9)
        return np.asarray(tried[best] + step * vertex.clip(-1, 1))

    def apply(self, domain: Domain, values: Floats) -> Floats:
        return self.move(domain, values, self.shifts(domain, values))

    def move(self, domain: Domain, values: Floats, shifts: Floats) -> Floats:
        axis, shifts = domain.axis, shifts[:, None]
        moved = _interpolate(domain, values, axis + shifts)
        if self.holds_ends or domain.period is not None:
            return moved
        # A flat end would set the curves that moved one way apart from all others.
        last_measured = np.clip(axis, axis[0] - shifts, axis[-1] - shifts)
        rise = self.template - np.interp(last_measured, axis, self.template)
        gains = np.ptp(values, axis=1, keepdims=True) / (np.ptp(self.template) or np.inf)
        return np.asarray(moved + gains * rise)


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


@dataclass(frozen=True)
class UnitArea(Correction, tag="unit-area"):
    """Divides each curve by its integral. A curve that is 0 throughout stays so."""

    def apply(self, domain: Domain, values: Floats) -> Floats:
        widths = trapezoid_weights(*domain.pieces)
        areas, extents = values @ widths, abs(values) @ widths
        if (faulty := areas < _LEAST_AREA * extents).any():
            row = int(faulty.argmax())
            raise RowError(
                f"has an area of {areas[row]:.3g}, but --transform area needs curves that lie"
                " above 0. Leave it out, or compare shapes with --view standardized.",
                row,
            )
        return np.asarray(values / np.where(extents > 0, areas, 1.0)[:, None])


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
    if settings.transform == "area":
        corrections.append(UnitArea())
    return tuple(corrections)


def _shapes(rows: Floats, weights: Floats) -> Floats:
    """Each row at mean 0 and norm 1; a flat row at 0."""
    rows = rows / np.maximum(abs(rows).max(axis=1, keepdims=True), np.finfo(float).tiny)
    rows -= (rows @ weights)[:, None]
    norms = np.sqrt(rows**2 @ weights)
    return np.asarray(rows / np.where(norms > ROUNDING, norms, np.inf)[:, None])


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

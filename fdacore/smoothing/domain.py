"""The part of the axis that a model covers, and what follows from it: basis, grid and coverage."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from fdacore.compute.arrays import Bools, Floats, Ints
from fdacore.errors import InputError
from fdacore.settings.smoothing import Smoothing
from fdacore.smoothing.basis import Basis, BSplines, Fourier, Piecewise, on_scale
from fdacore.smoothing.kernels import extents
from fdacore.storage.state import State

# Points this near, as a share of the domain, are the same point written with other rounding.
_SAME_POINT = 1e-6
# The steps' mean square over their squared mean is 1 on an even axis, and 2 for random points.
_UNEVEN, _EVEN = 2, 1.5


@dataclass(frozen=True)
class Reach:
    """How much of a domain each curve covers."""

    count: Ints
    span: Floats
    """From its first point to its last, as a share of the domain."""
    gap: Floats
    """Its widest gap less the domain's own widest step, as a share of the domain."""
    infinite: Bools

    @property
    def usable(self) -> Bools:
        return (self.count > 0) & ~self.infinite


@dataclass(frozen=True)
class Domain(State, tag="domain"):
    pieces: tuple[Floats, ...]
    """The training points of each kept range."""
    period: float | None = None
    """Set if the curves are periodic."""
    columns: Ints | None = None
    """If bare ends were trimmed: for each point of the untrimmed ranges, the nearest kept one."""
    grid_points: int = 512
    """Curves are evaluated on at most this many points."""
    log_offset: float | None = None
    """If set, lengths, splines and derivatives are of log(point + offset)."""

    def scaled(self, points: Floats) -> Floats:
        return on_scale(points, self.log_offset)

    @cached_property
    def axis(self) -> Floats:
        return np.concatenate(self.pieces)

    @cached_property
    def length(self) -> float:
        return float(sum(np.ptp(self.scaled(piece)) for piece in self.pieces))

    @property
    def least_size(self) -> int:
        return 4 * len(self.pieces)

    def basis(self, size: int) -> Basis:
        """A basis of `size` functions; a Fourier basis rounds that up to an odd number."""
        return self.remembered(size, lambda: self._basis(size))

    def _basis(self, size: int) -> Basis:
        if self.period is not None:
            return Fourier(float(self.axis[0]), self.period, size // 2)
        if size < self.least_size:
            raise InputError(
                f"each --range needs 4 functions: give --n-basis {self.least_size} or more"
            )
        sizes = 4 + self._share_out(size - self.least_size)
        splines = partial(BSplines.on_grid, log_offset=self.log_offset)
        parts = tuple(map(splines, self.pieces, sizes.tolist()))
        return Piecewise(parts) if len(parts) > 1 else parts[0]

    @cached_property
    def grid(self) -> Floats:
        return np.concatenate(self._grids)

    @cached_property
    def weights(self) -> Floats:
        return trapezoid_weights(*map(self.scaled, self._grids)) / self.length

    def holds(self, axis: Floats) -> Bools:
        inside = np.zeros(len(axis), bool)
        for start, stop in self._bounds(axis):
            inside[start:stop] = True
        return inside

    def cut(self, axis: Floats, values: Floats) -> tuple[Floats, Floats]:
        """The points of `axis` that lie in the domain, and their columns of `values`."""
        inside = np.flatnonzero(self.holds(axis))
        if len(inside) < len(axis):
            axis, values = axis[inside], values.take(inside, axis=-1)
        # One type of array, so that each kernel is compiled once.
        return np.array(axis, float), np.require(values, float, ["C", "W"])

    def place(self, axis: Floats, values: Floats) -> Floats:
        """Cut values on the domain's own axis, with NaN at the points that `axis` lacks."""
        if np.array_equal(axis, self.axis):
            return values
        axis, own, slack = self.scaled(axis), self.scaled(self.axis), _SAME_POINT * self.length
        nearest = np.searchsorted(axis, own - slack).clip(max=len(axis) - 1)
        return np.where(abs(axis[nearest] - own) <= slack, values[:, nearest], np.nan)

    def untrim(self, values: Floats) -> Floats:
        """The values with trimmed ends held, so that all channels have the same columns."""
        return values if self.columns is None else values[:, self.columns]

    def reach(self, axis: Floats, values: Floats) -> Reach:
        counts, spans, gaps, infinite = extents(self.scaled(axis), self._bounds(axis), values)
        step = max(np.diff(self.scaled(piece)).max() for piece in self.pieces)
        spans, gaps = np.minimum(spans / self.length, 1), np.maximum(gaps - step, 0) / self.length
        return Reach(counts, spans, gaps, infinite)

    def differentiate(self, values: Floats) -> Floats:
        """Finite differences of values on the domain's axis, within each piece."""
        parts = np.split(
            values, np.cumsum([len(piece) for piece in self.pieces[:-1]], dtype=int), 1
        )
        # Taken about the first value, so that a constant gives exactly 0 on an uneven axis too.
        slopes = [
            np.gradient(part - part[:, :1], piece, axis=1, edge_order=2 if len(piece) > 2 else 1)
            for part, piece in zip(parts, map(self.scaled, self.pieces), strict=True)
        ]
        return np.hstack(slopes)

    def _bounds(self, axis: Floats) -> Ints:
        """The run of `axis` in each piece. A point just outside stands in for an end it lacks."""
        ends = self.scaled(np.array([(piece[0], piece[-1]) for piece in self.pieces]))
        axis = self.scaled(axis)
        ends += np.where(np.isin(ends, axis), 0, _SAME_POINT * self.length) * [-1, 1]
        starts, stops = axis.searchsorted(ends[:, 0]), axis.searchsorted(ends[:, 1], "right")
        return np.column_stack([starts, stops])

    def _share_out(self, total: int) -> Ints:
        """`total` split among the pieces in proportion to their points."""
        points = np.cumsum([0, *map(len, self.pieces)])
        return np.asarray(np.diff(total * points // points[-1]))

    @cached_property
    def _grids(self) -> list[Floats]:
        sizes = np.maximum(self._share_out(self.grid_points), 2).tolist()
        return list(map(self._grid, self.pieces, sizes))

    def _grid(self, points: Floats, most: int) -> Floats:
        """The points, thinned to `most`; or an even grid if they leave long stretches bare."""
        points = points[thin(len(points), most)]
        steps = np.diff(self.scaled(points))
        if steps.max() > 8.5 * steps.mean() or len(points) < 5:
            return self.spaced(points, min(most, max(len(points), 64)))
        return points

    def spaced(self, points: Floats, count: int) -> Floats:
        """From the first of the points to the last, evenly on the axis's scale."""
        if (offset := self.log_offset) is None:
            return np.linspace(points[0], points[-1], count)
        return np.geomspace(points[0] + offset, points[-1] + offset, count) - offset


def find_domain(axis: Floats, sample: Floats, settings: Smoothing) -> Domain:
    """The ranges asked for, each trimmed to the points at which some curve has a value."""
    observed: Bools = ~np.isnan(sample[0])
    if not observed.all():
        observed = ~np.isnan(np.fmax.reduce(sample, axis=0))
    if not observed.any():
        raise InputError(
            "no curve has a value, or none in one of the channels. Check the input with"
            " `fdacore inspect`, and pick channels with --channel."
        )
    pieces, columns = [], []
    for low, high in settings.intervals or [(-np.inf, np.inf)]:
        inside = np.flatnonzero((axis >= low) & (axis <= high))
        found = inside[observed[inside]]
        if len(found) < 2 and settings.range:
            raise InputError(
                f"--range {low:g}:{high:g} holds fewer than 2 points with values; "
                f"the axis runs from {axis[0]:g} to {axis[-1]:g}"
            )
        if len(found) < 2:
            raise InputError("a curve needs 2 points or more, but all values lie at one point")
        columns.append(inside.clip(found[0], found[-1]))
        pieces.append(axis[found[0] : found[-1] + 1].astype(float))
    kept, nearest = np.unique(np.concatenate(columns), return_inverse=True)
    domain = Domain(tuple(pieces), columns=nearest if len(kept) < len(nearest) else None)
    if settings.basis == "fourier":
        return replace(domain, period=_period(*domain.cut(axis, sample)))
    if settings.linear_axis or settings.registration:
        return domain
    return replace(domain, log_offset=_log_offset(domain.axis))


def _log_offset(axis: Floats) -> float | None:
    """Set if the points are even only on a log scale, as doses are, with or without one at 0.

    A spline of the plain axis would swing far out in the long steps, and those outweigh the rest.
    """
    if axis[0] < 0:
        return None
    offset = 0.0 if axis[0] else float(axis[1])
    plain, logged = (np.diff(on_scale(axis, scale)) for scale in (None, offset))
    is_uneven = np.mean((plain / plain.mean()) ** 2) > _UNEVEN
    return offset if is_uneven and np.mean((logged / logged.mean()) ** 2) < _EVEN else None


def _period(axis: Floats, sample: Floats) -> float:
    """Hours 0 to 23 and hours 0 to 24 both cover a day: in the second, the two ends agree."""
    seams = abs(sample[:, 0] - sample[:, -1])
    steps = (abs(sample[:, 0] - sample[:, 1]) + abs(sample[:, -1] - sample[:, -2])) / 2
    closed = np.sum(seams < steps / 2) > np.sum(seams > steps / 2)
    return float(axis[-1] - axis[0] + (0 if closed else np.median(np.diff(axis))))


def trapezoid_weights(*pieces: Floats) -> Floats:
    """The length that each point stands for, with nothing between the pieces."""
    return np.concatenate([np.convolve(np.diff(points), [0.5, 0.5]) for points in pieces])


def thin(length: int, most: int) -> Ints:
    """At most `most` evenly spread positions out of `length`, the first and last among them."""
    return np.linspace(0, length - 1, min(length, most)).round().astype(np.intp)

"""One axis and one set of channels for several inputs, and each input's values moved onto them."""

from collections import Counter
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fdacore.compute.arrays import Floats, Ints
from fdacore.errors import InputError, counted, listed
from fdacore.reading import limits, names, units
from fdacore.reading.columns import count_pairs
from fdacore.reading.combine.readings import averaged, gather, in_memory
from fdacore.reading.labels import as_numbers
from fdacore.reading.parts import Array, Axis, Block, Channel, Input, Part, Readings
from fdacore.reading.summary import Log

_MIN_SHARE = 0.9
_MIN_DENSE_POINTS = 20
_MAX_SPARSE_SHARE = 0.1


@dataclass(frozen=True)
class InputAxis:
    """What is known of an input before its values are read."""

    source: str
    """What an error calls the input."""
    axis: Axis
    ragged: bool = False
    """Whether the axis is a union of times, and not an instrument's grid."""
    n_curves: int = 1
    n_readings: int | None = None
    """How many of its cells of curves x places are filled, if not all."""

    @classmethod
    def of(cls, source: str, part: Part) -> "InputAxis":
        if isinstance(curves := part.curves, Readings):
            ragged = curves.ids is not None or curves.n_series > 1
            return cls(source, part.axis, ragged, curves.n_series, len(curves.series))
        n_curves = sum(len(block.values) for block in curves) if isinstance(curves, list) else 1
        return cls(source, part.axis, bool(part.span), n_curves)


class SharedAxis:
    """The ascending `axis` on which inputs meet. It raises InputError if they cannot."""

    def __init__(self, inputs: list[InputAxis], log: Log, lengths: str = "auto") -> None:
        self._log, axis = log, _agreed_kind(inputs)
        # Files of one instrument share an array, so each array is sorted once.
        unique = {id(one.axis.values): one.axis.values for one in inputs}
        unique = {key: np.unique(values) for key, values in unique.items()}
        grids = [unique[id(one.axis.values)] for one in inputs]
        is_same = all(np.array_equal(grid, grids[0]) for grid in unique.values())
        self._interpolate = (
            not (
                is_same
                or lengths == "keep"
                or axis.is_calendar
                or any(one.ragged for one in inputs)
            )
            and np.mean([_is_dense(grid) for grid in grids]) > 0.5
            and not _end_apart(axis, grids)
        )
        if self._interpolate:
            points = _common_range(inputs, grids, log)
        elif is_same:
            points = _bounded(grids[0], inputs, log)
        else:
            log.note("The inputs have different times, so the curves lie on the union of them.")
            points = _bounded(np.unique(np.concatenate(list(unique.values()))), inputs, log)
        self.axis = replace(axis, values=points, local=None)

    def logging_to(self, log: Log) -> Self:
        other = copy(self)
        other._log = log
        return other

    def blocks(self, part: Part, size: int) -> Iterator[tuple[Block, bool]]:
        """A part's curves on this axis, at most `size` at a time, and whether it has just one."""
        own, points = part.axis.values, self.axis.values
        if isinstance(part.curves, Readings) and not self._interpolate:
            point = _nearest(own, points)
            if not np.array_equal(points[point], own):
                _refuse_collapse(part.curves, point)
            blocks, own = gather(part.curves, point, len(points), self._log), points
        else:
            part = in_memory(part, self._log) if isinstance(part.curves, Readings) else part
            blocks, own = iter(part.blocks), part.axis.values
        for count, whole in enumerate(blocks):
            for first in range(0, len(whole.values), size):
                block = whole.take(slice(first, first + size))
                is_lone = len(whole.values) == 1 and not count
                yield replace(block, values=self.place(block.values, own)), is_lone

    def place(self, values: Floats, own: Array) -> Floats:
        """Values shaped (curve, channel, point), moved from their own places to the shared ones."""
        shared, log = self.axis.values, self._log
        if np.array_equal(own, shared):
            return values
        own = own if self._interpolate else _nearest(own, shared)
        order = np.argsort(own, kind="stable")
        own, values = own[order], values[..., order]
        starts = np.flatnonzero(np.concatenate([[True], own[1:] != own[:-1]]))
        if len(starts) < len(own):
            counts = np.add.reduceat(~np.isnan(values), starts, axis=-1, dtype=int)
            totals = np.add.reduceat(np.nan_to_num(values), starts, axis=-1)
            own, values = own[starts], averaged(totals, counts, log)
        if not self._interpolate:
            placed = np.full((*values.shape[:2], len(shared)), np.nan)
            placed[..., own] = values
            return placed
        outside = (own < shared[0]) | (own > shared[-1])
        log.drop((~np.isnan(values[..., outside])).sum(), "value", "outside the common range")
        position = np.interp(shared, own, np.arange(len(own)))
        below, above = (values[..., side(position).astype(int)] for side in (np.floor, np.ceil))
        return np.asarray(below + (above - below) * (position % 1))


def _nearest(own: Array, shared: Array) -> Ints:
    above = np.minimum(np.searchsorted(shared, own), len(shared) - 1)
    below = np.maximum(above - 1, 0)
    return np.where(own - shared[below] < shared[above] - own, below, above)


def _refuse_collapse(readings: Readings, point: Ints) -> None:
    """A bounded grid does not suit curves that are short against the spread of their times."""
    before = count_pairs(readings.series, readings.times)
    if 2 * count_pairs(readings.series, point[readings.times]) < before:
        raise InputError(
            "its curves lie at too many different times to share an axis. Count time from each "
            "curve's start, or give --lengths stretch or --cut."
        )


def _end_apart(axis: Axis, grids: list[Array]) -> bool:
    """Whether runs start together but last differently long, as rides or experiments do."""
    lows, highs = np.array([(grid[0], grid[-1]) for grid in grids]).T
    is_timed = axis.name == "time" or (axis.name == "x" and set(lows) <= {0, 1})
    slack = (1 - _MIN_SHARE) * np.median(highs - lows)
    return bool(is_timed and np.ptp(lows) <= slack < np.ptp(highs))


def _bounded(points: Array, inputs: list[InputAxis], log: Log) -> Array:
    """The places themselves, or a grid for them if there are many, and each curve has few."""
    n_curves = sum(one.n_curves for one in inputs)
    n_readings = sum(one.n_readings or one.n_curves * len(one.axis.values) for one in inputs)
    n_points, n_cells = max(limits.GRID_POINTS, 2 * n_readings // n_curves), n_curves * len(points)
    is_sparse = n_readings < _MAX_SPARSE_SHARE * n_cells and points.dtype.kind != "O"
    if is_sparse and n_cells > limits.MAX_EXACT_CELLS and len(points) > n_points:
        # Even steps bound how far a time moves; quantiles keep detail where times crowd.
        numbers, shares = as_numbers(points), np.linspace(0, 1, n_points // 2)
        wanted = np.append(np.quantile(numbers, shares), numbers[0] + shares * np.ptp(numbers))
        grid = points[np.unique(_nearest(wanted, numbers))]
        most = np.abs(grid[_nearest(points, grid)] - points).max()
        moved = (
            f"{most / np.timedelta64(1, 'h'):.2g} h" if points.dtype.kind == "M" else f"{most:.2g}"
        )
        log.note(
            f"The curves have {len(points):,} distinct times, so each is moved to the nearest of "
            f"{len(grid):,}, by at most {moved}."
        )
        points = grid
    if len(inputs) > 1 or inputs[0].ragged:
        limits.check_grid(
            n_curves * any(o.ragged or len(o.axis.values) < len(points) for o in inputs),
            len(points),
        )
    return points


def _agreed_kind(inputs: list[InputAxis]) -> Axis:
    """The best described of the axes, if none contradicts it."""

    def kind(axis: Axis) -> str:
        return getattr(axis.values[0], "calendar", "dates") if axis.is_calendar else "numbers"

    lead = max(inputs, key=lambda one: (one.axis.name != "x", bool(one.axis.units)))
    axis = lead.axis
    for one in inputs:
        other = one.axis
        if (
            kind(other) != kind(axis)
            or other.name not in ("x", axis.name)
            or other.units not in ("", axis.units)
        ):
            raise InputError(
                f"{one.source} has an axis of {other.name} ({other.units or kind(other)}), but "
                f"{lead.source} has {axis.name} ({axis.units or kind(axis)}). Read them apart."
            )
    return axis


def _is_dense(grid: Floats) -> bool:
    """Whether an axis is an instrument's grid: many points, each step much like the last."""
    steps = np.diff(grid)
    return len(grid) >= _MIN_DENSE_POINTS and np.median(np.abs(np.diff(np.log(steps)))) < 0.3


def _common_range(inputs: list[InputAxis], grids: list[Array], log: Log) -> Floats:
    lows, highs = np.array([(grid[0], grid[-1]) for grid in grids]).T
    low, high = lows.max(), highs.min()
    # With two files, the usual range is the wider one.
    usual_low, usual_high = (
        np.quantile(lows, 0.5, method="lower"),
        np.quantile(highs, 0.5, method="higher"),
    )
    slack = (1 - _MIN_SHARE) * (usual_high - usual_low)
    if (low - usual_low) + (usual_high - high) > slack:
        lost = np.maximum(lows - usual_low, 0) + np.maximum(usual_high - highs, 0)
        short = [
            f"{inputs[i].source} ({lows[i]:g} to {highs[i]:g})"
            for i in np.flatnonzero(lost > slack / 2)
        ]
        raise InputError(
            f"The inputs share less than {_MIN_SHARE:.0%} of their usual range, {usual_low:g} to "
            f"{usual_high:g}. Give --lengths keep or --lengths stretch, remove the short ones, "
            f"or read them apart: {listed(short)}."
        )
    commonest = Counter(grid.tobytes() for grid in grids)
    grid: Floats = np.frombuffer(max(commonest, key=lambda key: (commonest[key], len(key), key)))
    shared: Floats = grid[(grid >= low) & (grid <= high)]
    if not len(shared):
        raise InputError("The inputs' axes have no stretch in common. Read them apart.")
    n_moved = sum(not np.isin(shared, grid).all() for grid in grids)
    log.note(
        f"The inputs' axes differ, so they meet on their common range, {low:g} to {high:g}"
        + (f"; {counted(n_moved, 'input')} interpolated linearly." if n_moved else ".")
    )
    return shared


def named_axis(axis: Axis, caption: str | None) -> Axis:
    """The axis with the name and units that --axis gives, where the files give none."""
    if not caption or axis.is_calendar or axis.units == "%":
        return axis
    name, unit = names.axis_meaning(caption)
    if axis.name not in ("x", name) or (unit and axis.units not in ("", unit)):
        raise InputError(
            f"--axis says {caption!r}, but the files' axis is {axis.name}"
            f" ({axis.units or 'no units'}). It converts nothing: leave it out."
        )
    return replace(axis, name=name, units=unit or axis.units, long_name=caption)


def shared_channels(inputs: list[Input], log: Log) -> tuple[Channel, ...]:
    """Every channel that any input has, if the inputs agree on what each one measures."""
    is_single = all(len(one.part.channels) == 1 for one in inputs)
    found: dict[str, tuple[Channel, Input, str]] = {}
    for one in {one.part.channels: one for one in inputs}.values():
        own = {"" if is_single else channel.name: channel for channel in one.part.channels}
        if found and found.keys().isdisjoint(own):
            raise InputError(
                f"{one.path} has the channels {listed(list(own)) or '(one)'}, but other inputs "
                f"have {listed(list(found)) or '(one)'}. Read them apart."
            )
        for name, channel in own.items():
            measure = units.measure(channel.long_name, channel.units)
            _, other, known = found.setdefault(name, (channel, one, measure))
            if units.differ(measure, known):
                raise InputError(
                    f"{one.path} gives {name or 'its signal'} in {measure}, but {other.path} in "
                    f"{known}. Convert one of them, or read them apart."
                )
            if measure and not known:
                found[name] = channel, one, measure
    for name in () if is_single else found:
        if n_without := sum(name not in (c.name for c in one.part.channels) for one in inputs):
            log.note(f"The channel {name} is missing from {counted(n_without, 'input')}.")
    return tuple(channel for channel, _, _ in found.values())

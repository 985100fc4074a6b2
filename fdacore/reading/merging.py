"""One axis for several inputs, and each input's values moved onto it."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from fdacore.compute.arrays import Floats
from fdacore.errors import InputError, counted, listed
from fdacore.reading.limits import check_grid
from fdacore.reading.log import Log
from fdacore.reading.parts import Array, Axis
from fdacore.reading.readings import averaged

_MIN_SHARE = 0.9
_MIN_DENSE_POINTS = 20


@dataclass(frozen=True)
class InputAxis:
    """What is known of an input before its values are read."""

    source: str
    """What an error calls the input."""
    axis: Axis
    ragged: bool = False
    """Whether the axis is a union of times, and not an instrument's grid."""
    n_curves: int = 1


class SharedAxis:
    """The ascending `axis` on which inputs meet. It raises InputError if they cannot."""

    def __init__(self, inputs: list[InputAxis], log: Log) -> None:
        self._log = log
        self.axis, self._interpolate = _shared_axis(inputs, log)

    def place(self, values: Floats, own: Array) -> Floats:
        """Values shaped (curve, channel, point), moved from their own places to the shared ones."""
        return _onto(values, own, self.axis.values, self._interpolate, self._log)


def _shared_axis(inputs: list[InputAxis], log: Log) -> tuple[Axis, bool]:
    """The ascending axis of the whole sample, and whether inputs are interpolated onto it."""
    axis = _agreed_kind(inputs)
    # Files of one instrument share an array, so each array is sorted once.
    unique = {id(one.axis.values): one.axis.values for one in inputs}
    unique = {key: np.unique(values) for key, values in unique.items()}
    grids = [unique[id(one.axis.values)] for one in inputs]
    if all(np.array_equal(grid, grids[0]) for grid in unique.values()):
        return replace(axis, values=grids[0]), False
    is_dense = np.mean([_is_dense(grid) for grid in grids]) > 0.5 if not axis.is_calendar else False
    if is_dense and not any(one.ragged for one in inputs):
        return replace(axis, values=_common_range(inputs, grids, log)), True
    union = np.unique(np.concatenate(list(unique.values())))
    check_grid(sum(one.n_curves for one in inputs), len(union))
    log.note("The inputs have different times, so the curves lie on the union of them.")
    return replace(axis, values=union), False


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
            f"{usual_high:g}. Remove the short ones, or read them apart: {listed(short)}."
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


def _onto(values: Floats, own: Array, shared: Array, interpolate: bool, log: Log) -> Floats:
    """Values shaped (curve, channel, point), moved from their own axis to the shared one."""
    if np.array_equal(own, shared):
        return values
    order = np.argsort(own, kind="stable")
    own, values = own[order], values[..., order]
    is_first = np.concatenate([[True], own[1:] != own[:-1]])
    if not is_first.all():
        own, values = own[is_first], _mean_of_repeats(values, np.flatnonzero(is_first), log)
    if not interpolate:
        placed = np.full((*values.shape[:2], len(shared)), np.nan)
        placed[..., np.searchsorted(shared, own)] = values
        return placed
    outside = (own < shared[0]) | (own > shared[-1])
    log.drop((~np.isnan(values[..., outside])).sum(), "value", "outside the common range")
    position = np.interp(shared, own, np.arange(len(own)))
    below, above = (values[..., side(position).astype(int)] for side in (np.floor, np.ceil))
    return np.asarray(below + (above - below) * (position % 1))


def _mean_of_repeats(values: Floats, starts: Array, log: Log) -> Floats:
    counts = np.add.reduceat(~np.isnan(values), starts, axis=-1, dtype=int)
    return averaged(np.add.reduceat(np.nan_to_num(values), starts, axis=-1), counts, log)

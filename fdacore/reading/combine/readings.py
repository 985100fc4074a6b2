"""Single readings gathered into curves; curves stretched to one length, or averaged."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.threads import spans
from fdacore.errors import InputError
from fdacore.reading.curves import stretch, stretched_axis
from fdacore.reading.labels import as_numbers
from fdacore.reading.limits import check_grid, curves_per_chunk
from fdacore.reading.parts import Array, Block, Part, Readings, as_written, join_blocks
from fdacore.reading.summary import Log


def as_readings(part: Part) -> Readings:
    if isinstance(part.curves, Readings):
        return part.curves
    block = join_blocks(list(part.curves))
    n_series, _, n_times = block.values.shape
    counted = np.arange(1, n_series + 1).astype(str) if n_series > 1 else None
    return Readings(
        np.repeat(np.arange(n_series, dtype=np.int32), n_times),
        np.tile(np.arange(n_times, dtype=np.int32), n_series),
        [channel.ravel() for channel in block.values.transpose(1, 0, 2)],
        counted if block.ids is None else block.ids,
        block.columns,
    )


def settled(part: Part, scored: Collection[str | None], log: Log) -> Part:
    """The part with its final curves' columns, and without stray rows."""
    if not isinstance(readings := part.curves, Readings):
        return part
    facts = {}
    for column in readings.beside:
        if (fact := column.per_series(readings.series)) is not None:
            facts[column.name] = fact
        elif column.name in scored:
            raise InputError(
                f"column {column.name!r} changes within a curve, so it cannot score one."
            )
        else:
            log.leave_unused(column.name)
    readings = replace(readings, columns=facts | readings.columns, beside=())
    # A meter's error rows have no value, at times that few series have.
    is_empty = np.logical_and.reduce([np.isnan(values) for values in readings.values])
    if not is_empty.any():
        return replace(part, curves=readings)
    point = pd.factorize(part.axis.values)[0]
    n_rows = np.bincount(point[readings.times], minlength=point.max() + 1)
    n_empty = np.bincount(point[readings.times[is_empty]], minlength=len(n_rows))
    is_used = ((n_empty < n_rows) | (2 * n_rows >= np.median(n_rows)))[point]
    rows = is_used[readings.times]
    log.drop((~rows).sum(), "row", "with no value, at a time that the other curves lack")
    readings = replace(readings.take(rows), times=(np.cumsum(is_used) - 1)[readings.times[rows]])
    return replace(part, curves=readings, axis=part.axis.take(is_used))


def in_batches(readings: Readings, size: int) -> Iterator[tuple[slice, slice | Array]]:
    """Consecutive series, and the rows of their readings."""
    series, n_series = readings.series, readings.n_series
    order = None if (series[1:] >= series[:-1]).all() else np.argsort(series, kind="stable")
    for curves in spans(n_series, size):
        ends = np.array([curves.start, curves.stop], series.dtype)
        span = slice(*np.searchsorted(series, ends, sorter=order))
        yield curves, span if order is None else order[span]


def block_of(readings: Readings, curves: slice, values: Floats) -> Block:
    columns = {name: own[curves] for name, own in readings.columns.items()}
    return Block(values, None if readings.ids is None else readings.ids[curves], columns)


def gather(readings: Readings, point: Ints, n_points: int, log: Log) -> Iterator[Block]:
    """Curves of `n_points`, given the `point` of each place on the readings' own axis."""
    most, whole = curves_per_chunk(n_points * len(readings.values)), slice(0, readings.n_series)
    # A few batches' worth is gathered at once, which spares sorting the rows.
    batches = in_batches(readings, most) if whole.stop > 2 * most else [(whole, slice(None))]
    for curves, rows in batches:
        cell = point.astype(np.int64).take(readings.times[rows])
        cell += (readings.series[rows] - curves.start) * n_points
        size, means = (curves.stop - curves.start) * n_points, []
        for values in (channel[rows] for channel in readings.values):
            known = ~missing if (missing := np.isnan(values)).any() else slice(None)
            totals = np.bincount(cell[known], values[known], minlength=size)
            means.append(averaged(totals, np.bincount(cell[known], minlength=size), log))
        yield block_of(readings, curves, np.stack([m.reshape(-1, n_points) for m in means], 1))


def in_memory(part: Part, log: Log) -> Part:
    """The part as one block."""
    if not isinstance(part.curves, Readings):
        blocks = list(part.curves)
        if not blocks:
            raise InputError("it holds no curves.")
        return replace(part, curves=[join_blocks(blocks)])
    points, point = np.unique(part.axis.values, return_inverse=True)
    check_grid(part.curves.n_series, len(points))
    block = join_blocks(list(gather(part.curves, point, len(points), log)))
    return replace(part, axis=replace(part.axis, values=points, local=None), curves=[block])


def averaged(totals: Array, counts: Ints, log: Log) -> Floats:
    """The mean of the readings in each cell, with a record of those that shared one."""
    reason = "a second reading at the same place on the axis, averaged with the first"
    log.drop(counts.sum() - np.count_nonzero(counts), "value", reason)
    with np.errstate(invalid="ignore"):  # An empty cell is 0 / 0.
        return totals / counts


def stretched(parts: list[Part]) -> list[Part]:
    """Each curve from its first value to its last as 0 to 100%, by linear interpolation."""
    lengths = [
        len(p.curves.series) / p.curves.n_series
        if isinstance(p.curves, Readings)
        else len(p.axis.values)
        for p in parts
    ]
    axis = stretched_axis(lengths)
    shares = axis.values / 100
    return [replace(p, axis=axis, curves=_stretched(p, shares), streamed=p.is_text) for p in parts]


def _stretched(part: Part, shares: Floats) -> Iterator[Block]:
    places = part.axis.values
    places = as_numbers(
        places if places.dtype != object else (places - places[0]).astype("m8[us]").astype(float)
    )
    if not isinstance(readings := part.curves, Readings):
        for block in readings:
            values = [stretch(places, curve, shares) for curve in block.values]
            yield replace(block, values=np.reshape(values, (-1, len(part.channels), len(shares))))
        return
    for curves, rows in in_batches(readings, curves_per_chunk(len(shares) * len(part.channels))):
        ends = np.searchsorted(readings.series[rows], np.arange(curves.start + 1, curves.stop))
        own_places = np.split(places[readings.times[rows]], ends)
        own_values = np.split(np.stack([channel[rows] for channel in readings.values]), ends, 1)
        values = [stretch(*curve, shares) for curve in zip(own_places, own_values, strict=True)]
        yield block_of(readings, curves, np.array(values))


def averaged_by(
    blocks: Iterable[Block], name: str | None, kept: Collection[str | None]
) -> tuple[Block, int]:
    """One mean curve for each value of a column, or each id; and how many curves there were.

    A curve with no value in the column stays alone. A column of texts on which no group agrees
    goes, unless it is to be `kept`.
    """
    groups: dict[str, int] = {}
    signal, beside, n_curves = _Means(), MergedRows(), 0
    for block in blocks:
        assert block.ids is not None
        keys = block.ids if name is None else as_written(block.columns[name])
        keys = np.where(keys == "", block.ids, keys)
        group = np.array([groups.setdefault(key, len(groups)) for key in keys.tolist()])
        signal.add(group, block.values)
        beside.add(group, block.columns)
        n_curves += len(group)
    columns = {
        title: own
        for title, own in beside.result().items()
        if own.dtype.kind == "f" or title in kept or (own != "").any()
    }
    return Block(signal.result(), np.array(list(groups), dtype=object), columns), n_curves


class MergedRows:
    """For groups numbered from 0: the mean of their numbers, and the texts on which they agree."""

    def __init__(self) -> None:
        self._columns: dict[str, _Means | _Agreed] = {}

    def add(self, group: Ints, columns: dict[str, Array]) -> None:
        for title, own in columns.items():
            new = _Means() if own.dtype.kind == "f" else _Agreed()
            self._columns.setdefault(title, new).add(group, own)

    def result(self) -> dict[str, Array]:
        return {title: own.result() for title, own in self._columns.items()}


class _Means:
    def __init__(self) -> None:
        self._size, self._sums = 0, np.zeros(0)
        """For each group, its totals and its counts."""

    def add(self, group: Ints, values: Array) -> None:
        if not self._size:
            self._sums = np.zeros((0, 2, *values.shape[1:]))
        self._size = max(self._size, int(group.max()) + 1)
        self._sums = _with_room(self._sums, self._size, 0)
        order = np.argsort(group, kind="stable")
        present, starts = np.unique(group[order], return_index=True)
        known = ~np.isnan(values := values[order])
        for place, own in enumerate((np.where(known, values, 0), known)):
            self._sums[present, place] += np.add.reduceat(own, starts, dtype=float)

    def result(self) -> Array:
        with np.errstate(invalid="ignore"):  # A group with no value is 0 / 0.
            return self._sums[: self._size, 0] / self._sums[: self._size, 1]


class _Agreed:
    def __init__(self) -> None:
        self._size, self._texts, self._is_mixed = 0, np.zeros(0, object), np.zeros(0, bool)

    def add(self, group: Ints, texts: Array) -> None:
        self._size = max(self._size, int(group.max()) + 1)
        self._texts = _with_room(self._texts, self._size, "")
        self._is_mixed = _with_room(self._is_mixed, self._size, False)
        is_open = (texts != "") & ~self._is_mixed[group]
        group, texts = group[is_open], texts[is_open].astype(object)
        is_first = self._texts[group] == ""
        self._texts[group[is_first]] = texts[is_first]
        self._is_mixed[group[self._texts[group] != texts]] = True

    def result(self) -> Array:
        return np.where(self._is_mixed, "", self._texts)[: self._size]


def _with_room(rows: Array, size: int, blank: object) -> Array:
    """Grown by half at a time, so that all the copying takes linear time."""
    if size <= len(rows):
        return rows
    more = max(size - len(rows), len(rows) // 2)
    return np.concatenate([rows, np.full((more, *rows.shape[1:]), blank, rows.dtype)])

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
    totals = counts = np.zeros((0, 0, 0))
    tables = []
    for block in blocks:
        assert block.ids is not None
        keys = block.ids if name is None else as_written(block.columns[name])
        keys = np.where(keys == "", block.ids, keys)
        group = np.array([groups.setdefault(key, len(groups)) for key in keys.tolist()])
        if len(groups) > len(totals):
            grown = np.zeros((2, 2 * len(groups), *block.values.shape[1:]))
            if len(totals):
                grown[:, : len(totals)] = totals, counts
            totals, counts = grown
        np.add.at(totals, group, np.nan_to_num(block.values))
        np.add.at(counts, group, ~np.isnan(block.values))
        tables.append(pd.DataFrame(block.columns, index=group))
    table, size = pd.concat(tables), len(groups)
    columns = {
        title: own
        for title, own in merged_rows(table).items()
        if own.dtype.kind == "f" or title in kept or (own != "").any()
    }
    means = np.where(counts[:size] > 0, totals[:size] / np.maximum(counts[:size], 1), np.nan)
    return Block(means, np.array(list(groups), dtype=object), columns), len(table)


def merged_rows(table: pd.DataFrame) -> dict[str, Array]:
    """For each value of the index: the mean of its numbers, and the texts on which it agrees."""
    columns = {}
    for title in table.columns:
        if table[title].dtype.kind == "f":
            columns[title] = table[title].groupby(level=0).mean().to_numpy()
        else:
            own = table[title].mask(table[title] == "").groupby(level=0)
            columns[title] = own.first().where(own.nunique() == 1, "").to_numpy(dtype=object)
    return columns

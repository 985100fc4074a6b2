"""Single readings (series, time, values) gathered into curves."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from fdacore.compute.arrays import Floats, Ints
from fdacore.reading.context import Context
from fdacore.reading.cutting import periods_of
from fdacore.reading.limits import check_grid, curves_per_chunk
from fdacore.reading.log import Log
from fdacore.reading.parts import Array, Block, Part, Readings, join_blocks, text_flags


def cut_readings(readings: Readings, context: Context) -> Readings:
    """One series for each day, week or year in which a series has a reading."""
    period, starts, axis = periods_of(readings.axis, context)
    keys = readings.series.astype(np.int64) * len(starts) + period[readings.times]
    curve, pairs = pd.factorize(keys, sort=True)
    series, dates = pairs // len(starts), starts[pairs % len(starts)]
    columns = {name: values[series] for name, values in readings.columns.items()}
    ids = dates
    if readings.ids is not None:
        columns["series"] = readings.ids.astype(object)[series]
        ids = columns["series"] + " " + dates
    span = readings.axis.values.min(), readings.axis.values.max()
    columns["date"] = dates
    return Readings(curve, readings.times, readings.values, axis, ids, columns, span)


def gather(readings: Readings, layout: str, channels: tuple[str, ...], context: Context) -> Part:
    """Curves on the union of the readings' times."""
    readings = _without_strays(readings, context)
    points, place = np.unique(readings.axis.values, return_inverse=True)
    n_curves = int(readings.series.max()) + 1 if readings.ids is None else len(readings.ids)
    check_grid(n_curves, len(points))

    def blocks() -> Iterator[Block]:
        series = readings.series
        order = None if (series[1:] >= series[:-1]).all() else np.argsort(series, kind="stable")
        ends = np.concatenate([[0], np.cumsum(np.bincount(series, minlength=n_curves))])
        step = curves_per_chunk(len(points) * len(channels))
        for first in range(0, n_curves, step):
            last = min(first + step, n_curves)
            span = slice(ends[first], ends[last])
            rows = span if order is None else order[span]
            cell = (series[rows] - first).astype(np.int64) * len(points) + place[
                readings.times[rows]
            ]
            size = (last - first) * len(points)
            means = [_means(cell, values[rows], size, context) for values in readings.values]
            yield Block(
                np.stack([mean.reshape(-1, len(points)) for mean in means], axis=1),
                None if readings.ids is None else readings.ids[first:last],
                {name: values[first:last] for name, values in readings.columns.items()},
            )

    axis = replace(readings.axis, values=points, local=None)
    is_text = text_flags(readings.columns)
    return Part(layout, axis, blocks(), is_text, channels, ragged=n_curves > 1, readings=readings)


def _without_strays(readings: Readings, context: Context) -> Readings:
    """Leave out rows with no value at times that few series have, as a meter's error rows are."""
    is_empty = np.logical_and.reduce([np.isnan(values) for values in readings.values])
    if not is_empty.any():
        return readings
    point = pd.factorize(readings.axis.values)[0]
    n_rows = np.bincount(point[readings.times], minlength=point.max() + 1)
    n_empty = np.bincount(point[readings.times[is_empty]], minlength=len(n_rows))
    is_used = ((n_empty < n_rows) | (2 * n_rows >= np.median(n_rows)))[point]
    rows = is_used[readings.times]
    if rows.all():
        return readings
    context.drop((~rows).sum(), "row", "with no value, at a time that the other curves lack")
    return replace(
        readings,
        series=readings.series[rows],
        times=(np.cumsum(is_used) - 1)[readings.times[rows]],
        values=[values[rows] for values in readings.values],
        axis=readings.axis.take(is_used),
    )


def _means(cell: Ints, values: Floats, size: int, context: Context) -> Floats:
    known = ~np.isnan(values)
    counts = np.bincount(cell[known], minlength=size)
    return averaged(np.bincount(cell[known], values[known], minlength=size), counts, context)


def averaged(totals: Array, counts: Ints, context: Log) -> Floats:
    """The mean of the readings in each cell, with a record of those that shared one."""
    reason = "a second reading at the same place on the axis, averaged with the first"
    context.drop(counts.sum() - np.count_nonzero(counts), "value", reason)
    return np.where(counts > 0, totals / np.maximum(counts, 1), np.nan)


def cut_part(part: Part, context: Context) -> Part:
    """A part with each of its curves cut into days, weeks or years."""
    block = join_blocks(list(part.blocks))
    n_series, _, n_times = block.values.shape
    ids = block.ids
    if ids is None and n_series > 1:
        ids = np.arange(1, n_series + 1).astype(str)
    readings = Readings(
        np.repeat(np.arange(n_series, dtype=np.int32), n_times),
        np.tile(np.arange(n_times, dtype=np.int32), n_series),
        [channel.ravel() for channel in block.values.transpose(1, 0, 2)],
        part.axis,
        ids,
        block.columns,
    )
    cut = gather(cut_readings(readings, context), part.layout, part.channels, context)
    return replace(cut, attrs=part.attrs, ragged=True)

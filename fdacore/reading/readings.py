"""Single readings (series, time, values) gathered into curves."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from fdacore.arrays import Floats, Ints
from fdacore.reading.context import Context
from fdacore.reading.cutting import periods_of
from fdacore.reading.limits import check_grid, curves_per_chunk
from fdacore.reading.parts import Array, Axis, Block, Part, join_blocks, text_flags


@dataclass(frozen=True)
class Readings:
    """A long table in arrays."""

    series: Ints
    """For each reading, its series, numbered from 0 in order of appearance."""
    times: Ints
    """For each reading, its place in `axis`."""
    values: list[Floats]
    """For each channel, one value a reading."""
    axis: Axis
    ids: Array | None
    columns: dict[str, Array] = field(default_factory=dict)
    """One value for each series."""


def cut_readings(readings: Readings, context: Context) -> Readings:
    """One series for each day, week or year in which a series has a reading."""
    period, starts, axis = periods_of(readings.axis, context.reading.cut or "day")
    keys = readings.series.astype(np.int64) * len(starts) + period[readings.times]
    curve, pairs = pd.factorize(keys, sort=True)
    series, dates = pairs // len(starts), starts[pairs % len(starts)]
    columns = {name: values[series] for name, values in readings.columns.items()}
    ids = dates
    if readings.ids is not None:
        columns["series"] = readings.ids.astype(object)[series]
        ids = columns["series"] + " " + dates
    return Readings(curve, readings.times, readings.values, axis, ids, columns | {"date": dates})


def gather(readings: Readings, layout: str, channels: tuple[str, ...], context: Context) -> Part:
    """Curves on the union of the readings' times."""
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
    return Part(layout, axis, blocks(), text_flags(readings.columns), channels, ragged=n_curves > 1)


def _means(cell: Ints, values: Floats, size: int, context: Context) -> Floats:
    known = ~np.isnan(values)
    counts = np.bincount(cell[known], minlength=size)
    return averaged(np.bincount(cell[known], values[known], minlength=size), counts, context)


def averaged(totals: Array, counts: Ints, context: Context) -> Floats:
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

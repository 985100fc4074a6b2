"""The days of a spilled table, cut a range of series at a time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from fdacore.compute.threads import thread_stream
from fdacore.errors import InputError
from fdacore.reading.combine.cutting import Clock, cut_part
from fdacore.reading.combine.readings import as_readings, gather
from fdacore.reading.combine.spilling import AHEAD, SpilledTable
from fdacore.reading.extract.frame import Frame
from fdacore.reading.extract.long import long_part
from fdacore.reading.infer.checks import times_are_distinct
from fdacore.reading.parts import Axis, Block, Part, Partition, Partitioned, text_flags
from fdacore.reading.summary import Log

_FINEST = np.timedelta64(60, "s")


def spilled_days(frame: Frame, table: SpilledTable, log: Log) -> Part:
    """The first range of series stands for all in what is decided."""
    ranges = table.ranges()
    first = _readings(frame, table, ranges[0], Clock(), log)
    clock = Clock.of([first], table.times_of_day, log)
    if clock.step is None and len(table.times_of_day) > 1440:
        clock = Clock(_FINEST)
        log.note("Times are rounded to the minute.")
    clock = clock.with_stamps(first, frame.reading.stamps, log, table.span)
    moments = clock.starts(np.datetime64(0, "us") + table.times_of_day)
    hours = np.unique(np.round((moments - moments.astype("M8[D]")) / np.timedelta64(1, "h"), 9))
    first = cut_part(first, clock, "day")
    own = as_readings(first)
    facts = {
        c.name: c.texts is not None for c in own.beside if c.per_series(own.series) is not None
    }

    def days(series: tuple[int, int], log: Log) -> list[Block]:
        # On the grid, far fewer moments are distinct.
        part = cut_part(_readings(frame, table, series, Clock(clock.step), log), clock, "day")
        readings, columns = as_readings(part), {}
        for column in readings.beside:
            if column.name in facts and (fact := column.per_series(readings.series)) is not None:
                columns[column.name] = fact
            elif column.name in (*facts, *frame.reading.known):
                raise InputError(
                    f"column {column.name!r} changes within a day, so it describes no curve. "
                    "Give it the role `unused` in a --spec."
                )
            else:
                log.leave_unused(column.name)
        point = np.searchsorted((hours[1:] + hours[:-1]) / 2, part.axis.values)
        readings = replace(readings, columns=columns | readings.columns)
        blocks = list(gather(readings, point, len(hours), log))
        if frame.reading.id is None and log.counts.total() > len(readings.series) / 1000:
            # Readings were averaged. Moving them to the grid may have done that, or a missing id.
            exact = as_readings(_readings(frame, table, series, Clock(), Log()))
            known = ~np.isnan(exact.values[0])
            titles = [frame.titles[place] for place in frame.of("id")]
            times_are_distinct(exact.series[known], exact.times[known], titles)
        return blocks

    def blocks() -> Iterator[Block]:
        logs = {series: Log() for series in ranges}
        for found in thread_stream(lambda series: days(series, logs[series]), ranges, AHEAD):
            yield from found
        for own in logs.values():
            log.add(own)

    curves = Partitioned(blocks, [Partition(partial(days, series)) for series in ranges])
    axis = replace(first.axis, values=hours, stamps=clock.stamps)
    return Part(first.layout, axis, curves, first.channels, facts | text_flags(own.columns))


def _readings(
    frame: Frame, table: SpilledTable, series: tuple[int, int], clock: Clock, log: Log
) -> Part:
    columns, moments = table.read(*series)
    times, distinct = pd.factorize(clock.starts(moments).view(np.int64))
    axis = Axis(distinct.view("M8[us]"), "time", stamps=table.stamps)
    return long_part(frame, columns, times, axis, log)

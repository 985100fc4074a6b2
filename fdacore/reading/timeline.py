"""The axis of a tall table, from its time column and any that complete it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fdacore.arrays import Ints
from fdacore.errors import InputError
from fdacore.reading import dates, names
from fdacore.reading.axes import captioned, read_labels
from fdacore.reading.context import Context
from fdacore.reading.parts import Array, Axis
from fdacore.reading.tall import Column, leading

_DATE = names.Words("date datum date.?time time.?stamp")
_HOUR = names.Words("period interval slot", "hour hr h hh hour.ending stunde hora heure")


def read_times(
    columns: dict[int, Column], place: int, caption: str, decimal: str, context: Context
) -> tuple[Ints, Axis, list[int]]:
    """Each row's code into an axis that may have missing places, and the columns used."""
    if context.reading.time is None and (split := _split_date(columns, place)):
        codes, axis, used = split
    else:
        codes, axis = _read_column(columns[place], caption, decimal, context)
        used = [place]
    if context.reading.id is not None:
        columns = {p: c for p, c in columns.items() if c.name != context.reading.id}
    for other in (p for p in leading(columns) if p not in used):
        if joined := _join_clock(codes, axis, columns[other], context):
            return *joined, [*used, other]
    return codes, axis, used


def _read_column(column: Column, caption: str, decimal: str, context: Context) -> tuple[Ints, Axis]:
    codes, distinct = column.coded()
    if column.texts is None:
        are_dates = bool(context.reading.cut) or caption in _DATE
        axis = (
            dates.coded_dates(distinct, are_dates) if are_dates or caption in names.TIME else None
        )
        return codes, axis or captioned(Axis(distinct), caption)
    if axis := dates.moments(distinct, context):
        return codes, axis
    labels = read_labels(distinct, decimal, context)
    if labels is None or labels.axis.is_calendar or 2 * len(labels.cells) < len(distinct) - 1:
        example = next((text for text in distinct if text), "")
        raise InputError(
            f"column {column.name!r} holds {example[:40]!r}, which is no number, date or time. "
            "Write dates as 2024-01-31 13:00, or name the axis column with --time."
        )
    values = np.full(len(distinct), np.nan)
    values[next(iter(labels.places.values()))] = labels.axis.values
    return codes, captioned(replace(labels.axis, values=values), caption)


def _split_date(columns: dict[int, Column], place: int) -> tuple[Ints, Axis, list[int]] | None:
    """Dates that are spread over columns named year, month and day."""
    numeric = {names.plain(c.name): p for p, c in leading(columns).items() if c.texts is None}
    used = [numeric[part] for part in ("year", "month", "day") if part in numeric]
    if len(used) < 3 or not (place in used or columns[place].name in _HOUR):
        return None
    days = dates.assemble(*(columns[p].data for p in used))
    codes, distinct = pd.factorize(days, use_na_sentinel=False)
    return codes, Axis(distinct, "time"), used


def _join_clock(
    codes: Ints, axis: Axis, other: Column, context: Context
) -> tuple[Ints, Axis] | None:
    """Join a column of days to one of clock times, whichever of the two is in hand."""
    has_days, has_hours = _is_days(axis), axis.units == "h"
    if not (has_days or has_hours) or (other.texts is None and other.name not in _HOUR):
        return None
    other_codes, distinct = other.coded()
    second = _as_hours(distinct) if other.texts is None else dates.moments(distinct, context)
    if second is None or not (second.units == "h" if has_days else _is_days(second)):
        return None
    days, hours = (axis, second) if has_days else (second, axis)
    day_codes, hour_codes = (codes, other_codes) if has_days else (other_codes, codes)
    clock = hours.values
    if not 0 <= np.fmin.reduce(clock) <= np.fmax.reduce(clock) <= 25:
        return None
    if np.fmax.reduce(clock) >= 24 and np.fmin.reduce(clock) > 0:
        # Stamps that end at 24:00 mark the end of each interval; the day holds their starts.
        clock = clock - np.fmin.reduce(clock)
        context.note("Times run to 24:00, so each reading is placed at the start of its interval.")
    joined, pairs = pd.factorize(day_codes.astype(np.int64) * len(clock) + hour_codes)
    moments: Array = days.values[pairs // len(clock)] + dates.duration(clock[pairs % len(clock)])
    return joined, Axis(moments, "time")


def _as_hours(numbers: Array) -> Axis | None:
    """Hours, or the numbers of a day's half or quarter hours."""
    first, last = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    for per_hour in (1, 2, 4):
        if 23 * per_hour <= last <= 25 * per_hour:
            return Axis(numbers if per_hour == 1 else (numbers - first) / per_hour, units="h")
    return None


def _is_days(axis: Axis) -> bool:
    values = axis.values
    return axis.is_calendar and bool(((values == values.astype("M8[D]")) | np.isnat(values)).all())

"""The axis of a tall table, from its time column and any that complete it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fdacore.compute.arrays import Ints
from fdacore.errors import InputError
from fdacore.reading import dates, names
from fdacore.reading.axes import captioned, read_labels
from fdacore.reading.context import Context
from fdacore.reading.parts import Array, Axis
from fdacore.reading.tall import Column, leading

_HOUR = names.Words("period interval slot", "hour hr h hh hour.ending stunde hora heure")
_DATE_PARTS = {
    "year": names.Words("", "year yyyy yy yr jahr"),
    "month": names.Words("", "month mm mo mon monat"),
    "day": names.Words("", "day dd dy tag"),
    "doy": names.Words("", "doy day.of.year"),
    "hour": names.Words("", "hour hh hr stunde"),
    "minute": names.Words("", "minute mm mn"),
}


def read_times(
    columns: dict[int, Column], place: int, caption: str, decimal: str, context: Context
) -> tuple[Ints, Axis, list[int]]:
    """Each row's code into an axis that may have missing places, and the columns used."""
    if context.reading.time is None and (split := _split_date(columns, place, context)):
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
        are_dates = bool(context.reading.cut) or caption in names.DATE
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


def _split_date(
    columns: dict[int, Column], place: int, context: Context
) -> tuple[Ints, Axis, list[int]] | None:
    """Moments that are spread over columns: year, month, day, hour and minute."""
    numeric = {p: c for p, c in leading(columns).items() if c.texts is None}
    places: dict[str, int] = {}
    for part, family in _DATE_PARTS.items():
        free = [p for p, c in numeric.items() if c.name in family and p not in places.values()]
        if free and not (columns[free[0]].data % 1 > 0).any():  # `mm` may be rain.
            places[part] = free[0]
    # Left uncut, a table of years and months has a curve for each year.
    is_dated = {"month", "day"} <= places.keys() or (
        context.reading.cut and {"month", "doy"} & places.keys()
    )
    if "year" not in places or not is_dated:
        return None
    if place not in places.values() and columns[place].name not in _HOUR:
        return None
    if "month" in places and "day" in places:
        places.pop("doy", None)
    elif "doy" in places:
        places.pop("month", None)
    if "minute" not in places:  # Hours alone may run to 24, which `_join_clock` sees to.
        places.pop("hour", None)
    parts = {part: columns[p].data for part, p in places.items()}
    first = np.ones_like(parts["year"])
    moments = dates.assemble(parts["year"], parts.get("month", first), parts.get("day", first))
    hours = 24 * (parts.get("doy", first) - 1) + parts.get("hour", 0) + parts.get("minute", 0) / 60
    codes, distinct = pd.factorize(moments + dates.duration(hours), use_na_sentinel=False)
    return codes, Axis(distinct, "time"), list(places.values())


def _join_clock(
    codes: Ints, axis: Axis, other: Column, context: Context
) -> tuple[Ints, Axis] | None:
    """Join a column of days to one of clock times, whichever of the two is in hand."""
    has_days, has_hours = _is_days(axis), axis.units == "h"
    if not (has_days or has_hours) or (other.texts is None and other.name not in _HOUR):
        return None
    other_codes, distinct = other.coded()
    if other.texts is None:
        second = _as_hours(
            distinct, bool(context.reading.cut) and other.name in _DATE_PARTS["hour"]
        )
    else:
        second = dates.moments(distinct, context)
    if second is None or not (second.units == "h" if has_days else _is_days(second)):
        return None
    days, hours = (axis, second) if has_days else (second, axis)
    day_codes, hour_codes = (codes, other_codes) if has_days else (other_codes, codes)
    clock = hours.values
    if not 0 <= np.fmin.reduce(clock) <= np.fmax.reduce(clock) <= 25:
        return None
    if (
        np.fmax.reduce(clock) >= 24
        and np.fmin.reduce(clock) > 0
        and context.reading.stamps == "auto"
    ):
        context.learnt["stamps"] = "end"
    joined, pairs = pd.factorize(day_codes.astype(np.int64) * len(clock) + hour_codes)
    moments: Array = days.values[pairs // len(clock)] + dates.duration(clock[pairs % len(clock)])
    return joined, Axis(moments, "time")


def _as_hours(numbers: Array, may_end_early: bool) -> Axis | None:
    """Hours, or the numbers of a day's half or quarter hours."""
    first, last = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    for per_hour in (1, 2, 4):
        if (may_end_early or last >= 23 * per_hour) and last <= 25 * per_hour:
            return Axis(numbers if per_hour == 1 else (numbers - first) / per_hour, units="h")
    return None


def _is_days(axis: Axis) -> bool:
    values = axis.values
    return axis.is_calendar and bool(((values == values.astype("M8[D]")) | np.isnat(values)).all())

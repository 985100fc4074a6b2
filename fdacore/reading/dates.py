"""Dates and clock times, as people and programs write them."""

import contextlib
import re
from dataclasses import replace
from typing import Literal, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fdacore.compute.arrays import Floats
from fdacore.errors import InputError
from fdacore.reading.parts import Array, Axis

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?:{'|'.join(MONTHS)})[a-z]*"
_CLOCK = (
    r"(?:(?P<elapsed>\d{1,3})(?: days?,? |\.))?"
    r"(?P<hour>\d{1,4}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)? ?"
    r"(?:z|utc|gmt|[a-z]{1,2}[sd]t|[cew]et)?(?:(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
)
_DATE = (
    r"(?P<a>\d{4}|\d\d?)(?P<mark>[-./])(?P<b>\d\d?)[-./](?P<c>\d{4}|\d\d?)"
    r"|(?P<month>\d{4}-(?:0\d|1[0-2]))"
    rf"|(?P<worded>(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?:\d\d?[-. ]*)?{_MONTH}[-. ]+(?:\d\d?,? )?(?:\d{{4}}|\d\d))"
)
# An interval, `00:00 - 00:15` or ISO's `start/end`, stands for its start.
_UNTIL = r" ?- ?[\d./ ]*\d:\d\d.*|/\d{4}-.*"
_SPELT = rf"(?i)^(?:(?:{_DATE})(?:[t, _]+|$))?(?:{_CLOCK})?(?:{_UNTIL})?$"
_COMPACT = r"^([12]\d{3})([01]\d)([0-3]\d)[Tt:_ ](\d\d):?(\d\d)(?::?(\d\d))?Z?$"
MOMENT = f"{_SPELT}|{_COMPACT}"
YEAR_LAST = r"^\d\d?[-./]\d\d?[-./]\d\d"
_DAY = np.timedelta64(1, "D")
_CODES = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}

Order = Literal["day-first", "month-first"]


class DateOrderError(InputError):
    """The dates could be read either way. Another file of the sample may settle it."""


def moments(cells: Array, order: str | None) -> Axis | None:
    """An axis of dates, or of hours if the cells are mostly clock times; None if neither."""
    text = pa.array(cells, pa.string())
    with contextlib.suppress(pa.ArrowInvalid):  # Plain ISO dates, many times faster.
        given = pa.array(cells, pa.string(), mask=cells == "").cast(pa.timestamp("us"))
        return Axis(np.asarray(given), "time") if given.null_count < len(cells) else None
    fields = _fields(text)
    hours = _hours(fields)
    days = _days(fields, order)
    n_days, n_hours = (~np.isnat(days)).sum(), (~np.isnan(hours)).sum()
    if 2 * max(n_days, n_hours) < max(1, (cells != "").sum()):
        return None
    if 2 * n_days < n_hours:
        return Axis(hours, "time", "h")
    zone = _field(fields, "zone_hour") + np.nan_to_num(_field(fields, "zone_minute")) / 60
    zone = np.where(np.asarray(fields["sign"]) == "-", -zone, zone)
    local = days + duration(np.nan_to_num(hours))
    return Axis(local - duration(np.nan_to_num(zone)), "time", local=local)


def duration(hours: Floats) -> Array:
    hours = np.where(np.abs(hours) < 1e9, hours, np.nan)  # More would overflow.
    return np.round(hours * 3.6e9).astype("timedelta64[us]")


def past_midnight(axis: Axis) -> Axis:
    """Clock times in the order given, running on from 23:30 to 24:00 and not back to 0:00."""
    steps = np.diff(axis.values, prepend=axis.values[:1])
    if (steps > 0).sum() <= (steps < 0).sum() or (steps < 0).sum() != (steps < -12).sum():
        return axis
    return replace(axis, values=axis.values + 24 * np.cumsum(steps < -12))


def coded_dates(numbers: Floats, are_dates: bool) -> Axis | None:
    """Dates written as one number: 20240131 with or without a time, Unix time, or Excel's days."""
    known = numbers[~np.isnan(numbers)]
    if not len(known):
        return None
    if are_dates and known.min() > 20_000 and known.max() < 60_000:
        seconds = np.round(numbers * 86_400)
        return Axis(np.datetime64("1899-12-30", "us") + duration(seconds / 3600), "time")
    if (known % 1).any():
        return None
    for digits, form in _CODES.items():
        if known.min() / 10 ** (digits - 2) >= 18 and known.max() / 10 ** (digits - 2) < 22:
            text = [f"{number:.0f}" for number in numbers]
            dates = pd.to_datetime(text, format=form, errors="coerce").to_numpy("datetime64[us]")
            if (~np.isnat(dates)).sum() == len(known):
                return Axis(dates, "time")
    for per_second in (1, 1000):
        if known.min() > 6e8 * per_second and known.max() < 4e9 * per_second:
            return Axis(np.datetime64(0, "us") + duration(numbers / per_second / 3600), "time")
    return None


def assemble(year: Floats, month: Floats, day: Floats) -> Array:
    """Dates from their parts; NaT where there is no such day."""
    valid = (year >= 1) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(int).astype("datetime64[M]")
    dates = months + np.where(valid, day - 1, 0).astype(int) * _DAY
    valid &= dates.astype("datetime64[M]") == months
    return np.where(valid, dates, np.datetime64("NaT", "D")).astype("datetime64[us]")


def _fields(text: pa.Array) -> dict[str, pa.Array]:
    text = pc.utf8_rtrim(pc.replace_substring_regex(text, _COMPACT, r"\1-\2-\3 \4:\5:\6"), ":")
    found, none = pc.extract_regex(text, _SPELT), pa.scalar(None, pa.string())
    return {
        field.name: pc.if_else(pc.equal(values, pa.scalar("")), none, values)
        for field, values in zip(found.type, found.flatten(), strict=True)
    }


def _field(fields: dict[str, pa.Array], name: str) -> Floats:
    return np.asarray(fields[name].cast(pa.float64()), dtype=float)


def _hours(fields: dict[str, pa.Array]) -> Floats:
    half = np.asarray(pc.utf8_lower(fields["half"]))
    hour = _field(fields, "hour")
    hour = np.where(pd.isna(half), hour, hour % 12 + 12 * (half == "pm"))
    hour += 24 * np.nan_to_num(_field(fields, "elapsed"))
    fields["second"] = pc.replace_substring(fields["second"], ",", ".")
    return hour + _field(fields, "minute") / 60 + np.nan_to_num(_field(fields, "second")) / 3600


def _days(fields: dict[str, pa.Array], order: str | None) -> Array:
    a, b, c = (_field(fields, name) for name in "abc")
    year = np.where(c > 99, c, c + np.where(c < 69, 2000, 1900))
    month, day = (a, b) if order == "month-first" else (b, a)
    days = np.where(a > 99, assemble(a, b, c), assemble(year, month, day))
    for name in ("month", "worded"):
        text = np.asarray(fields[name])
        if (given := pd.notna(text)).any():
            # In `Jan-24` the number is a year.
            spelt = [re.sub(r"^([A-Za-z]+[-. ]+\d\d)$", r"1 \1", cell) for cell in text[given]]
            dates = pd.to_datetime(
                spelt, format="mixed", dayfirst=name == "worded", errors="coerce"
            )
            days[given] = dates.to_numpy("datetime64[us]")
    return days


def date_order(cells: Array, option: str | None) -> Order | None:
    """The order under which most dates exist; a tie goes to the option, or to other evidence."""
    given = next((order for order in get_args(Order) if order == option), None)
    text = pa.array(cells, pa.string())
    text = text.filter(pc.match_substring_regex(text, YEAR_LAST))
    if not len(text):
        return given
    fields, example = _fields(text), text[0].as_py().split()[0]
    orders: dict[Order, Array] = {name: _days(fields, name) for name in get_args(Order)}
    valid = {name: (~np.isnat(dates)).sum() for name, dates in orders.items()}
    fitting = [name for name in orders if valid[name] == max(valid.values())]
    if len(fitting) == 1:
        return fitting[0]
    if given or np.array_equal(orders["day-first"], orders["month-first"], equal_nan=True):
        return given
    if "." in example:
        return "day-first"
    # Readings through the day belong to days that follow one another.
    fitting = [name for name in orders if (np.diff(np.unique(orders[name])) == _DAY).all()]
    if len(fitting) == 1 and (_hours(fields) > 0).any():
        return fitting[0]
    raise DateOrderError(
        f"the date {example} could have its day or its month first. "
        "Say which: --dates day-first or --dates month-first."
    )

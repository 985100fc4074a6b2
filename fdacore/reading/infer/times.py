"""Which columns of a table give each row its place on the axis."""

import numpy as np

from fdacore.errors import InputError
from fdacore.reading import dates, names
from fdacore.reading.columns import Columns
from fdacore.reading.infer.grid import LEADING
from fdacore.reading.infer.layout import AxisColumn
from fdacore.reading.infer.roles import GIVEN, Roles
from fdacore.reading.labels import is_ordered
from fdacore.reading.parts import Column
from fdacore.settings.reading import Reading
from fdacore.settings.spec import Role

NO_AXIS = (
    "no column looks like an axis. Name it with --time (`--time none` numbers the rows), "
    "or give --layout rows if each row is a curve."
)
_HOUR = names.Words("period interval slot", "hour hr h hh hhmm hour.ending stunde hora heure time")
_PARTS: dict[Role, tuple[names.Words, int]] = {
    "year": (names.Words("", "year yyyy yy yr jahr ano año année"), 9999),
    "month": (names.Words("", "month mm mo mon monat mes mois"), 12),
    "day": (names.Words("", "day dd dy tag dia jour"), 31),
    "day-of-year": (names.Words("", "doy yday jday day.of.year"), 366),
    "clock": (names.Words("", "hour hh hr stunde hora"), 24),
    "minute": (names.Words("", "minute mm mn"), 60),
    "second": (names.Words("", "second ss"), 60),
}


def find_times(columns: Columns, guess: AxisColumn | None, roles: Roles, reading: Reading) -> None:
    """Give the axis column, or those over which a moment is spread, their roles."""
    if (place := _axis_place(columns, guess, roles, reading)) is None:
        return
    others = {p: columns[p] for p in roles.free(list(columns)[:LEADING])} | {place: columns[place]}
    parts = _spread_moment(others, place, reading)
    if len(parts) > 1:
        for role, at in parts.items():
            roles.give([at], role, "it is a part of the date and time")
        return
    role = "date" if _kind(columns[place], bool(reading.cut)) in ("days", "moments") else "axis"
    roles.give([place], role, guess.why if guess and not reading.time else GIVEN)
    if reading.layout != "long":
        roles.give(_further_axes(columns, place), role, "it is the axis of the columns after it")


def _axis_place(
    columns: Columns, guess: AxisColumn | None, roles: Roles, reading: Reading
) -> int | None:
    """The axis column, or None if the rows are to be numbered."""
    if reading.time == "none":
        return None
    if reading.time:
        if (place := names.require("time", reading.time, roles.titles)) not in columns:
            raise InputError(f"--time {reading.time!r} is an empty column.")
        return place
    if guess and roles.free({guess.place} & columns.keys()):
        return guess.place
    numeric = roles.free(p for p, column in columns.items() if column.texts is None)
    numeric = [place for place in numeric if columns[place].name not in names.ID]
    is_bare = len(numeric) == len(columns) != 2 and reading.layout == "auto"
    if reading.layout == "columns" or is_bare:
        return None
    raise InputError(NO_AXIS)


def _spread_moment(columns: Columns, place: int, reading: Reading) -> dict[Role, int]:
    """The columns of a date and of a time of day, if the axis column is one of them."""
    named: dict[Role, int] = {}
    for role, (family, largest) in _PARTS.items():
        for at, column in columns.items():
            is_part = column.name in family and column.is_whole  # `mm` may be rain.
            if is_part and at not in named.values() and np.fmax.reduce(column.data) <= largest:
                named.setdefault(role, at)
    is_cut = bool(reading.cut)
    # Left uncut, a table of years and months has a curve for each year.
    forms = [{"year", "month", "day"}, {"year", "day-of-year"}, {"year", "month"}][: 1 + 2 * is_cut]
    form = next((form for form in forms if form <= named.keys() and not reading.time), set())
    found = {role: at for role, at in named.items() if role in form}
    clock = _as_clock(columns[place], True)
    if not found or not (clock or place in named.values()):
        # An interval's two dates mostly agree, and the first is its start.
        rows = np.arange(min(len(columns[place].data), 5000))
        own = columns[place].at(rows)
        alike = [p for p in columns if p == place or np.mean(columns[p].at(rows) == own) > 0.5]
        among = columns if clock else [place] if reading.time else alike
        days = (p for p in among if _kind(columns[p], is_cut and p == place) == "days")
        if (day := next(days, None)) is None:
            return {}
        found = {"date": day}
    if {"clock", "minute"} <= named.keys():
        return found | {
            role: named[role] for role in ("clock", "minute", "second") if role in named
        }
    for at in (place, *sorted(columns, key=lambda at: at < min(found.values()))):
        if at not in found.values() and (clock := _as_clock(columns[at], is_cut or at == place)):
            return found | {clock: at}
    return found


def _kind(column: Column, is_cut: bool) -> str:
    """Whether a column holds whole `days`, other `moments`, or neither."""
    distinct, are_dates = column.coded[1][:5000], is_cut or column.name in names.DATE
    if column.texts is not None:
        axis = dates.moments(distinct, None) or dates.moments(distinct, "month-first")
    else:
        may_be_coded = are_dates or column.name in names.TIME
        axis = dates.coded_dates(distinct, are_dates) if may_be_coded else None
    if axis is None or not axis.is_calendar:
        return ""
    moments = axis.values[~np.isnat(axis.values)]
    return "days" if (moments == moments.astype("M8[D]")).all() else "moments"


def _as_clock(column: Column, may_end_early: bool) -> Role | None:
    """The role of a column of clock times, or of the numbers of a day's hours or parts of them."""
    if column.texts is not None:
        axis = dates.moments(column.texts[:5000], None)
        is_clock = axis and not axis.is_calendar and np.fmax.reduce(axis.values) <= 25
        return "clock" if is_clock else None
    known = column.data[column.known()]
    if column.name not in _HOUR or not len(known) or known.min() < 0:
        return None
    first_hour = 0 if may_end_early and column.name in _PARTS["clock"][0] else 23
    last_numbers: dict[Role, tuple[int, int]] = {
        "clock": (first_hour, 25),
        "half-hour": (46, 50),
        "quarter-hour": (92, 100),
        "hhmm": (2100, 2400 * bool((known % 100 < 60).all())),
    }
    return next((r for r, (low, high) in last_numbers.items() if low <= known.max() <= high), None)


def _further_axes(columns: Columns, place: int) -> list[int]:
    """The columns that are the axis again, each before as many curves as the first."""
    axis, places = columns[place], [p for p in columns if p >= place]

    def is_again(other: Column) -> bool:
        own, name = (names.plain(c.name).rstrip("0123456789 ") for c in (axis, other))
        is_named = (own == name != "column") or names.axis_rank(name) == names.axis_rank(own) > 1
        if axis.texts is not None or other.texts is not None:
            return is_named and axis.texts is not None and other.texts is not None
        if not is_ordered(known := other.data[other.known()]):
            return False
        gaps = np.abs(other.data - axis.data)
        return is_named or bool(np.fmax.reduce(gaps) <= np.abs(np.diff(known)).mean() / 2)

    step = next((n for n, p in enumerate(places[1:10], 1) if is_again(columns[p])), 0)
    if step < 2 or len(places) % step or not all(is_again(columns[p]) for p in places[step::step]):
        return []
    return places[step::step]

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
    """Give the axis column, and any that complete it, their roles."""
    if reading.time == "none":
        return
    if reading.time:
        place = names.require("time", reading.time, roles.titles)
        if place not in columns:
            raise InputError(f"--time {reading.time!r} is an empty column.")
    elif guess and roles.free({guess.place} & columns.keys()):
        place = guess.place
    else:
        numeric = roles.free(p for p, column in columns.items() if column.texts is None)
        is_bare = len(numeric) == len(columns) != 2 and reading.layout == "auto"
        if reading.layout == "columns" or is_bare:
            return
        raise InputError(
            "no column looks like an axis. Name it with --time (`--time none` numbers the rows), "
            "or give --layout rows if each row is a curve."
        )
    why = GIVEN if reading.time else _reason(guess)
    others = {p: columns[p] for p in roles.free(list(columns)[:LEADING])}
    if not reading.time and _split_date(others, place, roles, bool(reading.cut)):
        return
    kind = _kind(columns[place], bool(reading.cut))
    for other, column in others.items() if kind in ("days", "clock") else ():
        if kind == "days" and other != place and (role := _as_clock(column, bool(reading.cut))):
            roles.give([other], role, "it holds the time of day beside a date")
            break
        if (
            kind == "clock"
            and _kind(column, False) == "days"
            and (role := _as_clock(columns[place], True))
        ):
            roles.give([other], "date", "it holds the date beside a time of day")
            roles.give([place], role, why)
            return
    role = "date" if kind in ("days", "moments") else "axis"
    roles.give([place], role, why)
    if reading.layout != "long":
        roles.give(_further_axes(columns, place), role, "it is the axis of the columns after it")


def _reason(guess: AxisColumn | None) -> str:
    if guess and guess.is_time:
        return "it holds times"
    if guess and guess.restarts and not guess.ordered:
        return "it runs one way under each id"
    return "it is in order" if guess and guess.ordered else "it is named as an axis"


def _kind(column: Column, is_cut: bool) -> str:
    """Whether a column holds whole `days`, `moments`, a `clock`, or other `places`."""
    distinct = column.coded[1][:5000]
    if column.texts is not None:
        axis = dates.moments(distinct, None) or dates.moments(distinct, "month-first")
    else:
        are_dates = is_cut or column.name in names.DATE
        axis = (
            dates.coded_dates(distinct, are_dates)
            if are_dates or column.name in names.TIME
            else None
        )
        if axis is None and column.name in _HOUR:
            return "clock"
    if axis is None or not axis.is_calendar:
        return "places" if axis is None else "clock"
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
    last = known.max()
    if last <= 25:
        return (
            "clock" if last >= 23 or (may_end_early and column.name in _PARTS["clock"][0]) else None
        )
    if 2100 <= last <= 2400 and (known % 100 < 60).all():
        return "hhmm"
    return "half-hour" if 46 <= last <= 50 else "quarter-hour" if 92 <= last <= 100 else None


def _split_date(columns: Columns, place: int, roles: Roles, is_cut: bool) -> bool:
    """Give roles to year, month, day and clock columns, if the axis is spread over such."""
    found: dict[Role, int] = {}
    for role, (family, largest) in _PARTS.items():
        for at, column in columns.items():
            is_free = role not in found and at not in found.values() and column.texts is None
            if is_free and column.name in family and np.fmax.reduce(column.data) <= largest:
                found |= {} if (column.data % 1 > 0).any() else {role: at}  # `mm` may be rain.
    has_days = {"month", "day"} <= found.keys()
    # Left uncut, a table of years and months has a curve for each year.
    if "year" not in found or not (
        has_days or (is_cut and {"month", "day-of-year"} & found.keys())
    ):
        return False
    if place not in found.values() and _as_clock(columns[place], True) is None:
        return False
    spare: list[Role] = ["day-of-year"] if has_days else ["month", "day"] * ("day-of-year" in found)
    if "minute" not in found or "clock" not in found:
        spare += ["clock", "minute", "second"]
    found = {role: at for role, at in found.items() if role not in spare}
    for at, column in columns.items() if "clock" not in found else ():
        if at not in found.values() and (clock := _as_clock(column, is_cut)):
            found[clock] = at
            break
    for role, at in found.items():
        roles.give([at], role, "it is a part of the date")
    return True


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

"""How files become curves."""

from typing import Literal

from fdacore.settings.base import Section


class Reading(Section):
    """How files become curves. An ordinary file needs none of these."""

    label: str | None = None
    """Column of known classes, for scoring only."""
    target: tuple[str, ...] = ()
    """Column of known numbers, for scoring only; may be repeated."""
    layout: Literal["auto", "rows", "columns", "long"] = "auto"
    """Whether a table has one curve a row, one curve a column, or one reading a row (long)."""
    header: Literal["auto", "yes", "no"] = "auto"
    """Whether a table's first row, if it is all numbers, is a header."""
    id: str | None = None
    """Column that names the curves: its name, its number from 1, or `none`."""
    time: str | None = None
    """Column or NetCDF dimension that holds the axis (time, wavelength), or `none`."""
    channel: tuple[str, ...] = ()
    """Value column, sheet or NetCDF variable to read; may be repeated. By default, all."""
    aside: tuple[str, ...] = ()
    """Column that is not signal: its name, or its number from 1; may be repeated."""
    cut: Literal["day", "week", "year"] | None = None
    """Cut long series into one curve for each day, week or year."""
    stamps: Literal["auto", "start", "end"] = "auto"
    """Whether a time marks the start or the end of its reading's interval, for --cut."""
    decimal: Literal["auto", "point", "comma"] = "auto"
    """The decimal mark, for files whose numbers all look like 1,234."""
    dates: Literal["auto", "day-first", "month-first"] = "auto"
    """The order of day and month, for files whose dates all look like 01/02/2024."""
    missing: tuple[str, ...] = ()
    """Text or number that marks a missing value, beside the usual ones; may be repeated."""

"""Long tables: one reading a row, under an id and a time."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fdacore.compute.arrays import Ints
from fdacore.errors import InputError, listed
from fdacore.reading import keys, names
from fdacore.reading.axes import counts_up
from fdacore.reading.context import Context
from fdacore.reading.parts import Array, Axis, Part, Readings
from fdacore.reading.readings import cut_readings, gather
from fdacore.reading.roles import Roles
from fdacore.reading.tall import Column, chosen_columns, leading, titles_of

_UNIT = names.Words("", "units?")


def channel_column(columns: dict[int, Column], roles: Roles) -> int | None:
    """A column such as `parameter`, which says what each row measures."""
    for place, column in leading(columns).items():
        if column.texts is not None and column.name in names.CHANNEL and place not in roles.taken:
            return place
    return None


def read_long(
    columns: dict[int, Column],
    times: Ints,
    axis: Axis,
    key_places: list[int],
    roles: Roles,
    context: Context,
) -> Part:
    """The curves of a long table, given the columns that identify them."""
    series = np.zeros(len(times), dtype=np.int32)
    for place in key_places:
        columns[place] = _filled_down(columns[place], context)
        series = keys.combine(series, columns[place].coded()[0]).astype(np.int32)
    first_rows = _first_rows(series, np.ones(len(series), dtype=bool))
    ids = None
    for place in key_places:
        text = columns[place].text_at(first_rows).astype(object)
        ids = text if ids is None else ids + " " + text

    pivot = channel_column(columns, roles)
    pivot = None if pivot in key_places else pivot
    others = {p: column for p, column in columns.items() if p not in {*key_places, pivot}}
    signal = _value_columns(others, series, roles, pivot is not None, context)
    parameter = None if pivot is None else columns[pivot]
    channels, values = _channels([columns[p] for p in signal], parameter, context)
    if context.reading.id is None:
        _refuse_repeats(series, times, values, [columns[p].name for p in key_places])
    readings = Readings(series, times, values, axis, ids)
    if context.reading.cut:
        readings = cut_readings(readings, context)

    beside = [p for p in others if p not in signal] + (key_places if len(key_places) > 1 else [])
    titles = titles_of(columns)
    facts = {}
    for place, name in roles.kept(titles, beside):
        if place in columns and (fact := _fact(columns[place], readings.series)) is not None:
            facts[name] = fact
        elif place in roles.scored:
            raise InputError(f"column {name!r} changes within a curve, so it cannot score one.")
        else:
            context.leave_unused(name)
    if key_places:
        context.note(f"Curves are told apart by {listed([columns[p].name for p in key_places])}.")
    if len(key_places) == 1 and columns[key_places[0]].name in names.ID:
        # In a new file with one visit each, it would pass for a row number.
        context.learnt["id"] = columns[key_places[0]].name
    if len(channels) > 1 and (pivot is None or len(signal) == 1):
        context.learnt["channel"] = channels
    readings = replace(readings, columns=facts | readings.columns)
    part = gather(readings, "long table", channels, context)
    units = [set(facts[name]) for name in facts if name in _UNIT]
    unit = str(*units[0]) if units and len(units[0]) == 1 else names.bracketed(channels[0])
    attrs = {"long_name": channels[0], "units": unit} if len(channels) == 1 else {}
    return replace(part, attrs=attrs, ragged=bool(key_places or context.reading.cut))


def _filled_down(column: Column, context: Context) -> Column:
    """Ids with blanks filled from above, as in merged cells. A stray blank is an id of its own."""
    known = column.known()
    if known.mean() > 0.5 or not known[0]:
        return column
    context.note(f"Blank cells of {column.name} take the value above them.")
    return column.take(np.maximum.accumulate(np.where(known, np.arange(len(known)), 0)))


def _first_rows(series: Ints, known: Array) -> Ints:
    """For each series, its first row with a known value, or else any of its rows."""
    first = np.zeros(int(series.max()) + 1, dtype=np.int64)
    rows = np.arange(len(series))
    np.maximum.at(first, series, rows)
    np.minimum.at(first, series[known], rows[known])
    return first


def _fact(column: Column, series: Ints) -> Array | None:
    """The column's one value for each series, or None if it changes within any."""
    known = column.known()
    first = _first_rows(series, known)
    return None if (known & (column.data != column.data[first][series])).any() else column.at(first)


def _value_columns(
    columns: dict[int, Column], series: Ints, roles: Roles, has_pivot: bool, context: Context
) -> list[int]:
    """The columns of numbers that change along a curve and are no counter, flag or second time."""
    if context.reading.channel and not has_pivot:
        return chosen_columns(columns, roles, context)
    numeric = {
        place: column
        for place, column in columns.items()
        if column.texts is None and place not in roles.taken and column.known().any()
        if not (column.name in names.BOOKKEEPING or column.name in names.GROUP)
        if not (place == 0 and counts_up(column.data))
    }
    named = [place for place, column in numeric.items() if column.name in names.QUANTITY]
    if has_pivot and named:
        return named
    varying = [
        place
        for place, column in numeric.items()
        if place in named or not (_is_second_time(column) or _fact(column, series) is not None)
    ]
    if not varying and (not numeric or _is_second_time(numeric[max(numeric)])):
        raise InputError("no column of numbers is left for the values. Name one with --channel.")
    return varying or [max(numeric)]


def _is_second_time(column: Column) -> bool:
    return column.name in names.MAYBE_TIME or names.axis_rank(column.name) > 1


def _channels(
    signal: list[Column], pivot: Column | None, context: Context
) -> tuple[tuple[str, ...], list[Array]]:
    """Each channel's name and values: a value column, or the rows of one parameter."""
    if pivot is None or pivot.texts is None:
        return tuple(names.distinct([c.name for c in signal])), [c.data for c in signal]
    present = {pivot.texts[code] or "unnamed": code for code in pd.unique(pivot.data)}
    found = sorted(present)
    wanted = [found[names.require("channel", name, found)] for name in context.reading.channel]
    if len(wanted or found) > 100:
        raise InputError(
            f"column {pivot.name!r} would make {len(found):,} channels. "
            f"If it names curves, give --id {pivot.name!r}; else pick some with --channel."
        )
    is_wanted = np.isin(pivot.data, [present[name] for name in wanted or found])
    context.drop((~is_wanted).sum(), "row", "of a channel that was not chosen")
    channels = {
        name if len(signal) == 1 else f"{name} {column.name}": np.where(
            pivot.data == present[name], column.data, np.nan
        )
        for name in wanted or found
        for column in signal
    }
    return tuple(channels), list(channels.values())


def _refuse_repeats(series: Ints, times: Ints, values: list[Array], key_names: list[str]) -> None:
    known = ~np.isnan(values[0])
    if known.any() and keys.count_pairs(series[known], times[known]) < (
        known.sum() * (1 - keys.MAX_REPEATS) - 1
    ):
        raise InputError(
            f"many rows repeat a time under the same {listed(key_names) or 'series'}. Name the "
            "column that tells curves apart with --id (what still repeats is then averaged), "
            "or the axis column with --time."
        )

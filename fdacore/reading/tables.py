"""From a table of cells to curves, whichever way it runs."""

import re

import numpy as np
import pandas as pd

from fdacore.compute.arrays import Ints
from fdacore.errors import InputError, listed
from fdacore.reading import keys, names
from fdacore.reading.axes import as_numbers, captioned, counts_up, is_monotone
from fdacore.reading.axis_column import AxisColumn
from fdacore.reading.columns import are_pairs, read_columns, read_pairs
from fdacore.reading.context import Context
from fdacore.reading.grid import Grid
from fdacore.reading.headers import AxisRow, names_row
from fdacore.reading.layout import choose_layout
from fdacore.reading.long import channel_column, read_long
from fdacore.reading.parts import Axis, Part
from fdacore.reading.roles import Roles, given_roles
from fdacore.reading.rows import read_rows
from fdacore.reading.tall import Column, load_columns
from fdacore.reading.timeline import read_times


def read_table(grid: Grid, context: Context) -> list[Part]:
    """The curves of a table."""
    row, column, in_rows = choose_layout(grid, context)
    return [read_rows(grid, row, context)] if in_rows else _read_tall(grid, row, column, context)


def _read_tall(
    grid: Grid, row: AxisRow | None, guess: AxisColumn | None, context: Context
) -> list[Part]:
    """A table whose axis runs down: curves in columns, or long."""
    reading = context.reading
    headers, start = _tall_headers(grid, row, guess, context)
    name_row = names_row(grid) if grid.headers else next(iter(headers), None)
    titles = grid.names(name_row)
    roles = given_roles(titles, context)
    columns = load_columns(grid, start, titles, roles, context)
    place = _time_place(columns, titles, guess, roles, context)
    times: Ints
    if place is None:
        n_rows = len(next(iter(columns.values())).data)
        times, axis, used = np.arange(n_rows), Axis.counting(n_rows), list[int]()
        context.note("No column gives an axis, so the points are numbered.")
    else:
        caption = _caption(grid, headers, name_row, place)
        if reading.layout != "long" and are_pairs(columns):
            grid.count_titles(start, headers, context)
            return read_pairs(
                grid, headers, columns, captioned(Axis(np.empty(0)), caption), context
            )
        times, axis, used = read_times(columns, place, caption, grid.decimal, context)
        columns = {p: column for p, column in columns.items() if p not in used}
        if len(columns) > 1 and name_row is not None:
            context.note(f"The axis comes from {listed([titles[p] for p in used])}.")
        columns, times, axis = _drop_timeless(columns, times, axis, titles[place], context)

    key_places = _key_places(columns, place, times, axis, roles, context)
    is_long = key_places or channel_column(columns, roles) is not None or reading.channel
    if reading.layout == "long" or (reading.layout == "auto" and is_long):
        grid.count_titles(start, [] if name_row is None else [name_row], context)
        if place is None:
            series = columns[key_places[0]].data if key_places else np.zeros(len(times))
            times = pd.Series(series).groupby(series, dropna=False).cumcount().to_numpy()
            axis = Axis.counting(times.max() + 1)
        return [read_long(columns, times, axis, key_places, roles, context)]
    grid.count_titles(start, headers, context)
    return [read_columns(grid, headers, columns, place, times, axis, roles, context)]


def _tall_headers(
    grid: Grid, row: AxisRow | None, guess: AxisColumn | None, context: Context
) -> tuple[list[int], int]:
    """All header rows, those of numbers too, and the first row of data."""
    headers, start = list(grid.headers), grid.first
    below = grid.rows_from(start)
    if not below:
        raise InputError("it has a header, but no values below it.")
    place = guess.place if guess else 0
    has_time = grid.is_value[below, place]
    if has_time.mean() > 0.5 and (guess is None or guess.ordered or place == 0):
        numbered = below[: has_time.argmax()]
    else:
        numbered = []
    if not headers and not numbered:
        # A row that is an axis in its own right, or is declared a header, names the columns.
        is_apart = row and (
            guess is None
            or counts_up(grid.numbers[row.row, row.labels.cells])
            or not is_monotone(grid.numbers[below[:3], place])
        )
        numbered = below[:1] if is_apart or context.reading.header == "yes" else []
    return headers + numbered, numbered[-1] + 1 if numbered else start


def _time_place(
    columns: dict[int, Column],
    titles: list[str],
    guess: AxisColumn | None,
    roles: Roles,
    context: Context,
) -> int | None:
    reading = context.reading
    if not columns:
        raise InputError("it holds no values.")
    if reading.time == "none":
        return None
    place = names.require("time", reading.time, titles) if reading.time else guess and guess.place
    if place is not None and place in columns and (reading.time or place not in roles.taken):
        return place
    if reading.time:
        raise InputError(f"--time {reading.time!r} is an empty column.")
    numeric = [p for p, c in columns.items() if c.texts is None and p not in roles.taken]
    # With no name to go by, the time is the column that rises while the first one stays.
    ids = columns.get(roles.id or min(columns), next(iter(columns.values()))).data
    same_id = ids[1:] == ids[:-1]
    for place in numeric[:-1][:10] if same_id.sum() > 0.3 * len(same_id) else ():
        if is_monotone(np.cumsum(np.diff(columns[place].data)[same_id]), 0.9):
            return place
    is_bare = len(numeric) == len(columns)
    if reading.layout == "columns" or (is_bare and len(numeric) != 2 and reading.layout == "auto"):
        return None
    raise InputError(
        "no column looks like an axis. Name it with --time (`--time none` numbers the rows), "
        "or give --layout rows if each row is a curve."
    )


def _caption(grid: Grid, headers: list[int], name_row: int | None, place: int) -> str:
    """The axis column's name, with its units if they have a header row of their own."""
    if name_row is None:
        return ""
    name = str(grid.text[name_row, place]).lstrip("#% ")
    for cell in grid.text[[row for row in headers if row > name_row], place]:
        if len(cell.split()) == 1 and names.axis_meaning(cell)[1]:
            return f"{name} {cell}".strip()
    return name


def _drop_timeless(
    columns: dict[int, Column], times: Ints, axis: Axis, title: str, context: Context
) -> tuple[dict[int, Column], Ints, Axis]:
    """Leave out rows with no place on the axis: blank lines, totals and footers."""
    is_placed = ~pd.isna(axis.values)
    keep = is_placed[times]
    for column in list(columns.values())[:2]:
        if column.texts is not None and re.match(names.TOTAL_ROW, str(column.at(-1))):
            keep[-1] = False
    if not keep.any():
        raise InputError(f"column {title!r} holds no axis values. Name another with --time.")
    if not keep.all():
        context.drop((~keep).sum(), "row", f"a total, or with no number or time in {title!r}")
        columns = {place: column.take(keep) for place, column in columns.items()}
        times = times[keep]
    is_placed = np.bincount(times, minlength=len(is_placed)) > 0
    renumbered = (np.cumsum(is_placed) - 1).astype(np.int32)
    return columns, renumbered[times], axis.take(is_placed)


def _key_places(
    columns: dict[int, Column],
    time_place: int | None,
    times: Ints,
    axis: Axis,
    roles: Roles,
    context: Context,
) -> list[int]:
    if context.reading.id is not None or context.reading.layout == "columns":
        return [roles.id] if roles.id is not None and roles.id in columns else []
    in_order = is_monotone(as_numbers(axis.values)[times], 0.999)
    # Two spellings of one moment are one time.
    times = pd.factorize(axis.values)[0].astype(np.int32)[times]
    free = {p: c for p, c in columns.items() if p not in roles.aside or c.texts is not None}
    pivot = channel_column(columns, roles)
    if pivot is not None and columns[pivot].texts is not None:
        times = keys.combine(times, free.pop(pivot).data)
    found = keys.guess_keys(free, time_place or 0, times, in_order)
    # With nothing else to tell curves apart, `variable` does, as in a melted table.
    is_melted = pivot is not None and not found and not context.reading.channel
    return [pivot] if is_melted and pivot is not None and np.ptp(columns[pivot].data) else found

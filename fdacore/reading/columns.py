"""Tables with one curve a column."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from fdacore.compute.arrays import Ints
from fdacore.errors import InputError, listed
from fdacore.reading import cells, keys, names
from fdacore.reading.axes import counts_up, is_monotone, is_ordered
from fdacore.reading.context import Context
from fdacore.reading.dates import past_midnight
from fdacore.reading.grid import Grid
from fdacore.reading.parts import Array, Axis, Block, Part, text_flags
from fdacore.reading.roles import Roles
from fdacore.reading.tall import Column, chosen_columns

LAYOUT = "one curve a column"
_PAIRS = "pairs of axis and value columns"
_FEW_COLUMNS = 30


def refuse_mixed_quantities(titles: list[str], context: Context) -> None:
    """Stop if a few columns could be different quantities as well as different curves."""
    is_open = context.reading.layout == "auto" and 1 < len(titles) <= _FEW_COLUMNS
    if is_open and not names.are_alike(titles):
        raise InputError(
            f"the columns {listed(titles)} could be different quantities, or one quantity at "
            "different places. Pick one with --channel NAME, read all as channels with "
            "--layout long, or read each as curves of its own with --layout columns."
        )


def read_columns(
    grid: Grid,
    headers: list[int],
    columns: dict[int, Column],
    time_place: int | None,
    times: Ints,
    axis: Axis,
    roles: Roles,
    context: Context,
) -> Part:
    """The curves of a table's columns. `columns` no longer holds the axis column."""
    places = _curve_columns(columns, roles, context)
    for place in sorted(columns.keys() - set(places)):
        context.leave_unused(columns[place].name)
    titles = [columns[place].name for place in places]
    if context.reading.cut and axis.is_calendar:
        refuse_mixed_quantities(titles, context)
    values = np.stack([columns[place].data for place in places])
    # A run that was stopped early leaves rows with time 0 and no values.
    is_unused = pd.Index(times).duplicated() & np.isnan(values).all(axis=0)
    if is_unused.any():
        context.drop(is_unused.sum(), "row", "with no values, at a time that came before")
        values, times = values[:, ~is_unused], times[~is_unused]
    axis = axis.take(times)
    axis = past_midnight(axis) if axis.units == "h" and not axis.long_name else axis
    n_repeats = len(times) - len(np.unique(axis.values))
    if n_repeats > 1 + keys.MAX_REPEATS * len(times) and context.reading.id != "none":
        raise InputError(
            f"{n_repeats:,} of {len(times):,} rows repeat a place on the axis. Name the column "
            "that tells curves apart with --id, or the axis column with --time; "
            "--id none averages the repeats."
        )
    ids, facts = _describe(grid, headers, places, time_place, context)
    attrs = {}
    if len(set(titles)) == 1 and headers:
        units = [names.bracketed(grid.text[row, places[0]]) for row in headers]
        attrs = {"long_name": titles[0], "units": max(units)}
    block = Block(values[:, None], ids, facts)
    return Part(LAYOUT, axis, [block], text_flags(facts), attrs=attrs)


def read_pairs(
    grid: Grid, headers: list[int], columns: dict[int, Column], axis: Axis, context: Context
) -> list[Part]:
    """Curves that each have an axis column of their own to their left."""
    places = list(columns)
    x, y = (np.stack([columns[place].data for place in places[side::2]]) for side in (0, 1))
    is_placed = ~np.isnan(x)
    context.drop((~is_placed & ~np.isnan(y)).sum(), "cell", "with no place on the axis")
    block = Block(y[:, None], *_describe(grid, headers, places[1::2], None, context, places[::2]))
    is_shared = all(np.array_equal(own, x[0], equal_nan=True) for own in x)
    parts = []
    for first in range(1 if is_shared else len(x)):
        curves, points = (
            block.take(slice(first, None if is_shared else first + 1)),
            is_placed[first],
        )
        blocks = [replace(curves, values=curves.values[..., points])]
        own_axis = replace(axis, values=x[first, points])
        parts.append(Part(_PAIRS, own_axis, blocks, text_flags(block.columns)))
    return parts


def are_pairs(columns: dict[int, Column]) -> bool:
    """Whether every other column is an axis again: the same name, or the same numbers."""
    axes = list(columns.values())[::2]
    if len(columns) < 4 or len(columns) % 2 or any(c.texts is not None for c in columns.values()):
        return False
    stems = [names.plain(column.name).rstrip("0123456789 ") for column in columns.values()]
    if len(set(stems[::2])) == 1 and names.axis_rank(stems[0]) and stems[0] not in stems[1::2]:
        return all(is_ordered(column.data[column.known()]) for column in axes)
    is_same = all(np.array_equal(column.data, axes[0].data, equal_nan=True) for column in axes)
    return is_same and is_ordered(axes[0].data[axes[0].known()])


def _curve_columns(columns: dict[int, Column], roles: Roles, context: Context) -> list[int]:
    if context.reading.channel:
        return chosen_columns(columns, roles, context)
    places = [
        place
        for place, column in columns.items()
        if column.texts is None and place not in roles.taken and not _is_bookkeeping(place, column)
    ]
    filled = [place for place in places if columns[place].known().any()]
    places = filled if len(filled) == 1 else places
    # A few numbers in a column with no name, beside named ones, are notes in the margin.
    unnamed = {place for place in places if columns[place].name == f"column {place + 1}"}
    if places and places[0] not in unnamed:
        places = [p for p in places if p not in unnamed or columns[p].known().mean() > 0.25]
    # Plate readers log their temperature beside the wells.
    warm = [place for place in places[:3] if columns[place].name in names.TEMPERATURE]
    rest = [columns[place].name for place in places if place not in warm]
    is_plate = all(name in names.WELL for name in rest) or (len(rest) > 2 and names.are_alike(rest))
    if len(warm) == 1 and rest and is_plate:
        places.remove(warm[0])
    # One subject's rows of a long table: its id and facts stay the same beside the values.
    varying = [p for p in places if (columns[p].data != columns[p].data[0]).any()]
    if len(varying) == 1 and (places[0] in unnamed or not names.are_alike(rest)):
        places = varying
    if not places:
        raise InputError("no column of numbers is left beside the axis to make a curve of.")
    return places


def _is_bookkeeping(place: int, column: Column) -> bool:
    """Whether a column is a row counter, a second axis, a flag or a total."""
    name = column.name
    if name in names.TOTAL or name in names.BOOKKEEPING or (place == 0 and counts_up(column.data)):
        return place != 1 or name in names.BOOKKEEPING
    is_axis = names.axis_rank(name) and not any(map(str.isdigit, names.plain(name)))
    return bool(is_axis) and (name in names.MAYBE_TIME or is_monotone(column.data, 0.99))


def _describe(
    grid: Grid,
    headers: list[int],
    places: list[int],
    time_place: int | None,
    context: Context,
    beside: list[int] | None = None,
) -> tuple[Array | None, dict[str, Array]]:
    """The curves' ids, from the header row that best tells them apart, and the other headers."""
    rows = {row: grid.text[row, places] for row in headers}
    if beside:
        rows = {
            row: np.where(text == "", grid.text[row, beside], text) for row, text in rows.items()
        }
    rows = {row: text for row, text in rows.items() if (text != "").any()}
    if not rows:
        return None, {}
    captions = {row: "" if time_place is None else grid.text[row, time_place] for row in rows}

    def merit(row: int) -> tuple[bool, bool, int]:
        is_first_or_words = row == min(rows) or bool(grid.is_word[row, places].any())
        is_group = captions[row] in names.GROUP
        return captions[row] in names.ID, is_first_or_words and not is_group, len(set(rows[row]))

    id_row = max(rows, key=merit)
    ids = rows.pop(id_row)
    if len(places) == 1 and (rows or ids[0] in names.QUANTITY or context.reading.cut):
        return None, {}
    facts = {}
    wanted = [name for name in (context.reading.label, *context.reading.target) if name]
    titles = names.distinct([captions[row] or f"header {headers.index(row) + 1}" for row in rows])
    for (row, text), title in zip(rows.items(), titles, strict=True):
        name = next((name for name in wanted if names.plain(name) == names.plain(title)), title)
        is_text = grid.is_word[row, places].any() or name == context.reading.label
        numbers = cells.to_numbers(pa.array(text, pa.string()), grid.decimal)
        facts[name] = text if is_text or np.isnan(numbers).all() else numbers
    return ids, facts

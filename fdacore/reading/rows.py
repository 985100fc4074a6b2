"""Tables with one curve a row, streamed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fdacore.compute.arrays import Bools, Floats
from fdacore.errors import InputError
from fdacore.reading import cells, names
from fdacore.reading.axes import Labels, as_numbers, counts_up
from fdacore.reading.context import Context
from fdacore.reading.grid import LEADING, Grid
from fdacore.reading.headers import AxisRow, names_row
from fdacore.reading.parts import Axis, Block, Part
from fdacore.reading.roles import Roles, given_roles

LAYOUT = "one curve a row"
_FOOTER = r"^[#*]|:( |$)|^[^\pL\pN]+$"


@dataclass(frozen=True)
class _Plan:
    start: int
    labels: Labels
    id: int | None
    numbers: dict[str, int]
    texts: dict[str, int]
    unused: list[int]


def read_rows(grid: Grid, header: AxisRow | None, context: Context) -> Part:
    """The curves of a table's rows."""
    row, start = (header.row, header.start) if header else (names_row(grid), grid.first)
    if not grid.rows_from(start):
        raise InputError("it has a header, but no curves below it.")
    titles = grid.names(row)
    # The names beside a second header's axis may stand in the first header.
    for other in grid.headers if header else ():
        titles = [
            grid.text[other, place] or title if not grid.text[row, place] else title
            for place, title in enumerate(titles)
        ]
    roles = given_roles(titles, context)
    labels = _signal(grid, header, titles, start, roles, context)
    grid.count_titles(start, [] if row is None else [row], context)

    beside = sorted(set(range(grid.width)) - set(labels.cells))
    blank, numeric = grid.blank(start), grid.numeric(start)
    unused = [p for p in beside if blank[p] and titles[p] == f"column {p + 1}"]
    beside = [place for place in beside if place not in unused]
    if header:
        _refuse_overflow(grid, header, beside)
    id_place = roles.id
    if context.reading.id is None:
        id_place = _guess_id(grid, start, titles, [p for p in beside if p not in roles.scored])
    numbers: dict[str, int] = {}
    texts: dict[str, int] = {}
    for place, name in roles.kept(titles, [p for p in beside if p != id_place]):
        if name in context.reading.target:
            is_number = numeric[place] or blank[place]
        else:
            is_number = numeric[place] and not _is_code(grid, start, place)
            is_number &= name != context.reading.label
        (numbers if is_number else texts)[name] = place
    plan = _Plan(start, labels, id_place, numbers, texts, unused)
    is_text = dict.fromkeys(numbers, False) | dict.fromkeys(texts, True)
    is_text = dict(sorted(is_text.items(), key=lambda item: (numbers | texts)[item[0]]))
    blocks = _blocks(grid, plan, context)
    return Part(LAYOUT, labels.axis, blocks, is_text, tuple(labels.places))


def _signal(
    grid: Grid,
    header: AxisRow | None,
    titles: list[str],
    start: int,
    roles: Roles,
    context: Context,
) -> Labels:
    """The columns that hold the curves."""
    if header:
        labels = header.labels
        if len(np.unique(labels.axis.values)) < 0.9 * len(labels.axis.values) - 1:
            raise InputError(
                "many places in the header repeat. Give each channel a prefix, as in od_1, gfp_1, "
                "or give --layout columns if each column is a curve."
            )
        is_taken = [
            any(places[point] in roles.taken for places in labels.places.values())
            for point in range(len(labels.axis.values))
        ]
        return labels.without(np.array(is_taken))
    inside = np.flatnonzero(grid.numeric(start))
    usable = grid.numeric(start) | grid.blank(start)
    taken = roles.taken
    # A model's training file had its class first, where a new file may have its first point.
    if "column 1" in context.reading.aside and _continues(grid.numbers[start:, :6]):
        taken = {roles.id, *roles.scored, *roles.aside - {0}}
    places = [
        place
        for place in (range(inside[0], inside[-1] + 1) if len(inside) else ())
        if usable[place]
        and place not in taken
        and titles[place] not in names.ID
        and titles[place] not in names.GROUP
    ]
    for end in (0, 0, -1):
        inward = places if end == 0 else places[::-1]
        if len(places) > 5 and _is_no_point(grid.numbers[start:, inward[:6]]):
            title = titles[places.pop(end)]
            context.note(f"{title.capitalize()} does not continue the curves, so it is not signal.")
            context.learnt["aside"] = (*context.learnt.get("aside", ()), title)
    if not places:
        raise InputError("no column of numbers is left to make curves of.")
    return Labels({"": places}, Axis.counting(len(places)))


def _continues(values: Floats) -> bool:
    """Whether the first column is plainly a point of the curves in the next ones."""
    steps = np.abs(np.diff(values[~np.isnan(values).any(axis=1)], axis=1))
    is_close = steps[:, 1:].size and steps[:, 0].mean() <= 5 * steps[:, 1:].mean()
    return bool(is_close and (values[:, 0] % 1 > 0).any())


def _is_no_point(values: Floats) -> bool:
    """Whether the first of some unnamed columns is a class, a counter or a lab value."""
    values = values[~np.isnan(values).any(axis=1)]
    if not len(values):
        return False
    edge, inner = values[:, 0], values[:, 1:]
    jump, step = np.abs(edge - inner[:, 0]).mean(), np.abs(np.diff(inner, axis=1)).mean()
    if not (edge % 1).any() and (inner % 1 != 0).mean() > 0.5:
        return bool(edge.any() or jump > 5 * step) and bool(np.ptp(edge) or jump > 3 * step)
    n_classes = len(np.unique(edge))
    is_class = not (edge % 1).any() and n_classes > 1 and np.abs(edge).max() <= 2 * n_classes
    if is_class and (jump > 5 * step or len(np.unique(inner[:, 0])) >= 3 * n_classes):
        return True
    return (len(edge) > 4 and counts_up(edge)) or bool(
        step > 0 and jump > 30 * step and np.ptp(edge)
    )


def _refuse_overflow(grid: Grid, header: AxisRow, beside: list[int]) -> None:
    """A few rows that run past the header have a stray delimiter, so their values are shifted."""
    place = max(header.labels.cells) + 1
    if place in beside and not grid.text[header.row, place]:
        rows = np.flatnonzero(~np.isnan(grid.numbers[header.start :, place]))
        if 0 < len(rows) <= len(grid.rows_from(header.start)) / 2:
            raise InputError(
                f"row {header.start + rows[0] + 1} has more cells than the header. "
                "Remove the extra cell, or quote the text that holds a delimiter."
            )


def _guess_id(grid: Grid, start: int, titles: list[str], places: list[int]) -> int | None:
    """A column named as an id, else one of mostly different texts, else an unnamed counter."""
    rows = grid.rows_from(start)
    numeric = grid.numeric(start) | grid.blank(start)

    def merit(place: int) -> tuple[bool, bool, bool, bool]:
        title = titles[place]
        varied = 2 * len(set(grid.text[rows, place])) > len(rows) and title not in names.GROUP
        is_index = place == 0 and (title == "column 1" or title in names.BOOKKEEPING)
        is_whole = not (np.nan_to_num(grid.numbers[rows, place]) % 1).any()
        is_unique = len(set(grid.text[rows, place])) == len(rows) > 1
        named = title in names.ID
        return (
            named and varied,
            varied and not numeric[place],
            named,
            is_index and is_whole and is_unique,
        )

    best = max(places[:LEADING], key=merit, default=None)
    return best if best is not None and any(merit(best)) else None


def _is_code(grid: Grid, start: int, place: int) -> bool:
    """Whether a column of mostly numbers would lose something as numbers, as `007` would."""
    rows = start + np.flatnonzero(grid.is_value[start:].any(axis=1))
    column, n_words = grid.text[rows, place], grid.is_word[rows, place].sum()
    return n_words > len(column) / 10 or any(re.match(r"0\d|\d{16}", cell) for cell in column)


def _blocks(grid: Grid, plan: _Plan, context: Context) -> Iterator[Block]:
    signal, numeric = plan.labels.cells, list(plan.numbers.values())
    textual = {*plan.texts.values(), plan.id}
    typed = [place for place in signal + numeric if place not in textual]
    for batch in grid.table.body(plan.start, typed, grid.decimal):
        values, words = cells.number_matrix(batch, signal, grid.decimal, context)
        numbers, _ = cells.number_matrix(batch, numeric, grid.decimal, context)
        columns = dict(zip(plan.numbers, numbers.T, strict=True))
        for name, place in plan.texts.items():
            columns[name] = cells.facts(batch[place])
        for place in plan.unused:
            stray = ~cells.is_missing(cells.tidy(batch[place]), context)
            context.drop(stray.sum(), "cell", "in a column with no name")
        ids = None if plan.id is None else cells.strings(batch[plan.id])
        block = Block(values.reshape(len(values), len(plan.labels.places), -1), ids, columns)
        is_curve = _are_curves(block, words, batch, plan, context)
        yield block if is_curve.all() else block.take(is_curve)


def _are_curves(
    block: Block, words: Bools, batch: pa.Table, plan: _Plan, context: Context
) -> Bools:
    """Which rows are curves, and not blank lines, repeated headers or totals."""
    values = block.values[:, 0]
    is_empty = np.isnan(block.values).all(axis=(1, 2))
    is_blank = is_empty.copy()
    for column in [*block.columns.values(), *([] if block.ids is None else [block.ids])]:
        is_blank &= np.isnan(column) if column.dtype.kind == "f" else column == ""
    is_header = is_empty & (words.mean(axis=1) > 0.5)
    is_total, is_spread = np.zeros((2, len(values)), dtype=bool)
    for place in {*list(plan.texts.values())[:1], plan.id} - {None}:
        text = cells.tidy(batch[place])
        is_total |= cells.matches(text, names.TOTAL_ROW)
        is_spread |= cells.matches(text, names.SPREAD_ROW)
        is_header |= is_empty & cells.matches(text, _FOOTER)
    points = as_numbers(plan.labels.axis.values)
    if plan.start:
        alike = np.flatnonzero(values[:, -1] == points[-1])
        is_header[alike] = (values[alike] == points).all(axis=1)
    if is_total.sum() > 3:  # So many are a class that happens to be called so.
        is_total[:] = False
    for row in np.flatnonzero(is_spread[1:]):  # `SD` is an id, unless it follows a mean.
        is_total[row + 1] |= is_total[row]
    context.drop((is_blank & ~is_header).sum(), "row", "blank")
    context.drop(is_header.sum(), "row", "a title or a further header")
    context.drop(is_total.sum(), "row", "a total or mean of other rows")
    return np.asarray(~(is_blank | is_header | is_total))

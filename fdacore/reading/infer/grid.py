"""The profile of a table's head: the kind of each cell, and where blocks, headers and data lie."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from fdacore.compute.arrays import Bools, Floats
from fdacore.errors import InputError
from fdacore.reading import cells, names
from fdacore.reading.dates import MOMENT
from fdacore.reading.formats.table import Table, flatten
from fdacore.reading.parts import Array
from fdacore.settings.reading import Reading

LEADING = 40
"""Ids, times and captions are looked for among this many first columns."""
_MIN_BLOCK_ROWS = 3


@dataclass(frozen=True)
class Grid:
    """The first rows of a table or block. A cell is a number or time, a word, or missing."""

    table: Table
    decimal: cells.Decimal
    text: Array
    numbers: Floats
    is_value: Bools
    is_word: Bools
    top: int = 0
    """How many of the table's rows lie above."""
    last_row: int | None = None
    title: str = ""

    @property
    def width(self) -> int:
        return int(self.text.shape[1])

    @property
    def headers(self) -> list[int]:
        """Rows of names above the data."""
        return self._start[0]

    @property
    def first(self) -> int:
        """The first row below them. It may yet be a header made of numbers."""
        return self._start[1]

    @cached_property
    def _start(self) -> tuple[list[int], int]:
        return ([0], 1) if self.table.has_names else _find_data(self)

    @cached_property
    def filled(self) -> Bools:
        return np.asarray(self.text != "")

    def number(self, row: int | None) -> int | None:
        """A row's number in the whole table, from 1."""
        return None if row is None else self.top + row + 1

    def rows_from(self, start: int) -> list[int]:
        """The rows from this one on that are not blank."""
        return (start + np.flatnonzero(self.filled[start:].any(axis=1))).tolist()

    def numeric(self, start: int) -> Bools:
        """Which columns hold mostly numbers, from a row on."""
        rows = start + np.flatnonzero(self.is_value[start:].any(axis=1))
        n_numbers = (~np.isnan(self.numbers[rows])).sum(axis=0)
        n_filled = (self.is_value | self.is_word)[rows].sum(axis=0)
        return np.asarray((n_numbers > 0) & (2 * n_numbers >= n_filled))

    def blank(self, start: int) -> Bools:
        """Which columns hold nothing, from a row on."""
        return np.asarray(~(self.is_value | self.is_word)[start:].any(axis=0))

    def is_code(self, start: int, place: int) -> bool:
        """Whether a column of mostly numbers would lose something as numbers, as `007` would."""
        rows = start + np.flatnonzero(self.is_value[start:].any(axis=1))
        is_spelt = cells.matches(
            flatten([list(self.text[rows, place])], len(rows)), r"^(0\d|\d{16})"
        )
        return bool(self.is_word[rows, place].sum() > len(rows) / 10 or is_spelt.any())


def survey(table: Table, reading: Reading) -> Grid:
    """Classify the head's cells."""
    shape = len(table.head), table.width
    flat = cells.tidy(flatten(table.head, table.width))
    given = None if reading.decimal == "auto" else reading.decimal
    decimal = table.decimal or given or cells.decimal_mark(flat, table.width, table.delimiter)
    numbers = cells.to_numbers(flat, decimal)
    infinite = cells.is_infinite(numbers)
    missing = cells.is_missing(flat, reading.missing) | infinite
    numbers[missing] = np.nan
    is_word = np.isnan(numbers) & ~missing
    is_word[np.flatnonzero(is_word)] = ~cells.matches(flat.filter(is_word), MOMENT)
    is_value = ~is_word & ~missing
    if not is_value.any():
        within = " within ±1e33" if infinite.any() else ""
        raise InputError(f"it holds no numbers{within}, so no curves.")
    text, numbers = cells.strings(flat).reshape(shape), numbers.reshape(shape)
    return Grid(table, decimal, text, numbers, is_value.reshape(shape), is_word.reshape(shape))


def _kinds_of_rows(grid: Grid) -> tuple[Bools, Bools, Bools]:
    """The columns of values; the rows that are full of values; and those with words there."""
    is_value, is_word = grid.is_value, grid.is_word
    n_values = is_value.sum(axis=1)
    typical = np.median(np.repeat(n_values, n_values))  # The row that a typical value is in.
    full = 2 * n_values > typical
    columns = is_value[full].sum(axis=0) >= np.maximum(1, is_word[full].sum(axis=0))
    has_words = is_word[:, columns].sum(axis=1) >= np.maximum(1, is_value[:, columns].sum(axis=1))
    return columns, full, has_words & ~is_value[:, columns.argmax()]


def _find_data(grid: Grid) -> tuple[list[int], int]:
    """The rows of names, and the first row of values below them."""
    (columns, full, wordy), filled = _kinds_of_rows(grid), grid.filled
    # Lines of words split the rows into stretches; a title may hold a short stretch of numbers.
    stretch = np.cumsum(wordy)
    sizes = np.bincount(stretch, full & ~wordy)
    first = int((full & ~wordy & (sizes[stretch] >= min(5, sizes.max() / 4))).argmax())

    is_setting = np.array([row[0].endswith((":", "=")) for row in grid.text[:first]], dtype=bool)
    share = filled[:first, columns].mean(axis=1) if columns.any() else np.zeros(first)
    if first and not grid.is_value[first - 1].any():  # Merged names leave most cells blank.
        share[-1] += names.axis_rank(grid.text[first - 1, columns.argmax()]) > 0
    is_header = (wordy | full)[:first] & (share >= 0.5) & ~is_setting
    if filled[first].sum() > 1:
        is_header &= filled[:first, 1:].any(axis=1)
    above = [row for row in reversed(range(first)) if wordy[row] or full[row]]
    # A rule or a line such as `[Data]` may stand between the names and the data.
    only_words = np.asarray(grid.is_word[:first, columns].all(axis=1))
    nearest = [row for row in above[:2] if is_header[row] and (row == above[0] or only_words[row])]
    if not nearest:
        has_words = np.asarray(grid.is_word[:, columns].any(axis=1))
        while first and grid.is_value[first - 1].sum() >= 2 and not has_words[first - 1]:
            first -= 1
        return [], first
    # A row that fills columns which the table leaves empty belongs to a preamble.
    top, used = nearest[0], filled[nearest[0] :].any(axis=0)
    is_header &= filled[:first, ~used].sum(axis=1) <= used.sum() / 4
    # Over two columns, a line such as `Points, 401` looks like a header too.
    while top and is_header[top - 1] and (columns.sum() > 2 or only_words[top - 1 : top + 1].all()):
        top -= 1
    start = above[0] + 1
    # Under several headers, a row with no values is one more.
    if top < nearest[0]:
        start += int(grid.is_value[start:].any(axis=1).argmax())
    # Below the names, a row may describe just a few of the columns.
    bottom = above[0] if filled[above[0]].sum() > 1 and grid.is_word[above[0], 0] else nearest[0]
    return [row for row in range(top, bottom + 1) if filled[row].any()], start


@dataclass
class _Block:
    """Rows of values, with the lines above them."""

    top: int
    start: int
    stop: int
    header: tuple[str, ...]
    extent: int
    """How many columns it spans."""
    kind: int
    """Whether its first cells are numbers (0), times (1) or neither (2)."""
    size: int
    title: str = ""

    def is_shaped_like(self, other: "_Block") -> bool:
        low, high = sorted((self.extent, other.extent))
        return self.kind == other.kind and low >= 0.75 * high


def blocks(grid: Grid) -> list[Grid]:
    """The tables that stand below one another, without preambles and footers of another shape."""
    found: list[_Block] = []
    for run in [] if grid.table.has_names else _runs(grid):
        if found and _continues(found[-1], run, grid):
            found[-1].stop, found[-1].size = run.stop, found[-1].size + run.size
        else:
            found.append(run)
    tables = [one for one in found if one.stop - one.start >= _MIN_BLOCK_ROWS]
    if len(found) < 2 or not tables:
        return [grid]
    largest = max(tables, key=lambda one: one.size)
    alike = [one for one in tables if one.is_shaped_like(largest)]
    total = sum(one.size for one in alike)
    kept = [
        one
        for one in tables
        if (one in alike and (one.header == largest.header or 4 * one.size > largest.size))
        or 3 * one.size > 2 * total
    ]
    grids = []
    for one in kept:
        # A header of numbers may have been taken for a small block of its own.
        before = [o for o in tables if o.stop <= one.top and (o in kept or o.extent != one.extent)]
        is_last = one is found[-1]
        rows = slice(before[-1].stop if before else 0, None if is_last else one.stop)
        grids.append(
            replace(
                grid,
                **{
                    name: getattr(grid, name)[rows]
                    for name in ("text", "numbers", "is_value", "is_word")
                },
                top=rows.start,
                last_row=rows.stop,
                title=one.title if len(kept) > 1 else "",
            )
        )
    return grids


def _runs(grid: Grid) -> list[_Block]:
    """The stretches of values between lines of words. Blank lines alone part nothing."""
    columns, _, wordy = _kinds_of_rows(grid)
    n_filled = grid.filled.sum(axis=1)
    # A title may be a number, such as a wavelength.
    is_data = grid.is_value[:, columns].any(axis=1) & ~wordy & (n_filled > (columns.sum() > 2))
    data = np.flatnonzero(is_data)
    n_lines = np.cumsum(~is_data & grid.is_word.any(axis=1))
    edges = [0, *(1 + np.flatnonzero(np.diff(n_lines[data]))), len(data)]
    runs: list[_Block] = []
    for rows in (data[low:high] for low, high in pairwise(edges) if high > low):
        top, start, stop = runs[-1].stop if runs else 0, int(rows[0]), int(rows[-1]) + 1
        filled = grid.filled[rows]
        lead, extent = filled.any(axis=0).argmax(), int(np.nonzero(filled)[1].max()) + 1
        is_number, is_value = ~np.isnan(grid.numbers[rows, lead]), grid.is_value[rows, lead]
        kind = 0 if is_number.mean() > 0.5 else 1 if is_value.mean() > 0.5 else 2
        lines = [row for row in range(top, start) if n_filled[row]]
        is_long = n_filled[lines] > max(1, filled.sum(axis=1).max() / 2)
        header = next((tuple(grid.text[row]) for row in np.compress(is_long, lines)[::-1]), ())
        # The title is the first of the lines of one cell that stand right above the header.
        title = ""
        for row in reversed(range(top, start)):
            if n_filled[row] == 1:
                title = grid.text[row][grid.filled[row]][0]
            elif title:
                break
        size = int(grid.is_value[rows].sum())
        runs.append(_Block(top, start, stop, header, extent, kind, size, title))
    return runs


def _continues(block: _Block, run: _Block, grid: Grid) -> bool:
    """Whether more rows of values belong to the table above them."""
    if not run.is_shaped_like(block):
        # A row of words among the curves, or a short curve, starts no table.
        return run.kind == block.kind == 2 and not run.header and not run.title
    first, own = grid.text[block.start], grid.text[run.start]
    lead = grid.filled[run.start].argmax()
    if run.header == block.header != () and not run.title and run.start - run.top == 1:
        return True  # Files that were joined end to end.
    if first[lead] == own[lead] and (run.title or run.header):
        return False
    if run.header == block.header:
        return not (run.title and any(names.axis_rank(cell) > 1 for cell in run.header[:2]))
    # A row that says OVER throughout is no header.
    return not run.header or (run.extent > 2 and len(set(run.header) - {""}) <= run.extent / 2)

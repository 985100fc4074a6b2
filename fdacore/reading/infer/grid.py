"""The profile of a table's head: the kind of each cell, and where blocks, headers and data lie."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa

from fdacore.compute.arrays import Bools, Floats, Ints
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
    """Some rows of a table's head. A cell is a value (a number or time), a word, or missing."""

    table: Table
    decimal: cells.Decimal
    text: Array
    numbers: Floats
    is_value: Bools
    is_word: Bools
    row_numbers: Ints
    """Each row's number in the whole table, from 1."""
    last_row: int | None = None
    title: str = ""

    @classmethod
    def of(cls, table: Table, reading: Reading) -> "Grid":
        flat = cells.tidy(flatten(table.head, table.width))
        decimal = table.decimal_mark(flat, reading.decimal)
        numbers = cells.to_numbers(flat, decimal)
        infinite = cells.is_infinite(numbers)
        missing = cells.is_missing(flat, reading.missing) | infinite
        numbers[missing] = np.nan
        is_word = np.isnan(numbers) & ~missing
        is_word[np.flatnonzero(is_word)] = ~cells.matches(flat.filter(is_word), MOMENT)
        if (is_word | missing).all():
            within = " within ±1e33" if infinite.any() else ""
            raise InputError(f"it holds no numbers{within}, so no curves.")
        kinds: list[Array] = [cells.strings(flat), numbers, ~is_word & ~missing, is_word]
        text, values, is_value, words = (kind.reshape(-1, table.width) for kind in kinds)
        return cls(table, decimal, text, values, is_value, words, np.arange(len(text)) + 1)

    def take(self, rows: slice | Ints) -> "Grid":
        fields = "text", "numbers", "is_value", "is_word", "row_numbers"
        return replace(self, **{name: getattr(self, name)[rows] for name in fields})

    def below(self, start: int) -> "Grid":
        """The rows from this one on that hold a value."""
        return self.take(start + np.flatnonzero(self.is_value[start:].any(axis=1)))

    def number(self, row: int | None) -> int | None:
        return None if row is None else int(self.row_numbers[0] + row)

    @cached_property
    def filled(self) -> Bools:
        return np.asarray(self.text != "")

    @cached_property
    def numeric(self) -> Bools:
        """Which columns hold mostly numbers."""
        n_numbers = (~np.isnan(self.numbers)).sum(axis=0)
        return np.asarray(2 * n_numbers >= np.maximum(1, (self.is_value | self.is_word).sum(0)))

    @cached_property
    def blank(self) -> Bools:
        """Which columns hold nothing."""
        return np.asarray(~(self.is_value | self.is_word).any(axis=0))

    def is_code(self, place: int) -> bool:
        """Whether a column of mostly numbers would lose something as numbers, as `007` would."""
        is_spelt = cells.matches(pa.array(self.text[:, place], pa.string()), r"^(0\d|\d{16})")
        return bool(self.is_word[:, place].sum() > len(self.text) / 10 or is_spelt.any())


def _kinds_of_rows(grid: Grid) -> tuple[Bools, Bools, Bools]:
    """The columns of values; the rows that are full of values; and those with words there."""
    is_value, is_word = grid.is_value, grid.is_word
    n_values = is_value.sum(axis=1)
    typical = np.median(np.repeat(n_values, n_values))  # The row that a typical value is in.
    full = 2 * n_values > typical
    columns = is_value[full].sum(axis=0) >= np.maximum(1, is_word[full].sum(axis=0))
    has_words = is_word[:, columns].sum(axis=1) >= np.maximum(1, is_value[:, columns].sum(axis=1))
    return columns, full, has_words & ~is_value[:, columns.argmax()]


def find_headers(grid: Grid) -> tuple[list[int], int]:
    """The rows of names, and the first row below them, which may yet be a header of numbers."""
    if grid.table.has_names:
        return [0], 1
    (columns, full, wordy), filled = _kinds_of_rows(grid), grid.filled
    # Lines of words split the rows into stretches; a title may hold a short stretch of numbers.
    stretch = np.cumsum(wordy)
    sizes = np.bincount(stretch, full & ~wordy)
    first = int((full & ~wordy & (sizes[stretch] >= min(5, sizes.max() / 4))).argmax())

    columns = columns & filled[first:].any(axis=0)  # A summary above may be wider than the table.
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
    may_stand_off = only_words & (filled[:first].sum(axis=1) < 2 * filled[first:].any(0).sum())
    nearest = [r for r in above[:2] if is_header[r] and (r == above[0] or may_stand_off[r])]
    if not nearest:
        has_words = np.asarray(grid.is_word[:, columns].any(axis=1))
        while first and grid.is_value[first - 1].sum() >= 2 and not has_words[first - 1]:
            first -= 1
        return [], first
    # A row that fills columns which the table leaves empty belongs to a preamble.
    top, used = nearest[0], filled[nearest[0] :].any(axis=0)
    is_header &= filled[:first, ~used].sum(axis=1) <= used.sum() / 4
    # Over two columns, a line such as `Points, 401` looks like a header too.
    is_named = only_words | (columns.sum() > 2)
    while (
        top and is_header[top - 1] and is_named[top - 1] and (is_named[top] or not filled[top, 0])
    ):
        top -= 1
    start = above[0] + 1
    # Under several headers, a row with no values is one more.
    if top < nearest[0]:
        start += int(grid.is_value[start:].any(axis=1).argmax())
    # Below the names, a row may describe just a few of the columns.
    bottom = above[0] if filled[above[0]].sum() > 1 and grid.is_word[above[0], 0] else nearest[0]
    return [row for row in range(top, bottom + 1) if filled[row].any()], start


@dataclass
class _Run:
    """Rows of values, with the lines above them."""

    top: int
    start: int
    stop: int
    header: tuple[str, ...]
    title: str
    extent: int
    """How many columns it spans."""
    lead: str
    """Whether its first cells are `numbers`, `times` or `words`."""
    n_values: int

    def is_shaped_like(self, other: "_Run") -> bool:
        low, high = sorted((self.extent, other.extent))
        return self.lead == other.lead and low >= 0.75 * high


def find_blocks(grid: Grid) -> list[Grid]:
    """The tables that stand below one another, without preambles and footers of another shape."""
    found: list[_Run] = []
    for run in [] if grid.table.has_names else _runs(grid):
        if found and _continues(found[-1], run, grid):
            found[-1].stop, found[-1].n_values = run.stop, found[-1].n_values + run.n_values
        else:
            found.append(run)
    tables = [one for one in found if one.stop - one.start >= _MIN_BLOCK_ROWS]
    if len(found) < 2 or not tables:
        return [grid]
    main = max(tables, key=lambda one: one.n_values)
    alike = [one for one in tables if one.is_shaped_like(main)]
    kept = [
        one
        for one in tables
        if (one in alike and (one.header == main.header or 4 * one.n_values > main.n_values))
        or 3 * one.n_values > 2 * sum(other.n_values for other in alike)
    ]
    grids = []
    for one in kept:
        # A header of numbers may have been taken for a small block of its own.
        before = [o for o in tables if o.stop <= one.top and (o in kept or o.extent != one.extent)]
        rows = slice(before[-1].stop if before else 0, None if one is found[-1] else one.stop)
        title = one.title if len(kept) > 1 else ""
        grids.append(replace(grid.take(rows), last_row=rows.stop, title=title))
    return grids


def _runs(grid: Grid) -> list[_Run]:
    """The stretches of values between lines of words. Blank lines alone part nothing."""
    columns, _, wordy = _kinds_of_rows(grid)
    n_filled = grid.filled.sum(axis=1)
    # A title may be a number, such as a wavelength.
    is_data = grid.is_value[:, columns].any(axis=1) & ~wordy & (n_filled > (columns.sum() > 2))
    data = np.flatnonzero(is_data)
    n_lines = np.cumsum(~is_data & grid.is_word.any(axis=1))
    edges = [0, *(1 + np.flatnonzero(np.diff(n_lines[data]))), len(data)]
    runs: list[_Run] = []
    for rows in (data[low:high] for low, high in pairwise(edges) if high > low):
        top, start, stop = runs[-1].stop if runs else 0, int(rows[0]), int(rows[-1]) + 1
        own = grid.take(rows)
        first, last = np.flatnonzero(own.filled.any(axis=0))[[0, -1]]
        is_number, is_value = ~np.isnan(own.numbers[:, first]), own.is_value[:, first]
        lead = (
            "numbers" if is_number.mean() > 0.5 else "times" if is_value.mean() > 0.5 else "words"
        )
        lines = top + np.flatnonzero(n_filled[top:start] > max(1, n_filled[rows].max() / 2))
        header = tuple(grid.text[lines[-1]]) if len(lines) else ()
        # The title is the first of the lines of one cell that stand right above the header.
        title = ""
        for row in reversed(range(top, start)):
            if n_filled[row] == 1:
                title = grid.text[row][grid.filled[row]][0]
            elif title:
                break
        runs.append(_Run(top, start, stop, header, title, last + 1, lead, own.is_value.sum()))
    return runs


def _continues(block: _Run, run: _Run, grid: Grid) -> bool:
    """Whether more rows of values belong to the table above them."""
    if not run.is_shaped_like(block):
        # A row of words among the curves, or a short curve, starts no table.
        return run.lead == block.lead == "words" and not run.header and not run.title
    if run.header == block.header != () and not run.title and run.start - run.top == 1:
        return True  # Files that were joined end to end.
    place = grid.filled[run.start].argmax()
    if grid.text[block.start, place] == grid.text[run.start, place] and (run.title or run.header):
        return False
    if run.header == block.header:
        return not (run.title and any(names.axis_rank(cell) > 1 for cell in run.header[:2]))
    # A row that says OVER throughout is no header.
    return not run.header or (run.extent > 2 and len(set(run.header) - {""}) <= run.extent / 2)

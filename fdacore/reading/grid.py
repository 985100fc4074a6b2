"""The head of a table, with the kind of each cell, and where its titles, headers and data lie."""

from dataclasses import dataclass

import numpy as np

from fdacore.compute.arrays import Bools, Floats
from fdacore.errors import InputError
from fdacore.reading import cells
from fdacore.reading.context import Context
from fdacore.reading.dates import MOMENT
from fdacore.reading.parts import Array
from fdacore.reading.table import Table, flatten

LEADING = 40
"""Ids, times and captions are looked for among this many first columns."""


@dataclass(frozen=True)
class Grid:
    """The first rows of a table. A cell is a value (a number or a time), a word, or missing."""

    table: Table
    decimal: str
    text: Array
    numbers: Floats
    is_value: Bools
    is_word: Bools
    headers: list[int]
    """Rows of names above the data."""
    first: int
    """The first row below them. It may yet be a header made of numbers."""

    @property
    def width(self) -> int:
        return int(self.text.shape[1])

    def rows_from(self, start: int) -> list[int]:
        """The rows from this one on that are not blank."""
        return [start + int(row) for row in np.flatnonzero((self.text[start:] != "").any(axis=1))]

    def numeric(self, start: int) -> Bools:
        """Which columns hold mostly numbers, from a row on."""
        rows = start + np.flatnonzero(self.is_value[start:].any(axis=1))
        n_numbers = (~np.isnan(self.numbers[rows])).sum(axis=0)
        n_filled = (self.is_value | self.is_word)[rows].sum(axis=0)
        return np.asarray((n_numbers > 0) & (2 * n_numbers >= n_filled))

    def blank(self, start: int) -> Bools:
        """Which columns hold nothing, from a row on."""
        return np.asarray(~(self.is_value | self.is_word)[start:].any(axis=0))

    def names(self, row: int | None) -> list[str]:
        """The columns' names in a header row, if there is one."""
        given = [""] * self.width if row is None else self.text[row]
        return [name or f"column {place + 1}" for place, name in enumerate(given)]

    def count_titles(self, start: int, used: list[int], context: Context) -> None:
        """Record the rows above the data that were put to no use."""
        unused = [row for row in self.rows_from(0) if row < start and row not in used]
        example = " ".join(self.text[unused[0]]).strip() if unused else ""
        context.drop(len(unused), "row", "a title or a further header", example)


def survey(table: Table, context: Context) -> Grid:
    """Classify the head's cells, and find where the data start."""
    shape = len(table.head), max(map(len, table.head), default=0)
    flat = cells.tidy(flatten(table.head, shape[1]))
    decimal = table.decimal or cells.decimal_mark(flat, shape[1], table.delimiter, context)
    numbers = cells.to_numbers(flat, decimal)
    infinite = cells.is_infinite(numbers)
    missing = cells.is_missing(flat, context) | infinite
    numbers[missing] = np.nan
    is_value = (~np.isnan(numbers) | (cells.matches(flat, MOMENT) & ~missing)).reshape(shape)
    is_word = ~is_value & ~missing.reshape(shape)
    text = cells.strings(flat).reshape(shape)
    if not is_value.any():
        within = " within ±1e33" if infinite.any() else ""
        raise InputError(f"it holds no numbers{within}, so no curves.")
    headers, first = ([0], 1) if table.has_names else _find_data(text, is_value, is_word)
    return Grid(table, decimal, text, numbers.reshape(shape), is_value, is_word, headers, first)


def _find_data(text: Array, is_value: Bools, is_word: Bools) -> tuple[list[int], int]:
    """The rows of names, and the first row of values below them."""
    n_values = is_value.sum(axis=1)
    typical = np.median(np.repeat(n_values, n_values))  # The row that a typical value is in.
    full = 2 * n_values > typical
    columns = is_value[full].sum(axis=0) >= np.maximum(1, is_word[full].sum(axis=0))
    n_words = is_word[:, columns].sum(axis=1)
    wordy = (n_words >= np.maximum(1, is_value[:, columns].sum(axis=1))) & (
        ~is_value[:, columns.argmax()]
    )
    # Lines of words split the rows into stretches; a title may hold a short stretch of numbers.
    stretch = np.cumsum(wordy)
    sizes = np.bincount(stretch, full & ~wordy)
    first = int((full & ~wordy & (sizes[stretch] >= min(5, sizes.max() / 4))).argmax())

    filled = text != ""
    is_setting = np.array([row[0].endswith((":", "=")) for row in text[:first]], dtype=bool)
    share = filled[:first, columns].mean(axis=1) if columns.any() else np.zeros(first)
    is_header = (wordy | full)[:first] & (share >= 0.5) & ~is_setting
    if filled[first].sum() > 1:
        is_header &= filled[:first, 1:].any(axis=1)
    above = [row for row in reversed(range(first)) if wordy[row] or full[row]]
    # A rule or a line such as `[Data]` may stand between the names and the data.
    only_words = np.asarray(is_word[:first, columns].all(axis=1))
    nearest = [row for row in above[:2] if is_header[row] and (row == above[0] or only_words[row])]
    if not nearest:
        while first and n_values[first - 1] >= 2 and not n_words[first - 1]:
            first -= 1
        return [], first
    top = nearest[0]
    # Over two columns, a line such as `Points, 401` looks like a header too.
    while top and is_header[top - 1] and (columns.sum() > 2 or only_words[top - 1 : top + 1].all()):
        top -= 1
    return list(range(top, nearest[0] + 1)), above[0] + 1

"""A table of cells from any format: its first rows to look at, and its body to stream."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple, get_args

import numpy as np
import pyarrow as pa

from fdacore.errors import InputError
from fdacore.reading import limits
from fdacore.reading.cells import Decimal, decimal_mark, strings
from fdacore.reading.limits import MAX_SHEET_CELLS, curves_per_chunk
from fdacore.reading.parts import Array

HEAD_ROWS = 6000
HEAD_CELLS = 200_000
MIN_HEAD_ROWS = 12


class RowRange(NamedTuple):
    """Rows that can be read without those before them."""

    n_before: int
    batches: Callable[[], Iterable[pa.Table]]


@dataclass(frozen=True)
class Table:
    """Rows of cells, before anything is known of their meaning."""

    head: list[list[str]]
    is_whole: bool
    """Whether the head is all of the table."""
    rows: Callable[[], Iterable[list[str]]]
    body: Callable[[int, list[int], str], Iterable[pa.Table]] | None = None
    """A faster way to the rows from a given one on, all as wide as the head. It is told which
    columns should be numbers, and their decimal mark, and may return those parsed or as text."""
    sheet: str = ""
    delimiter: str = ""
    encoding: str = ""
    decimal: Decimal | None = None
    """The decimal mark, if the format settles it."""
    has_names: bool = False
    """Whether the format itself says that the first row is the header."""
    n_rows: int = 0
    """About how many rows it has, if it may be too large to hold."""
    has_footer: bool = False
    """Whether its last line has another number of cells than its rows."""
    ranges: Sequence[RowRange] = ()
    """All rows below the header, if the format stores them in parts."""

    def is_spilled(self, cut: str | None) -> bool:
        """Whether, as a long table, it is cut on disk."""
        return cut == "day" and self.n_rows > 2 * limits.SPILLED_ROWS

    @cached_property
    def width(self) -> int:
        return max(map(len, self.head), default=0)

    def decimal_mark(self, cells: pa.Array, option: str) -> Decimal:
        """What the format, the option or the head's `cells` say that the decimal mark is."""
        given = next((mark for mark in get_args(Decimal) if mark == option), None)
        return self.decimal or given or decimal_mark(cells, self.width, self.delimiter)

    def whole(self) -> "Table":
        """The table with all its rows in the head."""
        rest = islice(self.rows(), len(self.head), MAX_SHEET_CELLS // self.width + 1)
        return replace(self, head=[*self.head, *rest], is_whole=True)

    def row(self, number: int | None) -> Array:
        """The cells of a row, by its number from 1. With no number, blank cells."""
        rows = self.head if (number or 0) <= len(self.head) else self.rows()
        cells = list(islice(rows, number - 1, number)) if number else []
        return strings(flatten(cells or [[]], self.width))

    def batches(
        self, start: int, stop: int | None, numeric: list[int], decimal: str
    ) -> Iterator[pa.Table]:
        if self.body and stop is None and not self.is_whole and start <= len(self.head):
            yield from self.body(start, numeric, decimal)
            return
        rows = islice(self.head if self.is_whole else self.rows(), start, stop)
        while batch := list(islice(rows, curves_per_chunk(self.width))):
            yield batch_of(batch, self.width)


def take_head(rows: Iterable[list[str]]) -> tuple[list[list[str]], bool]:
    """Enough first rows to tell the layout, and whether they are all."""
    head: list[list[str]] = []
    n_cells = n_wide = 0
    for row in rows:
        if len(head) >= HEAD_ROWS or (n_cells >= HEAD_CELLS and n_wide >= MIN_HEAD_ROWS):
            return head, False
        head.append(row)
        n_cells += len(row)
        n_wide += len(row) * 100 > n_cells
    return head, True


def flatten(rows: Sequence[list[str]], width: int) -> pa.Array:
    """All cells, row after row, with short rows padded."""
    if len(rows) * width > MAX_SHEET_CELLS:
        raise InputError(
            f"its rows, of up to {width:,} cells, make over {MAX_SHEET_CELLS:,} cells."
        )
    cells: list[str] = []
    for row in rows:
        if len(row) > width and any(cell.strip() for cell in row[width:]):
            raise InputError(
                f"the row that starts {row[0][:40]!r} has {len(row)} cells, "
                f"but the first rows have at most {width}."
            )
        cells += row if len(row) == width else row[:width] + [""] * (width - len(row))
    return pa.array(cells, pa.string())


def batch_of(rows: Sequence[list[str]], width: int) -> pa.Table:
    """Rows of text as a batch of a table's body."""
    n_rows = len(rows)
    by_column = flatten(rows, width).take(np.arange(n_rows * width).reshape(-1, width).T.ravel())
    columns = [by_column.slice(place * n_rows, n_rows) for place in range(width)]
    return pa.table(columns, names=[str(place) for place in range(width)])

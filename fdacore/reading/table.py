"""A table of cells from any format: its first rows to look at, and its body to stream."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fdacore.errors import InputError
from fdacore.reading.limits import MAX_SHEET_CELLS

HEAD_ROWS = 3000
HEAD_CELLS = 100_000
MIN_HEAD_ROWS = 12

Body = Callable[[int, list[int], str], Iterable[pa.Table]]


@dataclass(frozen=True)
class Table:
    """Rows of cells, before anything is known of their meaning."""

    head: list[list[str]]
    body: Body
    """Batches of the rows from a given one on, all as wide as the head. It is told which columns
    should be numbers, and their decimal mark, and may return those parsed or as text."""
    delimiter: str = ""
    decimal: str = ""
    """The decimal mark, if the format settles it."""
    has_names: bool = False
    """Whether the format itself says that the first row is the header."""


def table_of(rows: list[list[str]], decimal: str) -> Table:
    """Rows of one length, held in memory, as a table."""
    return Table(
        take_head(rows), lambda start, *_: [batch_of(rows[start:], len(rows[0]))], decimal=decimal
    )


def take_head(rows: Iterable[list[str]]) -> list[list[str]]:
    """Enough first rows to tell the layout."""
    head: list[list[str]] = []
    n_cells = n_wide = 0
    for row in rows:
        head.append(row)
        n_cells += len(row)
        n_wide += len(row) * 100 > n_cells
        if len(head) >= HEAD_ROWS or (n_cells >= HEAD_CELLS and n_wide >= MIN_HEAD_ROWS):
            break
    return head


def flatten(rows: Sequence[list[str]], width: int) -> pa.Array:
    """All cells, row after row, with short rows padded."""
    if len(rows) * width > MAX_SHEET_CELLS:
        raise InputError(f"rows of up to {width:,} cells are too uneven to be a table.")
    cells: list[str] = []
    for row in rows:
        cells += row[:width]
        cells += [""] * (width - len(row))
    return pa.array(cells, pa.string())


def batch_of(rows: Sequence[list[str]], width: int) -> pa.Table:
    """Rows of text as a batch of a table's body."""
    n_rows = len(rows)
    by_column = flatten(rows, width).take(np.arange(n_rows * width).reshape(-1, width).T.ravel())
    columns = [by_column.slice(place * n_rows, n_rows) for place in range(width)]
    return pa.table(columns, names=[str(place) for place in range(width)])

"""Tables that stand below one another, as blocks in one file or sheet."""

from itertools import dropwhile, takewhile

import numpy as np

from fdacore.reading import cells, names
from fdacore.reading.context import Context
from fdacore.reading.grid import Grid, survey
from fdacore.reading.parts import Array, Part
from fdacore.reading.sections import read_sections
from fdacore.reading.table import Table, table_of
from fdacore.reading.tables import read_table

_MIN_BLOCK_ROWS = 4


def read_blocks(table: Table, context: Context) -> list[Part]:
    """The curves of a table, which may be several: a plate reader writes one for each signal."""
    grid = survey(table, context)
    blocks = _blocks(grid)
    if not blocks:
        return read_table(grid, context)
    return read_sections(
        dict.fromkeys(blocks, 1),
        lambda title, record: read_table(survey(blocks[title], record), record),
        "block",
        context,
    )


def _blocks(grid: Grid) -> dict[str, Table]:
    """The tables that stand below one another, by title, if there are several."""
    if not _block_starts(grid.text):
        return {}
    batches = grid.table.body(0, [], grid.decimal)
    text = np.vstack([np.transpose([cells.strings(c) for c in batch.columns]) for batch in batches])
    starts = _block_starts(text)
    titles = names.distinct([title or f"block {n}" for n, title in enumerate(starts.values(), 1)])
    tables = (table_of(rows.tolist(), grid.decimal) for rows in np.split(text, list(starts)[1:]))
    return dict(zip(titles, tables, strict=False))


def _block_starts(text: Array) -> dict[int, str]:
    """Each block's first row and title, where a header that names the axis recurs under titles.

    A header that recurs with no title comes from files that were joined, and starts no block.
    """
    n_filled = (text != "").sum(axis=1)
    is_long = 2 * n_filled > n_filled.max()
    for column in text.T[:2]:
        caption = next((c for c in column[is_long][:10] if names.axis_rank(c) > 1), None)
        starts = {}
        for header in np.flatnonzero(is_long & (column == caption)):
            # A row of cycle numbers may stand between the title and the header.
            end = start = header - (header > 0 and is_long[header - 1])
            while start and not is_long[start - 1]:
                start -= 1
            if n_filled[start:end].any():
                starts[int(start)] = _title(text[start:end])
            elif not starts:
                starts[0] = ""
        if len(starts) > 1 and np.diff(list(starts)).min() > _MIN_BLOCK_ROWS:
            return starts
    return {}


def _title(rows: Array) -> str:
    """The first of the lines of one cell with which these rows end."""
    lines = [row[row != ""] for row in rows]
    upward = dropwhile(lambda line: not len(line), reversed(lines))
    return str(["", *(line[0] for line in takewhile(lambda line: len(line) == 1, upward))][-1])

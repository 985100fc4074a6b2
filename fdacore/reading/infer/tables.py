"""The specs of a file's sheets and blocks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fdacore.errors import listed
from fdacore.reading import names
from fdacore.reading.columns import Columns
from fdacore.reading.formats.table import Table
from fdacore.reading.infer import checks
from fdacore.reading.infer.grid import Grid, blocks, survey
from fdacore.reading.infer.headers import find_axis_row
from fdacore.reading.infer.layout import find_axis_column, lies_in_rows
from fdacore.reading.infer.roles import AS_BEFORE, Precedent
from fdacore.reading.infer.rows import rows_spec
from fdacore.reading.infer.tall import tall_spec
from fdacore.reading.summary import Log, located
from fdacore.settings.reading import Reading
from fdacore.settings.spec import TableSpec

_MINOR = 0.25
"""A sheet with under this share of the fullest sheet's numbers holds notes, not curves."""


class Specified(NamedTuple):
    table: Table
    spec: TableSpec
    columns: Columns | None = None
    """The table's columns, if inference has loaded them."""


def infer(
    tables: list[Table], reading: Reading, earlier: Sequence[TableSpec], log: Log
) -> Iterator[Specified]:
    """The spec of each table that holds curves. `earlier` specs guide those that they fit."""
    sizes = {table.sheet: _count_numbers(table) if len(tables) > 1 else 1 for table in tables}
    sheets, reading = _chosen(sizes, "sheet", reading, log)
    for table in (table for table in tables if table.sheet in sheets):
        others = f" (of {listed(list(sizes))}; --channel picks one)" if len(tables) > 1 else ""
        with located(table.sheet and f"sheet {table.sheet!r}{others}"):
            grids = blocks(survey(table, reading))
            if not table.is_whole and (len(grids) > 1 or grids[0].last_row):
                grids = blocks(survey(table.whole(), reading))
            titles = [grid.title or f"block {n}" for n, grid in enumerate(grids, 1)]
            titles = names.distinct(titles) if len(grids) > 1 else [""]
            chosen, own = _chosen(dict.fromkeys(titles, 1), "block", reading, log)
            for title, grid in zip(titles, grids, strict=True):
                if title in chosen:
                    with located(
                        title and f"block {title!r} (of {listed(titles)}; --channel picks one)"
                    ):
                        spec, columns = _spec(grid, own, earlier, log)
                    place = {"sheet": table.sheet, "title": title, "last_row": grid.last_row}
                    spec = spec.model_copy(update=place | {"decimal": grid.decimal})
                    yield Specified(grid.table, spec, columns)


def _count_numbers(table: Table) -> int:
    return sum(cell[-1:].isdigit() for row in table.rows() for cell in row)


def _chosen(
    sizes: dict[str, int], kind: str, reading: Reading, log: Log
) -> tuple[list[str], Reading]:
    """The sheets or blocks to read, and the options with only the channels within them left."""
    titles = list(sizes)
    asked = {n: names.find(n, titles) for n in reading.channel if not n.isdigit() or n in titles}
    within = tuple(name for name in reading.channel if asked.get(name) is None)
    chosen = [titles[place] for place in asked.values() if place is not None]
    chosen = chosen or [title for title in titles if sizes[title] >= _MINOR * max(sizes.values())]
    for title in titles:
        log.drop(title not in chosen, kind, "not chosen, or with few numbers", title)
    return chosen, reading.model_copy(update={"channel": within})


def _spec(
    grid: Grid, reading: Reading, earlier: Sequence[TableSpec], log: Log
) -> tuple[TableSpec, Columns | None]:
    checks.cells_line_up(grid)
    row = find_axis_row(grid, reading)
    precedent = Precedent.of(earlier, grid, row, is_final=reading.spec is not None)
    if precedent.spec and not precedent.roles and reading.header == "auto":
        row = None
    if row is None:
        checks.records_are_alike(grid)
    column = find_axis_column(grid, row, reading)
    # A name such as `Wavelength` may stand before a header as well as over a column.
    is_settled = precedent.spec and not (
        precedent.spec.layout == "columns" and row and not (column and column.ordered)
    )
    if precedent.spec and is_settled and reading.layout == "auto" and reading.time is None:
        in_rows, why = precedent.spec.layout == "rows", AS_BEFORE
    else:
        in_rows, why = lies_in_rows(grid, row, column, reading)
    if in_rows:
        spec, columns = rows_spec(grid, row, why, reading, precedent), None
    else:
        spec, columns = tall_spec(grid, row, column, why, reading, precedent, log)
    if reading.layout == "auto":
        checks.values_are_numbers(grid, spec)
    return spec, columns

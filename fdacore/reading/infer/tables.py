"""The specs of a file's sheets and blocks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fdacore.errors import listed
from fdacore.reading import names
from fdacore.reading.columns import Columns
from fdacore.reading.formats.table import Table
from fdacore.reading.infer import checks
from fdacore.reading.infer.grid import Grid, find_blocks
from fdacore.reading.infer.headers import find_axis_row
from fdacore.reading.infer.layout import find_axis_column, lies_in_rows
from fdacore.reading.infer.roles import AS_BEFORE, fits
from fdacore.reading.infer.rows import rows_spec
from fdacore.reading.infer.tall import tall_spec
from fdacore.reading.summary import Log, located
from fdacore.settings.reading import Reading
from fdacore.settings.spec import TableSpec

_MAX_FOOTED_CELLS = 1_000_000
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
        with located(_among("sheet", table.sheet, list(sizes))):
            grids = find_blocks(Grid.of(table, reading))
            # A footer may hold a table of its own, such as a calibration.
            is_footed = table.has_footer and table.n_rows * table.width <= _MAX_FOOTED_CELLS
            if not table.is_whole and (len(grids) > 1 or grids[0].last_row or is_footed):
                grids = find_blocks(Grid.of(table.whole(), reading))
            titles = [grid.title or f"block {n}" for n, grid in enumerate(grids, 1)]
            titles = names.distinct(titles) if len(grids) > 1 else [""]
            chosen, own = _chosen(dict.fromkeys(titles, 1), "block", reading, log)
            for title, grid in zip(titles, grids, strict=True):
                if title in chosen:
                    with located(_among("block", title, titles)):
                        spec, columns = _spec(grid, own, earlier, log)
                    place = {"sheet": table.sheet, "title": title, "last_row": grid.last_row}
                    spec = spec.model_copy(update=place | {"decimal": grid.decimal})
                    yield Specified(grid.table, spec, columns)


def _among(kind: str, title: str, titles: list[str]) -> str:
    others = f" (of {listed(titles)}; --channel picks one)" if len(titles) > 1 else ""
    return title and f"{kind} {title!r}{others}"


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
    grid: Grid, reading: Reading, specs: Sequence[TableSpec], log: Log
) -> tuple[TableSpec, Columns | None]:
    """Headers, then the way the curves run, then each column's role, then the checks."""
    head = find_axis_row(grid, reading.header)
    earlier = next((spec for spec in specs if fits(spec, head, reading.spec is not None)), None)
    if earlier and not earlier.header_rows and reading.header == "auto":
        head = head.without_axis()
    checks.rows_are_alike(head)
    column = find_axis_column(head, reading)
    # A name such as `Wavelength` may stand before a header as well as over a column.
    is_turned = head.labels and not (column and column.is_ordered)
    is_open = reading.layout == "auto" and reading.time is None
    if earlier and is_open and not (earlier.layout == "columns" and is_turned):
        in_rows, why = earlier.layout == "rows", AS_BEFORE
    else:
        in_rows, why = lies_in_rows(head, column, reading)
    if in_rows:
        spec, columns = rows_spec(head, reading, earlier), None
    else:
        spec, columns = tall_spec(head, column, reading, earlier, log)
    if reading.layout == "auto":
        checks.values_are_numbers(head, spec)
    return spec.model_copy(update={"why": why}), columns

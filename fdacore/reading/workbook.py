"""Spreadsheets: each sheet is a table, and sheets of one shape are channels."""

import datetime
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from fdacore.errors import InputError
from fdacore.reading import names
from fdacore.reading.cells import decimal_mark
from fdacore.reading.context import Context, located
from fdacore.reading.limits import MAX_SHEET_CELLS, MAX_UNPACKED_BYTES
from fdacore.reading.parts import Block, Part, join_blocks
from fdacore.reading.summary import listed
from fdacore.reading.table import HEAD_ROWS, Table, batch_of, take_head
from fdacore.reading.tables import read_table

_MINOR = 0.25
"""A sheet with under this share of the fullest sheet's numbers holds notes, not curves."""


def read_workbook(path: Path, context: Context) -> Part:
    """The curves of a workbook's sheets."""
    sheets = _load(path, context)
    titles = list(sheets)
    asked = {
        name: names.find(name, titles)
        for name in context.reading.channel
        if not name.isdigit() or name in titles
    }
    chosen = [titles[place] for place in asked.values() if place is not None]
    rest = tuple(name for name in context.reading.channel if asked.get(name) is None)
    if not chosen:
        sizes = {title: _count_numbers(sheet) for title, sheet in sheets.items()}
        chosen = [title for title in titles if sizes[title] >= _MINOR * max(sizes.values())]
    parts: dict[str, Part] = {}
    for title in chosen:
        trial = Context(context.reading.model_copy(update={"channel": rest}))
        place = f"sheet {title!r}" + (f" (of {listed(titles)})" if len(titles) > 1 else "")
        with located(place):
            part = read_table(_table(sheets[title], trial), trial)
            parts[title] = replace(part, blocks=list(part.blocks))
        context.repeat(trial)
    for title in titles:
        context.drop(title not in chosen, "sheet", "not chosen, or with few numbers", title)
    return parts[chosen[0]] if len(parts) == 1 else _as_channels(parts)


def _load(path: Path, context: Context) -> dict[str, list[list[object]]]:
    sheets: dict[str, list[list[object]]] = {}
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(item.file_size for item in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise InputError(
                        f"it unpacks to over {MAX_UNPACKED_BYTES:,} bytes. Save it as CSV."
                    )
        with (
            path.open("rb") as file,
            CalamineWorkbook.from_filelike(file) as book,
        ):
            for about in book.sheets_metadata:
                is_shown = about.visible == SheetVisibleEnum.Visible
                if about.typ != SheetTypeEnum.WorkSheet:
                    continue
                if not is_shown and about.name not in context.reading.channel:
                    context.drop(1, "sheet", "hidden", about.name)
                    continue
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                if sheet.height * sheet.width > MAX_SHEET_CELLS:
                    raise InputError(f"sheet {about.name!r} has over {MAX_SHEET_CELLS:,} cells.")
                if sheet.height:
                    sheets[about.name] = [list(row) for row in sheet.to_python()]
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise InputError(f"it cannot be read as a workbook ({error}).") from None
    if not sheets:
        raise InputError("its sheets are empty.")
    return sheets


def _count_numbers(sheet: list[list[object]]) -> int:
    """How many cells hold a number or a date, stored as text or not."""
    return sum(not isinstance(c, str) or c[-1:].isdigit() for row in sheet for c in row)


def _table(sheet: list[list[object]], context: Context) -> Table:
    typed = [cell if isinstance(cell, str) else "" for row in sheet[:HEAD_ROWS] for cell in row]
    decimal = decimal_mark(pa.array(typed), len(sheet[0]), "", context)
    rows = [[_spell(cell, decimal) for cell in row] for row in sheet]

    def body(start: int, numeric: list[int], decimal: str) -> list[pa.Table]:
        return [batch_of(rows[start:], len(rows[0]))]

    return Table(take_head(rows), body, decimal=decimal)


def _spell(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", "," if decimal == "comma" else ".")
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(cell, datetime.datetime) and cell.microsecond in range(995_000, 1_000_000):
        # Filling a column with times leaves them a few milliseconds short.
        return str(cell.replace(microsecond=0) + datetime.timedelta(seconds=1))
    return str(cell)


def _as_channels(parts: dict[str, Part]) -> Part:
    first, *_ = parts.values()
    blocks = {title: join_blocks(list(part.blocks)) for title, part in parts.items()}
    lead, *_ = blocks.values()
    values = []
    for title, block in blocks.items():
        order = _same_curves(lead, block)
        if order is None or not np.array_equal(parts[title].axis.values, first.axis.values):
            raise InputError(
                f"the sheets {listed(list(parts))} differ in their curves or axes, so they are "
                "not channels of one sample. Pick one with --channel NAME."
            )
        values.append(block.values[order])
    channels = tuple(
        title if len(part.channels) == 1 else f"{title} {channel}"
        for title, part in parts.items()
        for channel in part.channels
    )
    joined = replace(lead, values=np.concatenate(values, axis=1))
    return replace(first, blocks=[joined], channels=channels, attrs={})


def _same_curves(lead: Block, block: Block) -> list[int] | None:
    """Where each of the first sheet's curves stands in another sheet, if all do."""
    if len(lead.values) != len(block.values):
        return None
    if lead.ids is None or block.ids is None:
        return list(range(len(lead.values)))
    wanted, found = (names.distinct([n.casefold() for n in ids]) for ids in (lead.ids, block.ids))
    if set(wanted) == set(found):
        places = {name: place for place, name in enumerate(found)}
        return [places[name] for name in wanted]
    # A few names may have been typed differently.
    return list(range(len(found))) if np.mean(np.equal(wanted, found)) >= 0.5 else None

"""Spreadsheets, each sheet as a table."""

import datetime
import zipfile
from pathlib import Path

import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from fdacore.errors import InputError
from fdacore.reading.cells import decimal_mark
from fdacore.reading.context import Context
from fdacore.reading.limits import MAX_SHEET_CELLS, MAX_UNPACKED_BYTES
from fdacore.reading.parts import Part
from fdacore.reading.sections import read_sections
from fdacore.reading.stacked import read_blocks
from fdacore.reading.table import HEAD_ROWS, Table, table_of

WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_workbook(path: Path, context: Context) -> list[Part]:
    """The curves of a workbook's sheets."""
    sheets = _load(path, context)
    return read_sections(
        {title: _count_numbers(sheet) for title, sheet in sheets.items()},
        lambda title, record: read_blocks(_table(sheets[title], record), record),
        "sheet",
        context,
    )


def first_sheet(path: Path, context: Context) -> Table:
    return _table(next(iter(_load(path, context).values())), context)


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
    return table_of([[_spell(cell, decimal) for cell in row] for row in sheet], decimal)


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

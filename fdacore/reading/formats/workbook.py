"""Spreadsheets, each sheet as a table."""

import datetime
import io
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fdacore.errors import InputError
from fdacore.reading.cells import Decimal, decimal_mark
from fdacore.reading.formats.table import HEAD_ROWS, Table, take_head
from fdacore.reading.limits import MAX_SHEET_CELLS, MAX_UNPACKED_BYTES
from fdacore.reading.summary import Log, located

_CELL = re.compile(rb'<c\s[^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>.*?</c>', re.DOTALL)
_FAR = 1000
"""A few cells beyond this many empty rows or columns are strays."""


def open_workbook(path: Path, decimal: str, asked: Sequence[str], log: Log) -> list[Table]:
    """The sheets that hold anything. A hidden one must be `asked` for."""
    tables = []
    try:
        with _without_strays(path, log) as file, CalamineWorkbook.from_filelike(file) as book:
            for about in book.sheets_metadata:
                if about.typ != SheetTypeEnum.WorkSheet:
                    continue
                if about.visible != SheetVisibleEnum.Visible and about.name not in asked:
                    log.drop(1, "sheet", "hidden", about.name)
                    continue
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                if sheet.height * sheet.width > MAX_SHEET_CELLS:
                    raise InputError(f"sheet {about.name!r} has over {MAX_SHEET_CELLS:,} cells.")
                if sheet.start:
                    with located(f"sheet {about.name!r}"):
                        tables.append(
                            _table(sheet.to_python(), sheet.start[0], about.name, decimal)
                        )
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise InputError(f"it cannot be read as a workbook ({error}).") from None
    if not tables:
        raise InputError("its sheets are empty.")
    return tables


def _without_strays(path: Path, log: Log) -> BinaryIO:
    """The workbook without far-off cells: the library takes memory for all the cells between."""
    if not zipfile.is_zipfile(path):
        return path.open("rb")
    with zipfile.ZipFile(path) as archive:
        if sum(item.file_size for item in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"it unpacks to over {MAX_UNPACKED_BYTES:,} bytes. Save it as CSV.")
        sheets = [name for name in archive.namelist() if re.search(r"worksheets/[^/]+xml$", name)]
        mended = {name: xml for name in sheets if (xml := _near_cells(archive.read(name), log))}
        if not mended:
            return path.open("rb")
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as target:
            for name in archive.namelist():
                target.writestr(name, mended.get(name) or archive.read(name))
    return io.BytesIO(copy.getvalue())


def _near_cells(xml: bytes, log: Log) -> bytes | None:
    """A sheet without its strays, if it has any."""
    if len(xml) > 1 << 24 or not (cells := _CELL.findall(xml)):
        return None
    letters = {name: 0 for name, _ in cells}
    for name in letters:
        letters[name] = sum((letter - 64) * 26**power for power, letter in enumerate(name[::-1]))
    places = np.array([(letters[name], int(row)) for name, row in cells])
    is_stray = np.zeros(len(cells), dtype=bool)
    if np.prod(np.ptp(places, axis=0) + 1.0) > 20 * len(cells) + 100_000:
        for line, far in zip(places.T, (_FAR // 20, _FAR), strict=True):
            used = np.unique(line)
            gaps = used[1:][(np.diff(used) > far) & (used[1:] > np.quantile(line, 0.75))]
            is_stray |= line >= gaps.min(initial=used[-1] + 1)
    strays = {cells[place] for place in np.flatnonzero(is_stray)}
    if not strays:
        return None
    log.drop(len(strays), "cell", "far from the table", b"".join(min(strays)).decode())
    return _CELL.sub(lambda cell: b"" if cell.groups() in strays else cell[0], xml)


def _table(sheet: Sequence[Sequence[object]], n_above: int, name: str, given: str) -> Table:
    typed = [cell if isinstance(cell, str) else "" for row in sheet[:HEAD_ROWS] for cell in row]
    found = decimal_mark(pa.array(typed), len(sheet[0]), "") if given == "auto" else given
    decimal: Decimal = "comma" if found == "comma" else "point"
    # Blank rows above keep the rows' numbers those of the sheet.
    rows = [[""]] * min(n_above, _FAR) + [[_spell(cell, decimal) for cell in row] for row in sheet]
    return Table(*take_head(rows), lambda: rows, sheet=name, decimal=decimal)


def _spell(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", "," if decimal == "comma" else ".")
    if isinstance(cell, datetime.date) and (cell.year, cell.month) <= (1900, 1):
        # A clock that has run past 24 h. Spreadsheets count days from the start of 1900.
        cell = datetime.datetime.fromisoformat(str(cell)) - datetime.datetime(1899, 12, 31)
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(cell.total_seconds(), 3), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    if isinstance(cell, datetime.datetime) and cell.microsecond in range(995_000, 1_000_000):
        # Filling a column with times leaves them a few milliseconds short.
        return str(cell.replace(microsecond=0) + datetime.timedelta(seconds=1))
    return str(cell)

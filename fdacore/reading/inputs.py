"""Each input file, read by the reader of its format."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from fdacore.errors import InputError
from fdacore.reading import columns, rows
from fdacore.reading.context import Context, located
from fdacore.reading.delimited import encoding_of, ends_within_a_row, open_delimited
from fdacore.reading.files import input_files
from fdacore.reading.grid import survey
from fdacore.reading.jcamp import read_jcamp
from fdacore.reading.lookalike import Template
from fdacore.reading.netcdf import read_netcdf
from fdacore.reading.parquet import open_parquet
from fdacore.reading.parts import Part
from fdacore.reading.readings import cut_part
from fdacore.reading.stacked import read_blocks
from fdacore.reading.tables import read_table
from fdacore.reading.workbook import WORKBOOK_STARTS, read_workbook


@dataclass(frozen=True)
class Input:
    """A file's curves, and where the file lies."""

    path: Path
    name: str
    """Its path from the folder that was given."""
    subfolder: str
    part: Part


def read_inputs(
    paths: Sequence[Path], context: Context, join: Path | None, among_files: bool
) -> list[Input]:
    """Open every file of these files and folders, but for the table to `join`."""
    if not paths:
        raise InputError("Give at least one file or folder to read.")
    inputs = [one for path in paths for one in _read_path(path, context, join)]
    if not inputs:
        raise InputError(f"{join} is the only input, but --join takes a table beside the curves.")
    if len({one.name for one in inputs}) < len({one.path for one in inputs}):
        inputs = [replace(one, name=one.path.as_posix()) for one in inputs]
    _refuse_repeated_columns(inputs, context)
    is_alone = len({one.path for one in inputs}) == 1 and not among_files
    return [replace(one, part=_finished(one, is_alone, context)) for one in inputs]


def _read_path(path: Path, context: Context, join: Path | None) -> Iterator[Input]:
    files = input_files([path])
    usual = Counter(file.suffix.lower() for file in files).most_common(1)[0][0]
    template = None
    for file in (file for file in files if not (join and file.resolve() == join.resolve())):
        name = file.name if file == path else file.relative_to(path).as_posix()
        record = context.nested()
        try:
            with located(file):
                alike = template.read(file, record) if template else None
                parts = [alike] if alike else _read_file(file, record)
                if not alike and len(parts) == 1 < len(files):
                    template = Template.of(file, parts[0], record) or template
        except InputError:
            # A picture or a method file among the curves is no reason to stop.
            if file.suffix.lower() in (usual, ".csv", ".xlsx", ".parquet", ".nc"):
                raise
            context.drop(1, "file", "of another kind, with no curves to read", name)
            continue
        context.absorb(record)
        yield from (Input(file, name, name.rpartition("/")[0], part) for part in parts)


def _read_file(path: Path, context: Context) -> list[Part]:
    """A file's curves. Its first bytes tell its format, since instruments invent extensions."""
    with path.open("rb") as file:
        start = file.read(256)
    if start.startswith((b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")):
        return [read_netcdf(path, context)]
    if start.startswith(b"PAR1"):
        return read_table(survey(open_parquet(path), context), context)
    if start.startswith(WORKBOOK_STARTS):
        return read_workbook(path, context)
    if re.search(rb"[\x01-\x08]", start) and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError("this is not text, a workbook, Parquet or NetCDF. Export it as CSV.")
    encoding = encoding_of(path)
    if re.search(rb"(?i)##\s*TITLE\s*=", start):
        text = path.read_text(encoding, errors="replace")
        if re.search(r"(?i)##\s*(JCAMP|XYDATA|XYPOINTS)", text):
            return read_jcamp(text, context)
    table = open_delimited(path, encoding, context.reading.decimal)
    if ends_within_a_row(path, table.delimiter):
        context.note(f"{path.name} may be cut off: its last line is short, and has no line end.")
    return read_blocks(table, context)


def _refuse_repeated_columns(inputs: list[Input], context: Context) -> None:
    """Files that all have the same few columns may each hold one curve of several channels."""
    tables = [one for one in inputs[:2] if one.part.layout == columns.LAYOUT]
    ids = [next(iter(one.part.blocks)).ids for one in tables]
    if len(ids) == 2 and ids[0] is not None and ids[1] is not None and list(ids[0]) == list(ids[1]):
        with located(inputs[0].path):
            columns.refuse_mixed_quantities(list(ids[0]), context)


def _finished(one: Input, is_alone: bool, context: Context) -> Part:
    """The part, cut if the options say so."""
    part = one.part
    if not is_alone and part.layout == columns.LAYOUT:
        # Among files, a file's only column is known by the file's name.
        blocks = [replace(b, ids=None) if len(b.values) == 1 else b for b in part.blocks]
        part = replace(part, blocks=blocks)
    is_cut = part.axis.long_name == f"time of {context.reading.cut}"
    is_clock = (
        part.axis.name == "time" and part.axis.units in ("h", "") and not part.axis.is_calendar
    )
    is_days = context.reading.cut == "day" and is_clock and part.layout == rows.LAYOUT
    with located(one.path):
        if pd.isna(part.axis.values).any() or not len(part.axis.values):
            raise InputError("its axis has a place that is no number or real date.")
        return cut_part(part, context) if context.reading.cut and not (is_cut or is_days) else part

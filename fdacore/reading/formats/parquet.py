"""Parquet files as tables."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from json import JSONDecodeError
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from fdacore.errors import InputError
from fdacore.reading import limits
from fdacore.reading.cells import strings
from fdacore.reading.files import input_files
from fdacore.reading.formats.table import HEAD_CELLS, MIN_HEAD_ROWS, RowRange, Table, take_head

_TEXT_TYPES = (pa.string(), pa.large_string())


class _RowGroup(NamedTuple):
    file: Path
    number: int
    n_before: int
    """Rows, in all files."""


@contextmanager
def _opened(path: Path, coded: list[str] | None = None) -> Iterator[pq.ParquetFile]:
    try:
        # Buffered, so that a huge row group is not loaded whole.
        with pq.ParquetFile(
            path, buffer_size=1 << 16, pre_buffer=False, read_dictionary=coded
        ) as file:
            yield file
    except (pa.ArrowException, UnicodeError, JSONDecodeError) as error:
        raise InputError(f"it cannot be read as a Parquet table ({error}).") from None


def _pieces(path: Path) -> list[Path]:
    """A file, or a folder's files but for the marks that writers leave, such as `_SUCCESS`."""
    files = [file for file in input_files([path]) if file == path or file.name[0] != "_"]
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))


def _keys(file: Path, folder: Path) -> dict[str, str]:
    """The columns that folders such as `meter=7` stand for."""
    folders = file.relative_to(folder).parts[:-1]
    return {key: unquote(value) for key, _, value in (name.partition("=") for name in folders)}


def is_partitioned(folder: Path) -> bool:
    """Whether a folder is one table in pieces, as Spark, Arrow, Dask and DuckDB write them."""
    files = _pieces(folder)
    names = [file.relative_to(folder).as_posix() for file in files]
    is_piece = r"([^/=]+=[^/]*/)+[^/]+\.parquet|(part[-.]|data_)\d[^/]*\.parquet"
    is_table = all(re.fullmatch(is_piece, name) for name in names)
    return is_table and len({tuple(_keys(file, folder)) for file in files}) == 1


def open_parquet(path: Path) -> Table:
    """A Parquet file, or a partitioned folder, as a table."""
    pieces, schemas, groups, n_rows = _pieces(path), [], [], 0
    for piece in pieces:
        with _opened(piece) as file:
            schemas.append(file.schema_arrow)
            for number in range(file.num_row_groups):
                groups.append(_RowGroup(piece, number, n_rows))
                n_rows += file.metadata.row_group(number).num_rows
        if schemas[-1].names != (schema := schemas[0]).names:
            raise InputError(f"{piece} has other columns than {pieces[0]}.")
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    keys = [key for key in _keys(pieces[0], path) if key not in schema.names]
    if nested := [field.name for field in schema if pa.types.is_nested(field.type)]:
        raise InputError(f"column {nested[0]!r} holds lists; give each point a column or row.")
    if not n_rows or not schema.names:
        raise InputError("it has no rows.")
    # pandas stores its index last, or as a mere range, but it reads as the first column.
    order = sorted(range(len(schema)), key=lambda place: schema.names[place] not in index)
    ranges = [
        one
        for one in index
        if isinstance(one, dict) and (one["name"] or one["start"]) and path.is_file()
    ]
    names = (
        [one["name"] or "" for one in ranges]
        + [
            "" if (name := schema.names[place]).startswith("__index_level_") else name
            for place in order
        ]
        + keys
    )

    # A long table's ids are read four times as fast as codes.
    is_long = n_rows > limits.SPILLED_ROWS
    coded = [field.name for field in schema if is_long and field.type in _TEXT_TYPES]
    size = max(500, limits.curves_per_chunk(len(names)))

    def batches(size: int, groups: list[_RowGroup]) -> Iterator[pa.Table]:
        done = groups[0].n_before
        for piece, within in groupby(groups, lambda group: group.file):
            with _opened(piece, coded) as file:
                for batch in file.iter_batches(size, [group.number for group in within]):
                    batch.validate(full=True)
                    rows = slice(done, done := done + batch.num_rows)
                    counts = [
                        pa.array(range(r["start"], r["stop"], r["step"])[rows]) for r in ranges
                    ]
                    own = [_spelt(batch[place]) for place in order]
                    folders = [pa.repeat(_keys(piece, path)[key], batch.num_rows) for key in keys]
                    yield pa.table([*counts, *own, *folders], names=names)

    def rows() -> Iterator[list[str]]:
        yield names
        for batch in batches(max(MIN_HEAD_ROWS, min(4096, HEAD_CELLS // len(names))), groups):
            cells = pa.concat_arrays([c.combine_chunks().cast(pa.string()) for c in batch.columns])
            yield from strings(cells).reshape(len(names), -1).T.tolist()

    def body(start: int, numeric: list[int], decimal: str) -> Iterator[pa.Table]:
        skip = max(0, start - 1)
        for batch in batches(size, groups):
            if skip < batch.num_rows:
                yield batch.slice(skip)
            skip = max(0, skip - batch.num_rows)

    def partition(group: _RowGroup) -> int:
        return group.n_before * len(names) // limits.PARTITION_VALUES

    partitions = [list(own) for _, own in groupby(groups, partition)]
    # The head is only looked at: text would change the last digits of single precision.
    return Table(
        take_head(rows())[0],
        False,
        rows,
        body,
        decimal="point",
        has_names=True,
        n_rows=n_rows,
        ranges=[RowRange(own[0].n_before, partial(batches, size, own)) for own in partitions],
    )


def _spelt(column: pa.Array) -> pa.Array:
    """Durations spelt out, as in `1 days 02:00:00`, and any other column as it is."""
    is_duration = pa.types.is_duration(column.type)
    return pa.array(map(str, column.to_pandas()), pa.string()) if is_duration else column

"""Parquet files as tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from fdacore.errors import InputError
from fdacore.reading.cells import strings
from fdacore.reading.formats.table import HEAD_CELLS, MIN_HEAD_ROWS, Table, take_head
from fdacore.reading.limits import curves_per_chunk


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        # Buffered, so that a huge row group is not loaded whole.
        with pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, UnicodeError, JSONDecodeError) as error:
        raise InputError(f"it cannot be read as a Parquet table ({error}).") from None


def open_parquet(path: Path) -> Table:
    """A Parquet file as a table."""
    with _opened(path) as file:
        schema, n_rows = file.schema_arrow, file.metadata.num_rows
        index = (schema.pandas_metadata or {}).get("index_columns", [])
    if nested := [field.name for field in schema if pa.types.is_nested(field.type)]:
        raise InputError(f"column {nested[0]!r} holds lists; give each point a column or row.")
    if not n_rows or not schema.names:
        raise InputError("it has no rows.")
    # pandas stores its index last, or as a mere range, but it reads as the first column.
    order = sorted(range(len(schema)), key=lambda place: schema.names[place] not in index)
    ranges = [one for one in index if isinstance(one, dict) and (one["name"] or one["start"])]
    names = [one["name"] or "" for one in ranges] + [
        "" if (name := schema.names[place]).startswith("__index_level_") else name
        for place in order
    ]

    def batches(size: int) -> Iterator[pa.Table]:
        done = 0
        with _opened(path) as file:
            for batch in file.iter_batches(size):
                batch.validate(full=True)
                rows = slice(done, done := done + batch.num_rows)
                counts = [pa.array(range(r["start"], r["stop"], r["step"])[rows]) for r in ranges]
                yield pa.table([*counts, *(_spelt(batch[place]) for place in order)], names=names)

    def rows() -> Iterator[list[str]]:
        yield names
        for batch in batches(max(MIN_HEAD_ROWS, min(4096, HEAD_CELLS // len(names)))):
            cells = pa.concat_arrays([c.combine_chunks().cast(pa.string()) for c in batch.columns])
            yield from strings(cells).reshape(len(names), -1).T.tolist()

    def body(start: int, numeric: list[int], decimal: str) -> Iterator[pa.Table]:
        skip = max(0, start - 1)
        for batch in batches(max(500, curves_per_chunk(len(names)))):
            yield batch.slice(skip)
            skip = max(0, skip - batch.num_rows)

    # The head is only looked at: text would change the last digits of single precision.
    return Table(take_head(rows())[0], False, rows, body, decimal="point", has_names=True)


def _spelt(column: pa.Array) -> pa.Array:
    """Durations spelt out, as in `1 days 02:00:00`, and any other column as it is."""
    is_duration = pa.types.is_duration(column.type)
    return pa.array(map(str, column.to_pandas()), pa.string()) if is_duration else column

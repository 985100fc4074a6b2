"""Parquet files as tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from fdacore.errors import InputError
from fdacore.reading.cells import strings
from fdacore.reading.limits import curves_per_chunk
from fdacore.reading.table import HEAD_CELLS, HEAD_ROWS, MIN_HEAD_ROWS, Table


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        # Buffered, so that a huge row group is not loaded whole.
        with pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, UnicodeError, JSONDecodeError) as error:
        raise InputError(f"it cannot be read as a Parquet table ({error}).") from None


def _with_clocks(batch: pa.RecordBatch) -> pa.RecordBatch:
    """The batch with its durations spelt out, as in `1 days 02:00:00`."""
    for place, kind in enumerate(batch.schema.types):
        if pa.types.is_duration(kind):
            spelt = pa.array(map(str, batch[place].to_pandas()), pa.string())
            batch = batch.set_column(place, batch.schema.names[place], spelt)
    return batch


def open_parquet(path: Path) -> Table:
    """A Parquet file as a table."""
    with _opened(path) as file:
        schema = file.schema_arrow
        if nested := [field.name for field in schema if pa.types.is_nested(field.type)]:
            raise InputError(f"column {nested[0]!r} holds lists; give each point a column or row.")
        names = ["" if name.startswith("__index_level_") else name for name in schema.names]
        # pandas stores its index last, but it reads as the first column.
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        order = sorted(range(len(names)), key=lambda place: schema.names[place] not in index)
        n_rows = min(HEAD_ROWS, max(MIN_HEAD_ROWS, HEAD_CELLS // max(1, len(names))))
        first = next(file.iter_batches(n_rows), None)
        if first is None or not names:
            raise InputError("it has no rows.")
        cells = pa.concat_arrays([c.cast(pa.string()) for c in _with_clocks(first).columns])
        rows = strings(cells).reshape(len(names), -1)[order].T.tolist()

    def body(start: int, numeric: list[int], decimal: str) -> Iterator[pa.Table]:
        skip = max(0, start - 1)
        with _opened(path) as file:
            for batch in file.iter_batches(max(500, curves_per_chunk(len(names)))):
                batch.validate(full=True)
                yield pa.table(_with_clocks(batch)).select(order).slice(skip)
                skip = max(0, skip - batch.num_rows)

    return Table([[names[place] for place in order], *rows], body, decimal="point", has_names=True)

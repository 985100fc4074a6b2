"""Write the result files a chunk at a time, and store what the report needs of them."""

import json
from collections.abc import Callable
from typing import Any

import pandas as pd
import pyarrow
import pyarrow.parquet
import xarray as xr

from fdacore.results.assigned import assigned_table, joined_tables, known_values, targets_of
from fdacore.results.assignments import assignments_with_columns
from fdacore.results.dataset import compact, per_curve, per_model
from fdacore.results.findings import Findings
from fdacore.results.scan import Scan, ScannedChunk, scan_chunk
from fdacore.results.spreadsheet import csv_bytes
from fdacore.settings.reading import Reading
from fdacore.steps.model import Model
from fdacore.storage.chunk_file import as_characters, load_chunk
from fdacore.storage.curve_file import CurveFileWriter, read_group
from fdacore.tasks.ingest import Ingested
from fdacore.tasks.store import StoredCurves, StoredFile, storing
from fdacore.tasks.workers import spread

# NetCDF's strings take 70 bytes each and most of the time of writing, so many short ones are
# stored as characters.
MANY_CURVES, _SHORT_TEXT = 100_000, 64


def write_results(
    model: Model,
    computed: Callable[[int], xr.Dataset],
    curves: Ingested,
    reading: Reading,
    scan: Scan | None = None,
) -> tuple[dict[str, StoredFile], pd.DataFrame]:
    """result.nc and assignments.csv by name, and the `assigned_table` of all curves.

    `computed` gives a chunk's variables by its number and, for a `scan`, its signal too.
    """

    widths = json.loads(read_group(curves.columns.head.path, names=()).attrs["text_widths"])
    is_large = curves.summary.n_curves > MANY_CURVES
    short = {name: max(n, 1) for name, n in widths.items() if is_large and n <= _SHORT_TEXT}
    wanted = scan.wanted_rows if scan else None

    def prepared(number: int) -> tuple[xr.Dataset, bytes, pd.DataFrame, ScannedChunk | None]:
        chunk = computed(number)
        own = chunk.drop_vars(["signal", *chunk.coords], errors="ignore")
        described = per_curve(own, load_chunk(curves.columns.chunks[number].path))
        return (
            as_characters(compact(described, model), short),
            csv_bytes(assignments_with_columns(described, model), header=number == 0),
            assigned_table(described, model, reading.label, reading.target),
            None if wanted is None else scan_chunk(model, wanted, chunk, described),
        )

    tables = []
    sources = {"inputs": json.dumps(curves.inputs.hashes), "read": curves.summary.model_dump_json()}
    with (
        storing() as result,
        storing(".csv") as listing,
        CurveFileWriter(result.path) as writer,
        listing.path.open("wb") as rows,
    ):
        writer.append(per_model(model).assign_attrs(sources))
        for described, lines, table, scanned in spread(prepared, range(len(curves.columns.chunks))):
            writer.append(described)
            rows.write(lines)
            tables.append(table)
            if scan and scanned:
                scan.add(scanned)
    files = {"result.nc": result.file, "assignments.csv": listing.file}
    return files, joined_tables(tables)


def store_table(table: pd.DataFrame) -> StoredFile:
    with storing(".csv") as stored:
        stored.path.write_bytes(csv_bytes(table))
    return stored.file


def store_findings(found: Findings) -> tuple[StoredFile, StoredFile]:
    """The kept curves with the centres, and the table of all curves."""
    with storing() as kept, CurveFileWriter(kept.path) as writer:
        writer.append(found.kept.drop_attrs(deep=False).assign_attrs(n_sampled=found.n_sampled))
        writer.add_group("centres", found.centres)
    with storing(".parquet") as assigned:
        found.assigned.to_parquet(assigned.path)
    return kept.file, assigned.file


def load_findings(
    model: Model, metrics: dict[str, Any], kept: StoredFile, assigned: StoredFile
) -> Findings:
    curves, centres = read_group(kept.path), read_group(kept.path, "centres")
    stored = pyarrow.parquet.read_table(assigned.path, use_threads=False)
    table = stored.to_pandas(split_blocks=True, self_destruct=True)
    del stored
    pyarrow.default_memory_pool().release_unused()  # Or it would keep a second copy's worth.
    return Findings(model, metrics, curves, int(curves.attrs["n_sampled"]), centres, table)


def known_columns(columns: StoredCurves, reading: Reading) -> tuple[Any, dict[str, Any]]:
    """All curves' labels, or None, and their targets."""
    chunks = (load_chunk(file.path) for file in columns.chunks)
    parts = [pd.DataFrame(known_values(chunk, reading.label, reading.target)) for chunk in chunks]
    known = pd.concat(parts, ignore_index=True)
    return known.get("label"), targets_of(known)

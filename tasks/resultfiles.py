"""Write the result files a chunk at a time, and store what the report needs of them."""

import json
from collections.abc import Iterable
from typing import Any

import pandas as pd
import xarray as xr

from fdacore.compute.sampling import CHUNK_CURVES
from fdacore.compute.threads import spans
from fdacore.results.assigned import assigned_table, known_values, targets_of
from fdacore.results.assignments import assignments_with_columns
from fdacore.results.dataset import per_curve, per_model
from fdacore.results.findings import Findings
from fdacore.results.scan import Scan
from fdacore.results.spreadsheet import csv_bytes
from fdacore.settings.reading import Reading
from fdacore.steps.model import Model
from fdacore.storage.curve_file import CurveFile, CurveFileWriter
from fdacore.tasks.ingest import Ingested
from fdacore.tasks.store import StoredFile, storing


def write_results(
    model: Model,
    chunks: Iterable[xr.Dataset],
    curves: Ingested,
    reading: Reading,
    scan: Scan | None = None,
) -> tuple[dict[str, StoredFile], pd.DataFrame]:
    """result.nc and assignments.csv by name, and the `assigned_table` of all curves.

    Each chunk holds the steps' variables and, for a `scan`, the signal.
    """
    columns, start, assigned = CurveFile(curves.columns.path), 0, []
    sources = {"inputs": json.dumps(curves.inputs.hashes), "read": curves.summary.model_dump_json()}
    with (
        storing() as result,
        storing(".csv") as listing,
        CurveFileWriter(result.path) as writer,
        listing.path.open("wb") as rows,
    ):
        writer.append(per_model(model).assign_attrs(sources))
        for chunk in chunks:
            span = slice(start, start + chunk.sizes["curve"])
            computed = chunk.drop_vars(["signal", *chunk.coords], errors="ignore")
            described = per_curve(computed, columns.read(span))
            writer.append(described)
            rows.write(csv_bytes(assignments_with_columns(described, model), header=start == 0))
            assigned.append(assigned_table(described, reading.label, reading.target))
            if scan:
                scan.add(chunk, described)
            start = span.stop
    files = {"result.nc": result.file, "assignments.csv": listing.file}
    return files, pd.concat(assigned, ignore_index=True)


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
    file = CurveFile(kept.path)
    curves, table = file.read(slice(None)), pd.read_parquet(assigned.path)
    return Findings(
        model, metrics, curves, int(curves.attrs["n_sampled"]), file.group("centres"), table
    )


def known_columns(columns: CurveFile, reading: Reading) -> tuple[Any, dict[str, Any]]:
    """All curves' labels, or None, and their targets."""
    chunks = (columns.read(span) for span in spans(columns.n_curves, CHUNK_CURVES))
    parts = [pd.DataFrame(known_values(chunk, reading.label, reading.target)) for chunk in chunks]
    known = pd.concat(parts, ignore_index=True)
    return known.get("label"), targets_of(known)

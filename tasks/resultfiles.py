"""Write result.nc and assignments.csv a chunk at a time, and score what they hold."""

import json
from collections.abc import Iterable
from typing import Any

import pandas as pd
import xarray as xr

from fdacore.compute.sampling import CHUNK_CURVES
from fdacore.compute.threads import spans
from fdacore.results.assignments import assignments
from fdacore.results.columns import stored_names
from fdacore.results.dataset import per_curve, per_model
from fdacore.results.metrics import COUNTED, count_curves, score_clusters
from fdacore.results.spreadsheet import csv_bytes
from fdacore.settings.reading import Reading
from fdacore.steps.model import Model
from fdacore.storage.curve_file import CurveFile, CurveFileWriter
from fdacore.tasks.ingest import Ingested
from fdacore.tasks.store import StoredFile, storing


def write_results(
    model: Model, computed: Iterable[xr.Dataset], curves: Ingested, reading: Reading
) -> tuple[dict[str, StoredFile], dict[str, Any]]:
    """The files by name, and the metrics. `computed` holds the steps' variables, in chunks."""
    columns, start = CurveFile(curves.columns.path), 0
    sources = {"inputs": json.dumps(curves.inputs.hashes), "read": curves.summary.model_dump_json()}
    with (
        storing() as result,
        storing(".csv") as listing,
        CurveFileWriter(result.path) as writer,
        listing.path.open("wb") as rows,
    ):
        writer.append(per_model(model).assign_attrs(sources))
        for chunk in computed:
            span = slice(start, start + chunk.sizes["curve"])
            described = per_curve(chunk.drop_vars("curve", errors="ignore"), columns.read(span))
            writer.append(described)
            rows.write(csv_bytes(assignments(described), header=start == 0))
            start = span.stop
    found = CurveFile(result.file.path).read(slice(0, start), COUNTED)
    metrics = count_curves(model, found) | score_clusters(found, *known_columns(columns, reading))
    metrics["read"] = curves.summary.lines()
    return {"result.nc": result.file, "assignments.csv": listing.file}, metrics


def known_columns(columns: CurveFile, reading: Reading) -> tuple[Any, dict[str, Any]]:
    """All curves' labels, or None, and their targets."""
    names = stored_names(columns.read(slice(0, 1)))

    def whole(name: str) -> Any:
        """In pieces, since text takes little room in pandas and much as Python objects."""
        pieces = (
            columns.read(span, (names[name],)) for span in spans(columns.n_curves, CHUNK_CURVES)
        )
        return pd.concat(
            [pd.Series(piece[names[name]].to_numpy()) for piece in pieces], ignore_index=True
        )

    labels = None if reading.label is None else whole(reading.label)
    return labels, {name: whole(name) for name in reading.target}

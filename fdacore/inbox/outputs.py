"""The files that users read, made from the record and replaced whole."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from fdacore.compute.sampling import CHUNK_CURVES
from fdacore.inbox.batches import BATCH_ROWS, batch_sources
from fdacore.inbox.record import Record
from fdacore.inbox.status import FILE_STATES
from fdacore.inbox.versions import model_path
from fdacore.report.inbox import inbox_page
from fdacore.results.spreadsheet import csv_bytes
from fdacore.storage.disk import sync, written_aside

_ROW = "curve_rows.id, cluster, unit, confidence, flags, reason"
_ASSIGNMENTS = f"""SELECT {_ROW}, path AS source, contents.version AS model_version
    FROM shown JOIN contents ON contents.id = shown.content
    JOIN curve_rows ON (curve_rows.content, curve_rows.version) = (contents.id, contents.version)
    ORDER BY path, position"""
_HISTORY = f"""SELECT {_ROW}, source, assigned.version AS model_version, time, sha256
    FROM assigned JOIN contents ON contents.id = assigned.content
    JOIN curve_rows USING (content, version)
    ORDER BY assigned.id, position"""
_IS_NOVEL = "flags LIKE '%novel%'"
_BATCHES = f"""SELECT batches.id AS batch, time, batches.version AS model_version,
        count(*) AS n_curves, sum({_IS_NOVEL}) AS n_novel, drift NOTNULL AS tested,
        coalesce(drift, '') != '' AS drift, coalesce(drift, '') AS drift_reason
    FROM {BATCH_ROWS} GROUP BY batches.id"""


def write_outputs(record: Record) -> None:
    """All are written aside first, so that a full disk leaves the earlier set as it was."""
    batches = _table(record, _BATCHES).astype({"tested": bool, "drift": bool})
    batches.insert(2, "source", [batch_sources(record, batch) for batch in batches["batch"]])
    with ExitStack() as replacing:

        def aside(name: str) -> Path:
            path = replacing.enter_context(written_aside(record.folder / name))
            written.append(path)
            return path

        written: list[Path] = []
        _write_rows(record, _ASSIGNMENTS, aside("assignments.csv"))
        _write_rows(record, _HISTORY, aside("history.csv"))
        _write_rows(record, FILE_STATES, aside("files.csv"))
        aside("batches.csv").write_bytes(csv_bytes(batches))
        aside("report.html").write_text(_page(record, batches), encoding="utf-8")
        if version := record.fact("version"):
            shutil.copyfile(model_path(record, version), aside("model.nc"))
        for path in written:
            sync(path)
    record.set_fact("published", True)


def _table(record: Record, query: str) -> pd.DataFrame:
    return pd.read_sql(query, record.connection)


def _write_rows(record: Record, query: str, path: Path) -> None:
    rows = record.run(query)
    names = [column[0] for column in rows.description]
    with path.open("wb") as file:
        file.write(csv_bytes(pd.DataFrame(columns=names)))
        while chunk := rows.fetchmany(CHUNK_CURVES):
            file.write(csv_bytes(pd.DataFrame(chunk, columns=names), header=False))


def _page(record: Record, batches: pd.DataFrame) -> str:
    counts = _table(
        record,
        f"""SELECT batches.id AS batch, cluster, count(*) AS curves FROM {BATCH_ROWS}
        WHERE cluster >= 0 GROUP BY 1, 2""",
    )
    shares = counts.pivot_table("curves", "batch", "cluster", "sum", fill_value=0)
    novel = f"SELECT curve_rows.id, source, cluster, time FROM {BATCH_ROWS} WHERE {_IS_NOVEL}"
    files = _table(record, FILE_STATES)
    failed = files[(files["status"] == "failed") & (files["in_inbox"] == "yes")]
    return inbox_page(
        batches,
        shares.reindex(batches["batch"], fill_value=0).reset_index(drop=True),
        _table(record, novel),
        failed,
        files[files["status"] == "waiting"],
        Path(record.fact("inbox")).name,
    )

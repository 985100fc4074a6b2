"""The files that users read, made from the record and replaced whole."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from fdacore.compute.sampling import CHUNK_CURVES
from fdacore.inbox.batches import batch_sources
from fdacore.inbox.kept import cell_text
from fdacore.inbox.record import Record
from fdacore.inbox.status import FILE_STATES, IS_NOVEL, has_many_novel, last_row
from fdacore.inbox.versions import model_path
from fdacore.report.inbox import LISTED_ROWS, InboxState, inbox_page
from fdacore.results.spreadsheet import csv_bytes
from fdacore.storage.disk import is_in_use, sha256_of, sync, unfinished_in

_ROW = "cluster, unit, confidence, flags, reason, source, version AS model_version"
_ASSIGNMENTS = f"SELECT id, {_ROW}, extras, columns FROM current ORDER BY source, position"
_HISTORY = f"""SELECT history.id, {_ROW}, time, sha256, cause
    FROM history CROSS JOIN assigned ON assigned.number = history.assigned
    WHERE history.number > ? ORDER BY history.number"""
_BATCHES = f"""SELECT batches.id AS batch, time, version AS model_version,
        count(*) AS n_curves, sum({IS_NOVEL}) AS n_novel, drift NOTNULL AS tested,
        coalesce(drift, '') != '' AS drift, coalesce(drift, '') AS drift_reason, training
    FROM batches JOIN history ON batch = batches.id GROUP BY batches.id"""


def write_outputs(record: Record) -> list[str]:
    """Gives the names of those that another program has open, which stay as they were.

    All are written aside first, so that a full disk leaves the earlier set as it was.
    """
    written: dict[str, Path] = {}

    def aside(name: str) -> Path:
        return written.setdefault(name, unfinished_in(record.folder))

    batches = _table(record, _BATCHES).astype(dict.fromkeys(("tested", "drift", "training"), bool))
    sources = [batch_sources(record, batch) for batch in batches["batch"]]
    batches.insert(2, "source", [", ".join(names) for names in sources])
    files = _table(record, FILE_STATES)
    try:
        _write_assignments(record, aside("assignments.csv"))
        _write_history(record, aside("history.csv"))
        aside("files.csv").write_bytes(csv_bytes(files))
        aside("batches.csv").write_bytes(csv_bytes(batches))
        page = inbox_page(
            _state(record, files, batches.assign(source=pd.Series(sources, dtype=object)))
        )
        aside("report.html").write_text(page, encoding="utf-8")
        if version := record.fact("version"):
            shutil.copyfile(model_path(record, version), aside("model.nc"))
        for path in written.values():
            sync(path)
        history = {"rows": last_row(record), "sha256": sha256_of(aside("history.csv"))}
        in_use = [name for name in written if is_in_use(record.folder / name)]
        for name in written.keys() - in_use:
            written[name].replace(record.folder / name)
    finally:
        for path in written.values():
            path.unlink(missing_ok=True)
    record.set_fact("history", history)
    record.set_fact("published", not in_use)
    return in_use


def _table(record: Record, query: str) -> pd.DataFrame:
    return pd.read_sql(query, record.connection)


def _chunks(record: Record, query: str, *values: Any) -> Iterator[pd.DataFrame]:
    """The first is empty, and stands for the header."""
    rows = record.run(query, *values)
    names = [column[0] for column in rows.description]
    yield pd.DataFrame(columns=names)
    while chunk := rows.fetchmany(CHUNK_CURVES):
        yield pd.DataFrame(chunk, columns=names)


def _write_assignments(record: Record, path: Path) -> None:
    lists = "SELECT column_names FROM shown JOIN contents ON id = content ORDER BY id"
    names = list(dict.fromkeys(name for own in record.column(lists) for name in json.loads(own)))
    extra_names = record.column("SELECT DISTINCT key FROM current, json_each(extras)")
    with path.open("wb") as file:
        for table in _chunks(record, _ASSIGNMENTS):
            others: dict[str, list[str]] = {}
            for packed, own_names in (("extras", extra_names), ("columns", names)):
                texts = table.pop(packed)
                cells = json.loads(f"[{','.join(texts.fillna('{}'))}]") if own_names else []
                for name in own_names:
                    title = name
                    while title in table or title in others:
                        title = f"input_{title}"
                    others[title] = [cell_text(row.get(name, "")) for row in cells]
            whole = pd.concat([table, pd.DataFrame(others, table.index, dtype=str)], axis=1)
            file.write(csv_bytes(whole, header=table.empty))


def _write_history(record: Record, path: Path) -> None:
    """It only grows, so the rows of the last file stand unless it has been edited."""
    last, start = record.folder / "history.csv", 0
    if (earlier := record.fact("history")) and last.is_file() and not is_in_use(last):
        shutil.copyfile(last, path)
        start = earlier["rows"] if sha256_of(path) == earlier["sha256"] else 0
    with path.open("ab" if start else "wb") as file:
        for table in _chunks(record, _HISTORY, start):
            file.write(csv_bytes(table, header=table.empty and not start))


def _state(record: Record, files: pd.DataFrame, batches: pd.DataFrame) -> InboxState:
    counts = _table(
        record,
        f"""SELECT batch, cluster, version, count(*) AS n_curves, sum({IS_NOVEL}) AS n_novel
        FROM current GROUP BY 1, 2, 3""",
    )
    novel = f"""SELECT id, source, cluster, time FROM current WHERE {IS_NOVEL}
        ORDER BY batch DESC, source, position LIMIT {LISTED_ROWS}"""
    version, model_report = record.fact("version"), None
    if version and (report := model_path(record, version).with_name("report.html")).exists():
        model_report = report.relative_to(record.folder).as_posix()
    return InboxState(
        title=Path(record.fact("inbox")).name,
        version=version,
        model_report=model_report,
        counts=counts,
        many_novel=has_many_novel(counts["n_novel"].sum(), counts["n_curves"].sum()),
        novel=_table(record, novel),
        files=files,
        batches=batches.assign(
            many_novel=list(map(has_many_novel, batches["n_novel"], batches["n_curves"]))
        ),
    )

"""Where an inbox stands, and what is left to do. This module imports nothing heavy."""

from collections.abc import Iterator, Mapping
from typing import Any

from fdacore.errors import counted
from fdacore.inbox.first_model import FIRST_MODEL_CURVES, kept_curves
from fdacore.inbox.record import Record

OUTPUTS = ("assignments.csv", "history.csv", "files.csv", "batches.csv", "report.html")
_LISTED = 10

FILE_STATES = f"""SELECT
        files.path AS source,
        CASE
            WHEN unsettled THEN 'waiting'
            WHEN coalesce(files.fault, contents.fault) NOTNULL THEN 'failed'
            WHEN version ISNULL THEN 'waiting'
            WHEN shown.path != files.path THEN 'repeated'
            ELSE 'assigned'
        END AS status,
        coalesce(
            CASE WHEN unsettled THEN 'It is still being written.' END,
            files.fault,
            contents.fault,
            CASE
                WHEN version ISNULL THEN coalesce(
                    (SELECT json_extract(value, '$.reason') FROM facts WHERE name = 'untrainable'),
                    'The first model needs {FIRST_MODEL_CURVES} curves.'
                )
                WHEN shown.path != files.path THEN 'It has the content of ' || shown.path || '.'
                ELSE ''
            END
        ) AS reason,
        coalesce(n_curves, 0) AS n_curves,
        CASE WHEN present THEN 'yes' ELSE 'no' END AS in_inbox,
        time,
        coalesce(notes, '') AS read
    FROM files LEFT JOIN contents ON contents.id = files.content
    LEFT JOIN shown ON shown.content = files.content
    ORDER BY files.path"""


def has_due_files(record: Record) -> bool:
    return bool(record.fact("version") and record.one("SELECT 1 FROM contents WHERE due"))


def is_published(record: Record) -> bool:
    names = (*OUTPUTS, "model.nc") if record.fact("version") else OUTPUTS
    return bool(record.fact("published")) and all((record.folder / n).exists() for n in names)


def last_assignment(record: Record) -> int:
    return int(record.one("SELECT coalesce(max(id), 0) FROM assigned"))


def status(record: Record, since: int) -> dict[str, Any]:
    """With what was assigned after `last_assignment` gave `since`."""
    new = "FROM assigned JOIN curve_rows USING (content, version) WHERE assigned.id > ?"
    files, curves, novel, unusable = record.run(
        f"""SELECT count(DISTINCT content), count(*), total(flags LIKE '%novel%'),
        total(cluster < 0) {new}""",
        since,
    ).fetchone()
    states = f"SELECT source, reason FROM ({FILE_STATES}) WHERE status = ?"
    waiting = record.run(states, "waiting").fetchall()
    failed = record.run(f"{states} AND in_inbox = 'yes'", "failed").fetchall()
    return {
        "out": str(record.folder),
        "version": record.fact("version"),
        "kept_curves": kept_curves(record),
        "new": {"files": files, "curves": curves, "novel": int(novel), "unusable": int(unusable)},
        "waiting": {"count": len(waiting), "first": waiting[:_LISTED]},
        "failed": {"count": len(failed), "first": failed[:_LISTED]},
    }


def status_in_words(facts: Mapping[str, Any]) -> Iterator[str]:
    """For a `status`, with what the flow adds to it."""
    if facts.get("busy"):
        yield f"Another pass is at work in {facts['out']}, so this one did nothing."
        return
    new = facts["new"]
    if facts["version"] is None:
        yield f"There is no model yet. The files hold {counted(facts['kept_curves'], 'curve')}."
    else:
        yield f"The current model is version {facts['version']}."
        yield (
            f"Assigned {counted(new['curves'], 'curve')} of {counted(new['files'], 'file')}:"
            f" {new['novel']:,} novel, {new['unusable']:,} unusable."
            if new["files"]
            else "No new curves to assign."
        )
    for source, reason in facts["drift"]:
        yield f"Drift in {source}: {reason}."
    for state in ("waiting", "failed"):
        if count := facts[state]["count"]:
            yield f"{counted(count, 'file')} {state}; files.csv lists all:"
            yield from (f"  {source}: {reason}" for source, reason in facts[state]["first"])
    yield f"Results: {facts['out']}"

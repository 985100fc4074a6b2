"""Where an inbox stands, and what is left to do. This module imports nothing heavy."""

from typing import Any

from fdacore.inbox.first_model import FIRST_MODEL_CURVES, kept_curves
from fdacore.inbox.record import Record

OUTPUTS = ("assignments.csv", "history.csv", "files.csv", "batches.csv", "report.html")
IS_NOVEL = "flags LIKE '%novel%'"
_LISTED = 50

FILE_STATES = f"""SELECT
        files.path AS source,
        CASE
            WHEN unsettled THEN 'waiting'
            WHEN coalesce(files.fault, contents.fault) NOTNULL THEN 'failed'
            WHEN state = 'forgotten' THEN 'forgotten'
            WHEN state IS NOT 'accepted' THEN 'waiting'
            WHEN shown.path != files.path THEN 'repeated'
            ELSE 'assigned'
        END AS status,
        coalesce(
            CASE WHEN unsettled THEN 'It is still being written.' END,
            files.fault,
            contents.fault,
            CASE
                WHEN state = 'forgotten' THEN 'Its curves were taken out by `fdacore forget`.'
                WHEN state IS NOT 'accepted' THEN coalesce(
                    (SELECT 'The next pass takes it.' FROM versions),
                    (SELECT json_extract(value, '$.reason') FROM facts WHERE name = 'untrainable'),
                    'The first model needs {FIRST_MODEL_CURVES} curves.'
                )
                WHEN shown.path != files.path THEN 'It has the content of ' || shown.path || '.'
                ELSE trim(unusable || ' ' || left_out)
            END
        ) AS reason,
        coalesce(n_curves, 0) AS n_curves,
        CASE WHEN present THEN 'yes' ELSE 'no' END AS in_inbox,
        time,
        coalesce(notes, '') AS read,
        coalesce(n_unusable, 0) AS n_unusable
    FROM files LEFT JOIN contents ON contents.id = files.content
    LEFT JOIN shown ON shown.content = files.content
    ORDER BY files.path"""


def has_due_files(record: Record) -> bool:
    return bool(record.fact("version") and record.one("SELECT 1 FROM contents WHERE due"))


def is_published(record: Record) -> bool:
    names = (*OUTPUTS, "model.nc") if record.fact("version") else OUTPUTS
    return bool(record.fact("published")) and all((record.folder / n).exists() for n in names)


def last_row(record: Record) -> int:
    return int(record.one("SELECT coalesce(max(number), 0) FROM history"))


def has_many_novel(n_novel: int, n_curves: int) -> bool:
    """Several times the 1% of ordinary curves."""
    return n_novel > 1 and n_novel >= 0.05 * n_curves


def status(record: Record, since: int) -> dict[str, Any]:
    """With what was assigned after `last_row` gave `since`."""
    files = record.run(f"SELECT source, status, reason, in_inbox FROM ({FILE_STATES})").fetchall()
    waiting = [(source, reason) for source, state, reason, _ in files if state == "waiting"]
    failed = [(source, why) for source, state, why, at in files if (state, at) == ("failed", "yes")]
    caveats = {source: reason for source, state, reason, _ in files if state == "assigned"}
    version = record.fact("version")
    return {
        "out": str(record.folder),
        "version": version,
        "kept_curves": None if version else kept_curves(record),
        "new": _assigned(record, since, "cause = 'new'", caveats),
        "again": _assigned(record, since, "cause != 'new'", caveats),
        "waiting": {"count": len(waiting), "first": waiting[:_LISTED]},
        "failed": {"count": len(failed), "first": failed[:_LISTED]},
    }


def _assigned(record: Record, since: int, cause: str, caveats: dict[str, str]) -> dict[str, Any]:
    """Totals and the first files, without the files that have failed."""
    rows = record.run(
        f"""SELECT source, count(*), sum({IS_NOVEL}), sum(cluster < 0), count(nullif(
            (SELECT cluster FROM history AS earlier WHERE number = history.replaces), cluster
        ))
        FROM history CROSS JOIN assigned ON assigned.number = history.assigned
        WHERE history.number > ? AND {cause} GROUP BY source""",
        since,
    )
    files = [row for row in rows if row[0] in caveats]
    totals = {
        name: sum(row[column] for row in files)
        for column, name in enumerate(("curves", "novel", "unusable", "moved"), 1)
    }
    # Those with something to explain come first.
    files.sort(key=lambda row: not caveats[row[0]])
    first = [(source, curves, caveats[source]) for source, curves, *_ in files[:_LISTED]]
    partly = sum(bool(caveats[row[0]]) for row in files)
    return totals | {"files": len(files), "partly_used": partly, "first": first}

"""Read an inbox's new and changed files into its record."""

import sqlite3
from pathlib import Path

from fdacore.errors import InputError
from fdacore.inbox.record import Alert, Record, now
from fdacore.inbox.watching import Entry, list_inbox, unsettled
from fdacore.settings.reading import Reading
from fdacore.storage.disk import printable, sha256_of

FILES_A_TRANSACTION = 200


class _Changed(Exception):
    """The file changed while it was read."""


def collect(record: Record, inbox: Path, reading: Reading, settle: float) -> None:
    entries = list_inbox(inbox)
    stamps = dict(record.run("SELECT path, stamp FROM files"))
    fresh = {name: entry for name, entry in entries.items() if entry.stamp != stamps.get(name)}
    waiting = unsettled(fresh, settle)
    names = list(fresh)
    for start in range(0, len(names), FILES_A_TRANSACTION):
        with record.transaction():
            for name in names[start : start + FILES_A_TRANSACTION]:
                if name in waiting:
                    _note_waiting(record, name)
                else:
                    _take(record, name, fresh[name], reading)
    with record.transaction():
        _note_presence(record, set(entries))


def retry_failed(record: Record) -> None:
    """Have the next pass try every failed file again, and report what still fails."""
    with record.transaction():
        record.run("UPDATE files SET stamp = NULL WHERE fault NOTNULL")
        record.run("UPDATE contents SET due = 1, fault = NULL WHERE fault NOTNULL")
        record.run("DELETE FROM alerts WHERE kind = 'failure' AND sent")
        record.set_fact("untrainable", None)


def _take(record: Record, name: str, entry: Entry, reading: Reading) -> None:
    sha256 = content = fault = None
    stamp: str | None = entry.stamp
    try:
        sha256 = sha256_of(entry.path)
        with record.transaction():
            content = record.one("SELECT id FROM contents WHERE sha256 = ?", sha256)
            # Until there is a model a content has no rows, and may be read in another way.
            if not (content and record.fact("version")):
                add = "INSERT INTO contents (sha256, source) VALUES (?, ?)"
                content = content or record.add(add, sha256, name)
                _keep(record, content, name, entry.path, reading)
            if not entry.is_unchanged():
                raise _Changed
    except sqlite3.Error:
        raise
    except Exception as error:  # Whatever is wrong with one file, it must block no other.
        if entry.stamp != "unreadable" and not entry.is_unchanged():
            _note_waiting(record, name)
            return
        content, fault = None, _reason(error, entry.path)
        record.alert(Alert(f"read {sha256} {name}", "failure", name, fault))
        if isinstance(error, OSError):  # It may pass without the file changing.
            stamp = None
    query = "SELECT stamp, content, fault, unsettled FROM files WHERE path = ?"
    known = record.run(query, name).fetchone()
    if content and known and known[2]:
        # It has been mended, so the same failure would be news again.
        record.run("DELETE FROM alerts WHERE key LIKE 'read %' AND source = ?", name)
    if known != (stamp, content, fault, 0):
        record.run(
            """INSERT INTO files (path, stamp, content, fault, time) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (path) DO UPDATE SET
                stamp = excluded.stamp, content = excluded.content, fault = excluded.fault,
                time = excluded.time, unsettled = 0,
                earlier = coalesce(
                    (SELECT id FROM contents WHERE id = files.content AND version NOTNULL), earlier
                )""",
            *(name, stamp, content, fault, now()),
        )


def _keep(record: Record, content: int, name: str, path: Path, reading: Reading) -> None:
    # Imported here, so that a pass with nothing new loads no numerics.
    from fdacore.inbox.kept import keep_file

    record.run("DELETE FROM pieces WHERE content = ?", content)
    summary = keep_file(record, content, path, reading).model_copy(update={"files": (name,)})
    record.run(
        "UPDATE contents SET n_curves = ?, summary = ?, notes = ? WHERE id = ?",
        *(summary.n_curves, summary.model_dump_json(), " ".join(summary.lines()), content),
    )


def _reason(error: Exception, path: Path) -> str:
    text = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return printable(text.removeprefix(f"{path}: "))


def _note_waiting(record: Record, name: str) -> None:
    record.run(
        """INSERT INTO files (path, unsettled, time) VALUES (?, 1, ?)
        ON CONFLICT (path) DO UPDATE SET stamp = NULL, unsettled = 1, time = excluded.time
        WHERE NOT unsettled""",
        *(name, now()),
    )


def _note_presence(record: Record, present: set[str]) -> None:
    for path, was_present in record.run("SELECT path, present FROM files").fetchall():
        if was_present != (path in present):
            record.run("UPDATE files SET present = NOT present WHERE path = ?", path)
    # A renamed file takes its rows along, and one that never had any leaves no trace.
    record.run(
        """DELETE FROM files WHERE NOT present AND (
            content IN (SELECT content FROM files WHERE present)
            OR (content ISNULL AND earlier ISNULL AND fault ISNULL)
        )"""
    )

"""An inbox's record: one SQLite file in its output folder. This module imports nothing heavy.

Every change is a transaction, and the files that users read are made from the record afterwards.
So a pass may be killed at any moment, and the next one goes on from the last transaction.
"""

import json
import os
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from fdacore.errors import InputError
from fdacore.reading.files import is_ignored
from fdacore.storage.disk import is_unfinished, nearest_existing
from fdacore.storage.versions import check_format, format_stamp

RECORD = "inbox.sqlite"
MODELS = "models"


class Busy(Exception):
    """Another process has the record."""


class Alert(NamedTuple):
    key: str
    kind: str
    """`failure` or `drift`."""
    source: str
    reason: str


def failure(stage: str, path: str, reason: str) -> Alert:
    """A file that grows fails with other counts each time, which is no news."""
    return Alert(f"{stage} {path} {re.sub(r'[0-9,]+', '', reason)}", "failure", path, reason)


class Record:
    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder, self.connection = folder, connection

    def run(self, sql: str, *values: Any) -> sqlite3.Cursor:
        return self.connection.execute(sql, values)

    def add(self, sql: str, *values: Any) -> int:
        """Insert a row, and give its id."""
        return self.run(sql, *values).lastrowid or 0

    def one(self, sql: str, *values: Any) -> Any:
        """The first value that a query gives, or None."""
        return (self.run(sql, *values).fetchone() or (None,))[0]

    def column(self, sql: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.run(sql, *values)]

    def fact(self, name: str) -> Any:
        return json.loads(self.one("SELECT value FROM facts WHERE name = ?", name) or "null")

    def set_fact(self, name: str, value: Any) -> None:
        if json.dumps(value) != json.dumps(self.fact(name)):
            self.run("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, also inside another. Any change marks the users' files as out of date."""
        before = self.connection.total_changes
        self.run("SAVEPOINT work")
        try:
            yield
            if self.connection.total_changes > before:
                self.set_fact("published", False)
        except BaseException:
            # On a full disk SQLite has already rolled everything back.
            if self.connection.in_transaction:
                self.run("ROLLBACK TO work")
                self.run("RELEASE work")
            raise
        self.run("RELEASE work")

    def alert(self, alert: Alert) -> None:
        """An alert with a known key is not sent again."""
        self.run("INSERT OR IGNORE INTO alerts VALUES (?, ?, ?, ?, 0)", *alert)

    def clear_failures(self, path: str, stage: str) -> None:
        """The file has been mended, so the same failure would be news again."""
        self.run("DELETE FROM alerts WHERE source = ? AND key LIKE ?", path, f"{stage} %")

    @contextmanager
    def sending(self, kind: str) -> Iterator[list[Alert]]:
        """The unsent alerts of a kind, which count as sent if the block ends well."""
        unsent = "SELECT key, kind, source, reason FROM alerts WHERE kind = ? AND NOT sent"
        yield [Alert(*row) for row in self.run(unsent, kind)]
        self.run("UPDATE alerts SET sent = 1 WHERE kind = ? AND NOT sent", kind)


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def check_folders(inbox: Path | None, out: Path) -> None:
    """Refuse folders that cannot serve. Without an inbox, `out` must already hold its record."""
    if inbox is None:
        if not (out / RECORD).is_file():
            raise InputError(f"{out} holds no inbox's results. Give the --out of `fdacore update`.")
    elif not inbox.is_dir():
        raise InputError(f"{inbox}: there is no such folder. Create it, or give --inbox another.")
    elif out.resolve().is_relative_to(inbox.resolve()):
        raise InputError(f"{out} lies in the inbox {inbox}. Give --out a folder outside it.")
    existing = nearest_existing(out)
    if not existing.is_dir() or not os.access(existing, os.R_OK | os.W_OK | os.X_OK):
        raise InputError(
            f"{existing} is no folder that you can write to. Make it writable, or give --out"
            " another."
        )
    names = [entry.name for entry in out.glob("*") if not is_ignored(Path(entry.name))]
    if names and RECORD not in names:
        raise InputError(
            f"{out} holds {min(names)}, and no inbox's results. Give --out a new or empty folder."
        )


@contextmanager
def locked_record(out: Path, inbox: Path | None, wait: bool) -> Iterator[Record]:
    """The record in the format that it has, for this process alone."""
    check_folders(inbox, out)
    out.mkdir(parents=True, exist_ok=True)
    with _alone(out, wait), _explaining_faults(out):
        _clear_unfinished(out)
        with closing(sqlite3.connect(out / RECORD, isolation_level=None, timeout=60)) as connection:
            record = Record(out, connection)
            if not record.one("SELECT count(*) FROM sqlite_master"):
                with record.transaction():
                    create_tables(record)
            stamp = {name: record.fact(name) for name in format_stamp("inbox")}
            check_format(out / RECORD, stamp, "inbox")
            if inbox:
                _claim(record, inbox.resolve())
            yield record


def create_tables(record: Record) -> None:
    # `executescript` would end the transaction.
    schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
    for statement in schema.split(";\n"):
        record.run(statement)
    for name, value in format_stamp("inbox").items():
        record.set_fact(name, value)


@contextmanager
def _alone(out: Path, wait: bool) -> Iterator[None]:
    lock = FileLock(out / ".lock", blocking=wait)
    try:
        lock.acquire()
    except Timeout:
        raise Busy(
            f"Another pass is still at work in {out}, so this one did nothing. No new file is"
            " assigned until that one ends or is cancelled."
        ) from None
    try:
        yield
    finally:
        lock.release()


def _claim(record: Record, inbox: Path) -> None:
    """An inbox may move. But the files of a second one would replace those with the same names."""
    own = record.fact("inbox")
    if own and Path(own).is_dir() and not inbox.samefile(own):
        raise InputError(
            f"{record.folder} holds the results of the inbox {own}. Give each inbox its own --out."
        )
    record.set_fact("inbox", str(inbox))


def _clear_unfinished(out: Path) -> None:
    for folder in (out, out / MODELS):
        for left in filter(is_unfinished, folder.glob(".*")):
            if left.is_dir():
                shutil.rmtree(left)
            else:
                left.unlink()


@contextmanager
def _explaining_faults(out: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
            raise InputError(
                f"{out / RECORD} is damaged. Restore it from a backup, or give --out a new folder."
            ) from None
        if not isinstance(error, sqlite3.OperationalError | OSError):
            raise
        raise OSError(
            f"Cannot update {out}: {error}. Nothing is lost. Once the disk has room and can be"
            " written to, the next pass goes on from here."
        ) from error

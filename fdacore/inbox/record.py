"""An inbox's record: one SQLite file in its output folder. This module imports nothing heavy.

Every change is a transaction, and the files that users read are made from the record afterwards.
So a pass may be killed at any moment, and the next one goes on from the last transaction.
"""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from fdacore.storage.versions import format_stamp

RECORD = "inbox.sqlite"
MODELS = "models"
_ROWS_A_STATEMENT = 75  # Older SQLite takes 999 values a statement.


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

    def run_rows(self, sql: str, rows: Iterable[Sequence[Any]]) -> list[Any]:
        """Run a statement whose `{rows}` stands for VALUES; twice as fast as one a row."""
        found, rest = list[Any](), iter(rows)
        while batch := list(islice(rest, _ROWS_A_STATEMENT)):
            marks = ",".join([f"({','.join('?' * len(batch[0]))})"] * len(batch))
            found += self.run(sql.format(rows=f"VALUES {marks}"), *chain.from_iterable(batch))
        return found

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


def create_tables(record: Record) -> None:
    # `executescript` would end the transaction.
    schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
    for statement in schema.split(";\n"):
        record.run(statement)
    for name, value in format_stamp("inbox").items():
        record.set_fact(name, value)

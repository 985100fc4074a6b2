"""Open an inbox's record, locked and in the current format. This module imports nothing heavy."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from fdacore.errors import InputError
from fdacore.inbox.record import MODELS, RECORD, Busy, Record, create_tables
from fdacore.reading.files import is_ignored
from fdacore.storage.disk import is_unfinished, nearest_existing
from fdacore.storage.versions import check_format, format_stamp


@contextmanager
def open_record(out: Path, inbox: Path | None = None, wait: bool = True) -> Iterator[Record]:
    """For this process alone. If the record is in use: wait, or raise `Busy`."""
    check_folders(inbox, out)
    out.mkdir(parents=True, exist_ok=True)
    with _alone(out, wait), _explaining_faults(out):
        _clear_unfinished(out)
        with closing(sqlite3.connect(out / RECORD, isolation_level=None, timeout=60)) as connection:
            record = Record(out, connection)
            record.run("PRAGMA cache_size = -100000")  # In kB: digests are looked up at random.
            if not record.one("SELECT count(*) FROM sqlite_master"):
                record.run("PRAGMA page_size = 16384")  # The default holds few curves a page.
                with record.transaction():
                    create_tables(record)
            stamp = {name: record.fact(name) for name in format_stamp("inbox")}
            check_format(out / RECORD, stamp, "inbox")
            if inbox:
                _claim(record, inbox.resolve())
            if stamp["format_version"] == 1:
                from fdacore.inbox.migration import migrate

                migrate(record)
            yield record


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

"""Small jobs on files and their names. This module imports nothing heavy."""

import hashlib
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SHARING_VIOLATION = 32
"""Windows' error for a file that another program has open."""


def unfinished_in(folder: Path) -> Path:
    """A new hidden name for a file or folder that is still being written."""
    return folder / f".{uuid.uuid4().hex}.part"


def is_unfinished(path: Path) -> bool:
    """Whether `unfinished_in` gave this name."""
    return bool(re.fullmatch(r"\.[0-9a-f]{32}\.part", path.name))


@contextmanager
def written_aside(path: Path) -> Iterator[Path]:
    """A path to write to, which replaces `path` in one step if the block ends well."""
    aside = unfinished_in(path.parent)
    try:
        yield aside
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Have the content on the disk before any record says that it is there."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def is_in_use(path: Path) -> bool:
    """Whether another program, such as a spreadsheet, keeps Windows from moving a file."""
    try:
        path.rename(path)
    except OSError as error:
        return getattr(error, "winerror", None) == SHARING_VIOLATION
    return False


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def nearest_existing(path: Path) -> Path:
    """The path itself, or else the folder under which it would be created."""
    return next(place for place in (path, *path.absolute().parents) if place.exists())


def printable(text: str) -> str:
    """A file's name may hold bytes that are no UTF-8, which no database or CSV file takes."""
    return os.fsencode(text).decode(errors="backslashreplace")


def without_controls(text: str) -> str:
    """A control character from a user's file must not drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)

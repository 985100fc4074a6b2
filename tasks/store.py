"""The step store: files named by their content, and the handles that tasks pass on. No Prefect."""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Self

from filelock import FileLock
from platformdirs import user_data_path
from pydantic import BaseModel, ConfigDict, model_validator

from fdacore.storage.disk import is_in_use, unfinished_in

_large_hashes: dict[tuple[int, ...], str] = {}
job_home: ContextVar[Path | None] = ContextVar("home", default=None)
"""On a Dask worker, the home of whoever sent the job."""


def home() -> Path:
    """The folder of shared state. It holds users' curves, so only its owner may enter it."""
    named = job_home.get() or os.environ.get("FDACORE_HOME") or user_data_path("fdacore")
    folder = Path(named).expanduser()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder.absolute()


def home_folder(name: str) -> Path:
    folder = home() / name
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def use_lock() -> FileLock:
    """Held to take up a stored file, and to prune."""
    return FileLock(home_folder("locks") / "store")


def file_hash(path: Path) -> str:
    """SHA-256 of the content. A process reads an unchanged large file only once."""
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        identity = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)
        # A small file costs little, and may be rewritten within one tick of the file clock.
        if status.st_size < 2**24:
            return hashlib.file_digest(file, "sha256").hexdigest()
        if identity not in _large_hashes:
            _large_hashes[identity] = hashlib.file_digest(file, "sha256").hexdigest()
        return _large_hashes[identity]


class Handle(BaseModel):
    """What tasks take and return: small, and the same JSON for the same content."""

    model_config = ConfigDict(frozen=True)


class StoredFile(Handle):
    sha256: str
    suffix: str

    @property
    def path(self) -> Path:
        return home_folder("steps") / f"{self.sha256}{self.suffix}"

    @model_validator(mode="after")
    def _check_file(self) -> Self:
        """Prefect takes a result that fails to load for a cache miss, and runs the task again."""
        if file_hash(self.path) != self.sha256:
            raise ValueError(f"{self.path} is damaged")
        # The access time tells pruning when the file was last used.
        with use_lock():
            os.utime(self.path, ns=(time.time_ns(), self.path.stat().st_mtime_ns))
        return self


class StoredCurves(Handle):
    """Variables of all curves, as one NetCDF file a chunk, so that workers can write them."""

    head: StoredFile
    """The rows of the sample, where each chunk ends, and the state of the step that made them."""
    chunks: tuple[StoredFile, ...]
    drawn: StoredFile | None
    """The sample's own variables, if there are more curves."""

    @classmethod
    def of(
        cls, head: StoredFile, chunks: Iterable[StoredFile], drawn: StoredFile | None = None
    ) -> "StoredCurves":
        """From new files, which need no check."""
        return cls.model_construct(head=head, chunks=tuple(chunks), drawn=drawn)


class NewFile:
    """Write to `path`; `file` is there once the `storing` block has ended."""

    file: StoredFile

    def __init__(self) -> None:
        self.path = unfinished_in(home_folder("steps"))


@contextmanager
def storing(suffix: str = ".nc") -> Iterator[NewFile]:
    """A new file, which enters the store only if the block ends well."""
    new = NewFile()
    try:
        yield new
        new.file = StoredFile.model_construct(sha256=file_hash(new.path), suffix=suffix)
        # A file of this name that is being read has this content.
        if not is_in_use(new.file.path):
            new.path.replace(new.file.path)
    finally:
        new.path.unlink(missing_ok=True)

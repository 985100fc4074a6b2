"""Safe access to NetCDF files: one thread at a time, and no half-written file."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# The netCDF library crashes the process when two threads are inside it, even if both only read.
LOCK = threading.RLock()


@contextmanager
def written_aside(path: Path) -> Iterator[Path]:
    """A path to write to, which replaces `path` in one step if the block ends well."""
    aside = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield aside
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Hold the lock, and report the library's write failures as the I/O faults that they are."""
    with LOCK:
        try:
            yield
        except RuntimeError as error:
            raise OSError(f"Cannot write in {path.parent} ({error}); is the disk full?") from error

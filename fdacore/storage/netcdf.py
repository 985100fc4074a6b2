"""Safe access to NetCDF files: one thread at a time, and no half-written or damaged file."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# The netCDF library crashes the process when two threads are inside it, even if both only read.
LOCK = threading.RLock()
_SEAL_BYTES = hashlib.sha256().digest_size


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Hold the lock, and report the library's write failures as the I/O faults that they are."""
    with LOCK:
        try:
            yield
        except RuntimeError as error:
            raise OSError(f"Cannot write in {path.parent} ({error}); is the disk full?") from error


def seal(path: Path) -> None:
    """End a file with the SHA-256 of its bytes. Readers of NetCDF ignore what follows the data."""
    with path.open("r+b") as file:
        file.write(hashlib.file_digest(file, "sha256").digest())


def is_sealed(path: Path) -> bool:
    """Ask before opening: the library misses changed values, and can hang on a zeroed block."""
    digest, left = hashlib.sha256(), path.stat().st_size - _SEAL_BYTES
    with path.open("rb") as file:
        while left > 0 and (block := file.read(min(left, 1 << 20))):
            digest.update(block)
            left -= len(block)
        return file.read() == digest.digest()

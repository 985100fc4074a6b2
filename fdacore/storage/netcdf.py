"""Safe access to NetCDF files: one thread at a time, and no half-written or damaged file."""

import ctypes
import hashlib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import netCDF4
import xarray as xr
from xarray.backends import NetCDF4DataStore

from fdacore.errors import InputError

# The netCDF library crashes the process when two threads are inside it, even if both only read.
LOCK = threading.RLock()
_SEAL_BYTES = hashlib.sha256().digest_size


def open_netcdf(path: Path, mode: Literal["r", "w"] = "r") -> netCDF4.Dataset:
    """The only way to open a file, since no other works in every Windows folder. Hold `LOCK`."""
    path = path.absolute()
    if sys.platform == "win32" and not str(path).isascii():
        # The library takes names in the system's code page, and Python would give it UTF-8. A short
        # name has no letters from outside that page, but not every drive keeps short names.
        if mode == "w":
            path.touch()
        short = ctypes.create_unicode_buffer(2**15)
        ctypes.windll.kernel32.GetShortPathNameW(str(path), short, len(short))
        try:
            return netCDF4.Dataset(short.value or path, mode, encoding="mbcs")
        except UnicodeEncodeError:
            raise InputError(
                f"{path}: on this drive, the NetCDF library cannot open a name with letters from"
                " outside Windows' own language. Rename the file or its folder."
            ) from None
    return netCDF4.Dataset(path, mode)


def load_tree(path: Path) -> xr.DataTree:
    """A file's root and its groups, whole and undecoded."""
    with LOCK, open_netcdf(path) as file:
        stores = {name: _store(file, name) for name in ("/", *file.groups)}
        return xr.DataTree.from_dict(
            {name: xr.open_dataset(store, decode_cf=False).load() for name, store in stores.items()}
        )


def save_tree(tree: xr.DataTree, path: Path) -> None:
    with writing(path), open_netcdf(path, "w") as file:
        for node in tree.subtree:
            node.to_dataset(inherit=False).dump_to_store(_store(file, node.path, "w"))


def _store(file: netCDF4.Dataset, group: str, mode: str = "r") -> NetCDF4DataStore:
    return NetCDF4DataStore(file, group, mode)  # type: ignore[no-untyped-call]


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

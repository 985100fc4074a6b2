"""Shrink the step cache, least recently used first. No Prefect."""

import math
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fdacore.errors import InputError
from fdacore.storage.disk import is_unfinished
from fdacore.tasks.presence import alive
from fdacore.tasks.store import home_folder, use_lock

CAP_GB = 10.0
# The names that the store and Prefect give. No other file is ever removed.
_OWN_NAME = re.compile(r"[0-9a-f]{64}(\.\w+)?|[0-9a-f]{32}")


class Pruned(NamedTuple):
    freed: int
    left: int
    """Both in bytes."""


def cache_cap() -> float:
    """In gigabytes."""
    text = os.environ.get("FDACORE_CACHE_GB") or str(CAP_GB)
    with suppress(ValueError):
        if float(text) >= 0:
            return float(text)
    raise InputError(f"FDACORE_CACHE_GB cannot be {text!r}: it should be a number from 0 up.")


def prune(keep_gb: float) -> Pruned:
    """Whatever has been used since the oldest running flow began is kept, even above the size."""
    # While this lock is held no flow can take up a file, so none loses one that it has just found.
    with use_lock():
        files = [*_own_files("steps"), *_own_files("records")]
        in_use_since = min(alive("flow").values(), default=math.inf)
        total = left = sum(size for _, size, _ in files)
        for used, size, path in sorted(files):
            if used < in_use_since and (left > keep_gb * 1e9 or is_unfinished(path)):
                with suppress(PermissionError):  # Windows keeps a file that a program has open.
                    path.unlink(missing_ok=True)
                    left -= size
    return Pruned(total - left, left)


def _own_files(folder: str) -> list[tuple[float, int, Path]]:
    """The time of last use, the size and the path of each."""
    files = []
    for path in home_folder(folder).iterdir():
        with suppress(FileNotFoundError):
            if (_OWN_NAME.fullmatch(path.name) or is_unfinished(path)) and path.is_file():
                status = path.stat()
                files.append((max(status.st_atime, status.st_mtime), status.st_size, path))
    return files

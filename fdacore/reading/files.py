"""Which files an input stands for. This module imports nothing heavy."""

from collections.abc import Iterable
from pathlib import Path

from fdacore.errors import InputError

_IGNORED_STARTS = (".", "~$", "__macosx")
_IGNORED_ENDS = ("~", ".tmp", ".part", ".partial", ".crdownload", ".swp", ".lock")
_IGNORED_NAMES = ("thumbs.db", "desktop.ini", "readme", "readme.md", "readme.txt")


def is_ignored(path: Path) -> bool:
    """Whether a path, relative to the folder being read, is hidden, a lock file or unfinished."""
    parts = [part.lower() for part in path.parts]
    name = path.name.lower()
    return (
        any(part.startswith(_IGNORED_STARTS) for part in parts)
        or name.endswith(_IGNORED_ENDS)
        or name in _IGNORED_NAMES
        or (name.startswith("#") and name.endswith("#"))
    )


def input_files(paths: Iterable[Path]) -> list[Path]:
    """Every file that reading these files and folders would open, in reading order."""
    return [file for path in paths for file in _files_of(Path(path))]


def _files_of(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path}: there is no such file or folder.")
    files = [f for f in path.rglob("*") if not is_ignored(f.relative_to(path)) and f.is_file()]
    if not files:
        raise InputError(f"{path}: the folder holds no files to read.")
    return sorted(files)

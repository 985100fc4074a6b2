"""The user's files, known by their content. No Prefect."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from fdacore.errors import InputError
from fdacore.reading.files import input_files
from fdacore.tasks.store import Handle, file_hash


class Inputs(Handle):
    paths: tuple[Path, ...]
    hashes: dict[str, str]
    """SHA-256 of each file that the paths stand for."""

    @classmethod
    def of(cls, paths: Sequence[Path]) -> Self:
        paths = tuple(path.absolute() for path in paths)
        try:
            return cls(paths=paths, hashes={str(f): file_hash(f) for f in input_files(paths)})
        except PermissionError as error:
            raise InputError(f"{error.filename}: you have no permission to read it.") from None


def subject_of(paths: Sequence[Path]) -> str:
    """A short name for some inputs."""
    return paths[0].absolute().name + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")

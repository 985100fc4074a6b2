"""The user's files, known by their content. No Prefect."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from fdacore.errors import InputError
from fdacore.reading.files import input_files
from fdacore.storage.disk import printable
from fdacore.tasks.store import Handle, file_hash


class Inputs(Handle):
    paths: tuple[Path, ...]
    hashes: dict[str, str]
    """SHA-256 of each file that the paths stand for."""
    join: Path | None = None
    """A table of further columns. Its hash is among the others."""

    @classmethod
    def of(cls, paths: Sequence[Path], join: Path | None = None) -> Self:
        paths = tuple(path.absolute() for path in paths)
        join = join and join.absolute()
        files = input_files([*paths, join] if join else paths)
        check_names(*files)
        try:
            return cls(
                paths=paths, hashes={str(file): file_hash(file) for file in files}, join=join
            )
        except PermissionError as error:
            raise InputError(f"{error.filename}: you have no permission to read it.") from None


def subject_of(paths: Sequence[Path]) -> str:
    """A short name for some inputs."""
    return paths[0].absolute().name + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")


def check_names(*paths: Path) -> None:
    """Prefect and NetCDF take only text, and a name from an old share or archive may not be."""
    for path in paths:
        name = printable(str(path.absolute()))
        if name != str(path.absolute()):
            raise InputError(f"{name}: this name is not valid UTF-8. Rename it.")

"""What it takes to repeat a run."""

import os
import platform
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Self

import fdacore
from fdacore.examples import TECATOR
from fdacore.settings.options import OPTIONS, flag, options_of, typed_options
from fdacore.steps.model import Model

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "pandas", "matplotlib")


@dataclass(frozen=True)
class Origin:
    """The input files, named from the folder that holds them, so a page shows no home folder."""

    title: str
    arguments: tuple[str, ...]
    hashes: Mapping[str, str]
    read: tuple[str, ...]
    """How the files were read, in sentences."""

    @classmethod
    def of(
        cls,
        title: str,
        paths: Sequence[Path],
        hashes: Mapping[str, str],
        read: Sequence[str],
        join: Path | None = None,
    ) -> Self:
        given = [path for path in (*paths, join) if path]
        # Windows has no folder above two drives.
        folders = {
            drive: os.path.commonpath([own.parent for own in given if own.drive.lower() == drive])
            for drive in {path.drive.lower() for path in given}
        }

        def named(path: Path) -> str:
            folder = folders.get(path.drive.lower(), path.parent)
            return os.path.relpath(path, folder) if path.is_absolute() else str(path)

        arguments = [f"./{name}" if name.startswith("-") else name for name in map(named, paths)]
        if join:
            arguments.append(f"--join={named(join)}")
        for folder in folders.values():
            read = [line.replace(folder + os.sep, "") for line in read]
        return cls(
            title,
            ("--example", "tecator") if [*paths, join] == [TECATOR, None] else tuple(arguments),
            {named(Path(file)): digest for file, digest in hashes.items()},
            tuple(read),
        )

    def command(self, model: Model) -> str:
        return f"fdacore run {shlex.join(self.arguments)} {typed_options(model.asked)}".strip()


def settings_used(model: Model) -> list[tuple[str, str, bool]]:
    """Each option that was given or chosen, its value, and whether it was given."""
    given = options_of(model.asked)
    used = given | options_of(model.choice.recipe) | {"seed": model.asked.seed}
    return [(flag(name), _typed(used[name]), name in given) for name in OPTIONS if name in used]


def versions() -> dict[str, str]:
    own = {"fdacore": fdacore.__version__, "Python": platform.python_version()}
    return own | {name: version(name) for name in _LIBRARIES}


def _typed(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(value)
    if "\n" in str(value):
        return f"a text of {len(str(value).splitlines())} lines"
    return f"{value:.4g}" if isinstance(value, float) else str(value)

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
        folder = os.path.commonpath([path.parent for path in (*paths, join) if path])
        names = [os.path.relpath(path, folder) for path in paths]
        arguments = [f"./{name}" if name.startswith("-") else name for name in names]
        if join:
            arguments.append(f"--join={os.path.relpath(join, folder)}")
        return cls(
            title,
            ("--example", "tecator") if [*paths, join] == [TECATOR, None] else tuple(arguments),
            {os.path.relpath(file, folder): digest for file, digest in hashes.items()},
            tuple(line.replace(folder + os.sep, "") for line in read),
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

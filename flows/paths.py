"""Paths as people type or paste them into a form. No Prefect."""

import os
from inspect import BoundArguments
from pathlib import Path
from typing import Any

from fdacore.errors import InputError
from fdacore.tasks.publishing import check_outside


def meant_paths(given: BoundArguments, deployed: bool) -> dict[str, Any]:
    """A flow's parameters, with every path as it was meant."""

    def meant(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [meant(name, item) for item in value]
        if not isinstance(value, Path):
            return value
        path = meant_path(value)
        if deployed and path == Path():  # An empty box.
            if given.signature.parameters[name].default is None:
                return None
            raise InputError(f"{name} is empty: give a whole path.")
        if deployed and not path.is_absolute():
            # A deployed run works in a folder that its user has never seen.
            raise InputError(
                f"{name} cannot be '{path}': give the whole path, such as {Path.home() / path}."
            )
        return path

    cleaned = {name: meant(name, value) for name, value in given.arguments.items()}
    if "inputs" in cleaned:
        check_outside(cleaned["out"], cleaned["inputs"])
    return cleaned


def meant_path(typed: Path) -> Path:
    """Without the spaces, line ends and quotes that come with pasting, and with `~` as home."""
    if typed.is_absolute() and os.path.lexists(typed):
        return typed
    text = str(typed).strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    return Path(os.path.expanduser(text))  # noqa: PTH111  # Path's own raises for an unknown user.

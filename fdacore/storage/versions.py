"""The versions of the files that users keep."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fdacore import __version__
from fdacore.errors import InputError

FORMAT_VERSIONS = {"model": 2, "result": 1, "inbox": 2}


def format_stamp(kind: str) -> dict[str, Any]:
    return {
        "fdacore_file": kind,
        "format_version": FORMAT_VERSIONS[kind],
        "fdacore_version": __version__,
    }


def check_format(path: Path, stamp: Mapping[Any, Any], kind: str) -> None:
    """Refuse a file of another kind, or from a later release."""
    if stamp.get("fdacore_file") != kind:
        raise InputError(f"{path} is no fdacore {kind} file. Use the {kind} that a run wrote.")
    if stamp["format_version"] > FORMAT_VERSIONS[kind]:
        raise InputError(
            f"{path} has {kind} format {stamp['format_version']}, which is newer than the format"
            f" {FORMAT_VERSIONS[kind]} of this fdacore ({__version__}). Upgrade fdacore."
        )

"""Which files in a folder are a command's result. This module imports nothing heavy."""

import json
from pathlib import Path

METRICS = "metrics.json"


def result_files(folder: Path, command: str | None = None) -> set[str]:
    """The names that the folder's metrics list, if this command wrote them, or by default any."""
    try:
        metrics = json.loads((folder / METRICS).read_bytes())
        return {*metrics["files"], METRICS} if command in (None, metrics["command"]) else set()
    except (OSError, ValueError, LookupError, TypeError):
        return set()

"""A command's output folder: checked before the work, and filled all or nothing. No Prefect."""

import filecmp
import hashlib
import itertools
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock

from fdacore.errors import InputError
from fdacore.reading.files import is_ignored
from fdacore.storage.disk import is_in_use, nearest_existing, unfinished_in
from fdacore.storage.result_folder import METRICS, result_files
from fdacore.tasks.inputs import check_names
from fdacore.tasks.store import StoredFile, home_folder, use_lock

LINKED_BYTES = 100_000_000


def new_folder(subject: str) -> Path:
    """The default output folder."""
    stem = re.sub(r"\W+", "-", Path(subject).stem)[:60]
    name = f"{stem}-{datetime.now():%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"
    return Path("fdacore-results", name)


def check_outside(out: Path, inputs: Iterable[Path]) -> None:
    """The next run would read the results as curves."""
    for folder in inputs:
        if out.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{out} lies in the input {folder}. Give --out a folder outside it.")


def check_out(out: Path, command: str) -> list[str]:
    """Refuse a folder that cannot take the command's result. Returns its earlier result's files."""
    check_names(out)
    existing = nearest_existing(out)
    if not existing.is_dir():
        raise InputError(f"{existing} is a file. Give --out a new or empty folder.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"{existing} cannot be written to. Give --out another folder.")
    if existing != out:
        return []
    found = {entry.name for entry in out.iterdir() if not is_ignored(Path(entry.name))}
    if other := sorted(found - result_files(out, command)):
        raise InputError(
            f"{out} holds {other[0]}, which is no earlier result of `fdacore {command}`. Give --out"
            " a new or empty folder."
        )
    for name in sorted(found):
        if is_in_use(out / name):
            raise InputError(
                f"{out / name} is open in another program. Close it, or give --out another folder."
            )
    return sorted(found - {METRICS})


def publish(
    out: Path, command: str, files: Mapping[str, StoredFile], metrics: Mapping[str, Any]
) -> dict[str, Any]:
    """Copy the files and the metrics into `out`. Returns the metrics, with where they are."""
    out = out.resolve()
    metrics = {"command": command, **metrics, "files": sorted(files)}
    with FileLock(home_folder("locks") / hashlib.sha256(os.fsencode(out)).hexdigest()):
        earlier = check_out(out, command)
        out.parent.mkdir(parents=True, exist_ok=True)
        # An existing folder stays where it is: it may be a mount point, or a shell's own.
        staging = unfinished_in(out if out.exists() else out.parent)
        try:
            staging.mkdir()
            for name, file in files.items():
                _place(file.path, staging / name)
            write_metrics(staging / METRICS, metrics)
            moved = None
            if not out.exists():
                staging.rename(out)
            else:
                if filecmp.cmpfiles(out, staging, earlier, shallow=False)[0] != earlier:
                    moved = _move_aside(out, earlier)
                # The metrics list the files, so the folder is a known result at every moment.
                for name in (METRICS, *files):
                    (staging / name).replace(out / name)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    return {**metrics, "out": str(out), "earlier_result": moved and str(moved)}


def _place(stored: Path, path: Path) -> None:
    """A large file shares its space with the cache, but never with another result.

    If the user then edits it, the cache sees another hash, and computes its own again.
    """
    with use_lock(), suppress(OSError):  # A link needs one file system, and one that has links.
        if (status := stored.stat()).st_size > LINKED_BYTES and status.st_nlink == 1:
            path.hardlink_to(stored)
            return
    shutil.copyfile(stored, path)


def write_metrics(path: Path, metrics: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(metrics, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _move_aside(out: Path, names: list[str]) -> Path:
    places = (out.with_name(f"{out.name}.earlier-{number}") for number in itertools.count(1))
    aside = next(place for place in places if not place.exists())
    aside.mkdir()
    try:
        for name in (*names, METRICS):
            shutil.move(out / name, aside / name)
    except OSError:
        for moved in aside.iterdir():
            if not (out / moved.name).exists():
                shutil.move(moved, out)
        shutil.rmtree(aside)
        raise
    return aside

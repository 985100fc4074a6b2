"""A user's model file as a task's input."""

import shutil
from pathlib import Path

from fdacore.settings.reading import Reading
from fdacore.tasks.store import StoredFile, storing


def open_model(path: Path, reading: Reading) -> tuple[StoredFile, Reading]:
    """The model, checked and stored, and how to read new files: as its own, but for `reading`."""
    from fdacore.steps.model import Model

    own = Model.load(path).reading
    changes = reading.model_dump(exclude_defaults=True)
    return stored_copy(path), Reading(**own.model_dump() | changes)


def stored_copy(path: Path) -> StoredFile:
    with storing() as copy:
        shutil.copyfile(path, copy.path)
    return copy.file

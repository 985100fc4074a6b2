"""An inbox's model versions, and its settings. Models are imported only where they are needed."""

import shutil
import uuid
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from fdacore.errors import InputError
from fdacore.inbox.first_model import kept_curves
from fdacore.inbox.record import MODELS, Record, now
from fdacore.settings.options import OPTIONS, make_settings, options_of
from fdacore.settings.reading import Reading
from fdacore.settings.tree import Settings
from fdacore.storage.disk import sha256_of, sync, unfinished_in

if TYPE_CHECKING:
    from fdacore.steps.model import Model


def model_path(record: Record, version: int) -> Path:
    return record.folder / MODELS / f"v{version}" / "model.nc"


def load_version(record: Record, version: int) -> "Model":
    from fdacore.steps.model import Model

    return Model.load(model_path(record, version))


def saved_settings(record: Record) -> Settings:
    return make_settings(record.fact("options") or {})


def settings_with(record: Record, given: Settings | None, reset: Collection[str]) -> Settings:
    """The saved settings without the options to reset, and with those given that are no defaults.

    A form in Prefect's UI fills in every default, and must not undo what is saved.
    """
    if unknown := set(reset) - set(OPTIONS):
        raise InputError(f"There is no setting '{min(unknown)}' to reset.")
    saved = options_of(saved_settings(record))
    kept = {name: value for name, value in saved.items() if name not in reset}
    return make_settings(kept | options_of(given or Settings()))


def reading_for_new_files(record: Record) -> Reading:
    """Once there is a model: as its own files were read, and with no need for labels or targets."""
    reading = saved_settings(record).reading
    if not record.fact("version"):
        return reading
    learnt = record.fact("learnt") or {}
    scored = filter(None, (reading.label, *reading.target))
    aside = tuple(dict.fromkeys([*reading.aside, *learnt.get("aside", ()), *scored]))
    given = reading.model_dump(exclude_defaults=True, exclude={"label", "target"})
    return Reading(**learnt | given | {"aside": aside})


def save_learnt(record: Record, settled: Reading) -> None:
    """What the training files settled, and a smaller file of their kind might leave open."""
    given = saved_settings(record).reading
    record.set_fact("learnt", {name: own for name, own in settled if own != getattr(given, name)})


def save_settings(record: Record, settings: Settings) -> None:
    with record.transaction():
        if settings.reading != saved_settings(record).reading:
            # Files that have rows stay as they were read.
            reread = "UPDATE files SET stamp = NULL WHERE fault NOTNULL OR ? ISNULL"
            record.run(reread, record.fact("version"))
        record.set_fact("options", options_of(settings))


def configure(
    record: Record, model: Path | None, given: Settings | None, reset: Collection[str]
) -> Settings:
    """Start from a user's model, unless it already is a version, and save the given options."""
    with record.transaction():
        if model and not record.one("SELECT 1 FROM versions WHERE sha256 = ?", _hash(model)):
            from fdacore.steps.model import Model

            loaded = Model.load(model)
            save_settings(record, loaded.asked)
            save_learnt(record, loaded.reading)
            add_version(record, {"model.nc": model})
        settings = settings_with(record, given, reset)
        save_settings(record, settings)
    return settings


def add_version(record: Record, files: Mapping[str, Path], trained_on: Iterable[int] = ()) -> int:
    """Store a model with its results, and make it the current one."""
    version = int(record.one("SELECT coalesce(max(number), 0) + 1 FROM versions"))
    _store(model_path(record, version).parent, files)
    highest = int(load_version(record, version).clusters.numbers.max())
    with record.transaction():
        row = (version, _hash(model_path(record, version)), record.fact("version"), highest, now())
        record.run("INSERT INTO versions VALUES (?, ?, ?, ?, ?)", *row)
        use_version(record, version, reassign_above=version)
        # A model's own training curves cannot have drifted from it.
        unassigned = set(record.column("SELECT id FROM contents WHERE batch ISNULL"))
        if first := unassigned.intersection(trained_on):
            batch = record.add("INSERT INTO batches VALUES (NULL, ?, ?, '')", version, now())
            for content in first:
                record.run("UPDATE contents SET batch = ? WHERE id = ?", batch, content)
    return version


def first_unused_number(record: Record) -> int:
    """No version has given this number, or a higher one, to a cluster."""
    return int(record.one("SELECT max(highest_cluster) + 1 FROM versions"))


def check_retrainable(record: Record) -> None:
    if not kept_curves(record):
        raise InputError(f"{record.folder} has no curves to train on. Run `fdacore update` first.")


def reprocess(record: Record, version: int | None) -> None:
    """Have a version, by default the current one, assign everything again."""
    chosen = (record.fact("version") or 1) if version is None else version
    use_version(record, chosen, reassign_above=0)


def roll_back(record: Record, version: int | None) -> None:
    """Return to a version, by default the one that the current version took over from."""
    if version is None:
        query = "SELECT follows FROM versions WHERE number = ?"
        if not (version := record.one(query, record.fact("version"))):
            raise InputError(f"{record.folder} has no earlier model version to go back to.")
    use_version(record, version, reassign_above=version)


def use_version(record: Record, version: int, reassign_above: int) -> None:
    """Make a version current. Files are due if they have no rows, or rows of a version above."""
    known = record.column("SELECT number FROM versions")
    if version not in known:
        have = f"Its versions run from 1 to {max(known)}." if known else "It has no model yet."
        raise InputError(f"{record.folder} has no model version {version}. {have}")
    # Check the model first: a damaged one would stop every later pass.
    load_version(record, version)
    with record.transaction():
        record.set_fact("version", version)
        record.run(
            "UPDATE contents SET due = 1, fault = NULL WHERE version ISNULL OR version > ?",
            reassign_above,
        )


def _store(folder: Path, files: Mapping[str, Path]) -> None:
    staging = unfinished_in(folder.parent)
    staging.mkdir(parents=True)
    try:
        for name, file in files.items():
            sync(shutil.copyfile(file, staging / name))
        if folder.exists():
            # From a pass that was killed before it could record it, or from a lost record.
            folder.rename(folder.with_name(f"{folder.name}.unrecorded-{uuid.uuid4().hex[:8]}"))
        staging.rename(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _hash(model: Path) -> str:
    if not model.is_file():
        raise InputError(f"{model}: there is no such model file.")
    return sha256_of(model)

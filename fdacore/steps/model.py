"""A trained model: its steps, how to train and apply them in memory, and its file."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from pkgutil import resolve_name
from typing import Self

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Floats
from fdacore.errors import InputError
from fdacore.settings.choice import Choice
from fdacore.settings.guide import Guidance
from fdacore.settings.methods import METHODS
from fdacore.settings.reading import Reading
from fdacore.settings.tree import Recipe, Settings
from fdacore.settings.views import COORDINATE_VIEWS
from fdacore.steps.base import Batch, SomeStep, Step, step_of
from fdacore.steps.cluster import ClusterStep
from fdacore.steps.diagnose import DiagnoseStep
from fdacore.steps.order import STAGES
from fdacore.steps.smooth import SmoothStep
from fdacore.storage.disk import written_aside
from fdacore.storage.migrations import StoredModel, migrate_model
from fdacore.storage.netcdf import is_sealed, load_tree, save_tree, seal
from fdacore.storage.state import StateRecord, read_record
from fdacore.storage.versions import check_format, format_stamp

_TEXTS = ("asked", "choice", "reading")


def train(sample: Batch, recipe: Recipe, guidance: Guidance | None = None) -> Batch:
    """The sample with every step fitted to it and applied."""
    for stage in STAGES.values():
        sample = sample.then(stage.fit(sample, stage.settings(recipe, guidance)))
    return sample


@dataclass(frozen=True)
class Model:
    asked: Settings
    """The settings as the user gave them."""
    choice: Choice
    steps: Mapping[str, Step]
    reading: Reading
    """How to read new files: with what the training files settled, and no labels or targets."""
    means: xr.DataArray | None = None
    """Of the measured values, by cluster, channel and point. A model of format 1 has none."""

    def step(self, kind: type[SomeStep]) -> SomeStep:
        return step_of(self.steps, kind)

    @property
    def smooth(self) -> SmoothStep:
        return self.step(SmoothStep)

    @property
    def clusters(self) -> ClusterStep:
        return self.step(ClusterStep)

    @property
    def diagnostics(self) -> DiagnoseStep:
        return self.step(DiagnoseStep)

    @property
    def stability(self) -> Floats:
        """Each cluster's, in the method's order: no more than that of the choice behind it."""
        return np.minimum(self.diagnostics.stability, self.choice.repeatability)

    def apply(self, batch: Batch) -> xr.Dataset:
        """All that the steps compute for a batch that holds the signal."""
        done = reduce(Batch.then, (self.steps[name] for name in STAGES), batch)
        return done.data.drop_vars(list(batch.data.variables))

    def save(self, path: Path) -> None:
        states = {name: self.steps[name].to_dataset() for name in STAGES}
        texts = {name: getattr(self, name).model_dump_json() for name in _TEXTS}
        root = xr.Dataset(attrs=format_stamp("model") | texts)
        if self.means is not None:
            states["centres"] = self.means.to_dataset(name="mean")
        with written_aside(path) as aside:
            save_tree(xr.DataTree.from_dict({"/": root, **states}), aside)
            seal(aside)

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.is_file():
            raise InputError(f"{path}: there is no such model file.")
        if not is_sealed(path):
            raise InputError(
                f"{path} is damaged or edited, or is no fdacore model, or has a newer format"
                " version than this fdacore. Use the model.nc that a run wrote, or train again."
            )
        tree = load_tree(path)
        check_format(path, tree.attrs, "model")
        groups = {name: group.to_dataset() for name, group in tree.children.items()}
        means = None
        if "centres" in groups:
            means = xr.decode_cf(groups.pop("centres"), decode_times=False)["mean"]
        stored = StoredModel(
            {name: json.loads(tree.attrs[name]) for name in _TEXTS},
            {name: read_record(group) for name, group in groups.items()},
        )
        stored = migrate_model(stored, int(tree.attrs["format_version"]))
        return cls(
            Settings.model_validate(stored.texts["asked"]),
            Choice.model_validate(stored.texts["choice"]),
            {name: restore_step(stored.steps[name]) for name in STAGES},
            Reading.model_validate(stored.texts["reading"]),
            means,
        )


def restore_step(record: StateRecord) -> Step:
    # A state's class is known once its module is imported.
    for table in (STAGES, COORDINATE_VIEWS, METHODS):
        for entry in table.values():
            resolve_name(entry.code)
    return Step.from_record(record)

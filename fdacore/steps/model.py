"""A trained model: its steps, how to train and apply them in memory, and its file."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from pkgutil import resolve_name
from typing import Self

import xarray as xr

from fdacore.errors import InputError
from fdacore.settings.choice import Choice
from fdacore.settings.methods import METHODS
from fdacore.settings.reading import Reading
from fdacore.settings.tree import Recipe, Settings
from fdacore.settings.views import COORDINATE_VIEWS
from fdacore.steps.base import Batch, SomeStep, Step, step_of
from fdacore.steps.cholesky import fit_cholesky
from fdacore.steps.cluster import ClusterStep, fit_cluster
from fdacore.steps.indices import fit_indices
from fdacore.steps.smooth import SmoothStep, fit_smooth
from fdacore.steps.som import fit_som
from fdacore.storage.disk import written_aside
from fdacore.storage.netcdf import LOCK, is_sealed, seal, writing
from fdacore.storage.versions import check_format, format_stamp

STEP_NAMES = ("smooth", "cholesky", "indices", "som", "cluster")
_TEXTS = ("asked", "choice", "reading")


def train(sample: Batch, recipe: Recipe) -> Batch:
    """The sample with every step fitted to it and applied."""
    batch = sample.then(fit_smooth(sample, recipe.for_smooth()))
    batch = batch.then(fit_cholesky(batch, recipe.for_cholesky()))
    batch = batch.then(fit_indices(batch, recipe.for_indices()))
    batch = batch.then(fit_som(batch, recipe.for_som()))
    return batch.then(fit_cluster(batch, recipe.for_cluster()))


@dataclass(frozen=True)
class Model:
    asked: Settings
    """The settings as the user gave them."""
    choice: Choice
    steps: Mapping[str, Step]
    reading: Reading
    """How to read new files: with what the training files settled, and no labels or targets."""

    def step(self, kind: type[SomeStep]) -> SomeStep:
        return step_of(self.steps, kind)

    @property
    def smooth(self) -> SmoothStep:
        return self.step(SmoothStep)

    @property
    def clusters(self) -> ClusterStep:
        return self.step(ClusterStep)

    def apply(self, batch: Batch) -> xr.Dataset:
        """All that the steps compute for a batch that holds the signal."""
        done = reduce(Batch.then, (self.steps[name] for name in STEP_NAMES), batch)
        return done.data.drop_vars(list(batch.data.variables))

    def save(self, path: Path) -> None:
        states = {name: self.steps[name].to_dataset() for name in STEP_NAMES}
        texts = {name: getattr(self, name).model_dump_json() for name in _TEXTS}
        root = xr.Dataset(attrs=format_stamp("model") | texts)
        with written_aside(path) as aside, writing(path):
            xr.DataTree.from_dict({"/": root, **states}).to_netcdf(aside, engine="netcdf4")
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
        with LOCK:
            tree = xr.load_datatree(path, engine="netcdf4", decode_cf=False)
        check_format(path, tree.attrs, "model")
        return cls(
            Settings.model_validate_json(tree.attrs["asked"]),
            Choice.model_validate_json(tree.attrs["choice"]),
            {name: restore_step(tree[name].to_dataset()) for name in STEP_NAMES},
            Reading.model_validate_json(tree.attrs["reading"]),
        )


def restore_step(stored: xr.Dataset) -> Step:
    # A state's class is known once its module is imported.
    for entry in (*COORDINATE_VIEWS.values(), *METHODS.values()):
        resolve_name(entry.code)
    return Step.from_dataset(stored)

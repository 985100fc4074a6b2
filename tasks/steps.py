"""The tasks from the choice of a recipe to the clusters."""

from functools import partial

from fdacore.settings.choice import Choice
from fdacore.settings.tree import (
    CholeskyPart,
    ClusterPart,
    IndicesPart,
    Recipe,
    SmoothPart,
    SomPart,
)
from fdacore.tasks.caching import step_task
from fdacore.tasks.store import Handle, StoredFile, storing
from fdacore.tasks.workers import spread


class Chosen(Handle):
    file: StoredFile
    choice: Choice


class Previous(Handle):
    """The model that a new one takes over from."""

    model: StoredFile
    first_unused: int
    """The lowest number that no earlier model has given to a cluster."""


@step_task
def choose(signal: StoredFile, asked: Recipe) -> Chosen:
    import xarray as xr

    from fdacore.choosing.rule import choose
    from fdacore.storage.curve_file import CurveFileWriter
    from fdacore.tasks.stepfiles import StepFiles

    choice = choose(StepFiles([signal]).sample(), asked)
    with storing() as new, CurveFileWriter(new.path) as writer:
        writer.append(xr.Dataset(attrs={"choice": choice.model_dump_json()}))
    return Chosen(file=new.file, choice=choice)


@step_task
def smooth(signal: StoredFile, part: SmoothPart) -> StoredFile:
    from fdacore.steps.smooth import fit_smooth
    from fdacore.tasks.stepfiles import run_step

    return run_step(fit_smooth, part, signal)


@step_task
def cholesky(smoothed: StoredFile, part: CholeskyPart) -> StoredFile:
    from fdacore.steps.cholesky import fit_cholesky
    from fdacore.tasks.stepfiles import run_step

    return run_step(fit_cholesky, part, smoothed)


@step_task
def indices(smoothed: StoredFile, part: IndicesPart) -> StoredFile:
    from fdacore.steps.indices import fit_indices
    from fdacore.tasks.stepfiles import run_step

    return run_step(fit_indices, part, smoothed)


@step_task
def som(earlier: list[StoredFile], part: SomPart) -> StoredFile:
    from fdacore.steps.som import fit_som
    from fdacore.tasks.stepfiles import run_step

    return run_step(partial(fit_som, map_pieces=spread), part, *earlier)


@step_task
def cluster(earlier: list[StoredFile], part: ClusterPart) -> StoredFile:
    from fdacore.steps.cluster import fit_cluster
    from fdacore.tasks.stepfiles import run_step

    return run_step(fit_cluster, part, *earlier)


@step_task
def renumber(earlier: list[StoredFile], previous: Previous) -> StoredFile:
    """The cluster step again, with the previous model's numbers. `earlier` starts at the signal."""
    from fdacore.inbox.numbering import keep_numbers
    from fdacore.steps.model import Model
    from fdacore.tasks.stepfiles import run_step

    keep = partial(keep_numbers, first_unused=previous.first_unused)
    return run_step(keep, Model.load(previous.model.path), *earlier)

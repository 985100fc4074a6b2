"""The tasks that write what users get: `evaluate` after training, `assign` for new curves."""

from typing import Any

from fdacore.errors import InputError
from fdacore.settings.choice import Choice
from fdacore.settings.reading import Reading
from fdacore.settings.tree import Settings
from fdacore.tasks.caching import step_task
from fdacore.tasks.ingest import Ingested
from fdacore.tasks.store import Handle, StoredFile, storing


class Results(Handle):
    files: dict[str, StoredFile]
    """By their names in the output folder."""
    metrics: dict[str, Any]


@step_task
def evaluate(curves: Ingested, steps: list[StoredFile], asked: Settings, choice: Choice) -> Results:
    from fdacore.results.metrics import describe_fit
    from fdacore.steps.model import Model
    from fdacore.tasks.resultfiles import write_results
    from fdacore.tasks.stepfiles import StepFiles

    files = StepFiles(steps)
    model = Model(asked, choice, files.steps, curves.summary.for_new_files)
    with storing() as saved:
        model.save(saved.path)
    computed = (files.read(span).data for span in files.spans)
    written, metrics = write_results(model, computed, curves, asked.reading)
    metrics |= describe_fit(model, files.sample())
    return Results(files=written | {"model.nc": saved.file}, metrics=metrics)


@step_task
def assign(curves: Ingested, model_file: StoredFile, reading: Reading) -> Results:
    from fdacore.steps.model import Model
    from fdacore.tasks.resultfiles import write_results
    from fdacore.tasks.stepfiles import StepFiles

    model = Model.load(model_file.path)
    computed = StepFiles([curves.signal]).map(model.apply)
    written, metrics = write_results(model, computed, curves, reading)
    if not any(metrics["sizes"]):
        axis = model.smooth.axis
        raise InputError(
            f"No curve can be assigned: {'; '.join(metrics['unusable'])}. These curves run from"
            f" {' to '.join(curves.summary.axis_range)}, and the model's from {axis[0]:g} to"
            f" {axis[-1]:g}. Check the axis and its units."
        )
    return Results(files=written, metrics=metrics)

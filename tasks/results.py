"""The tasks that write what users get: `evaluate` after training, `assign` for new curves."""

from dataclasses import replace
from functools import partial
from typing import Any

from fdacore.errors import InputError
from fdacore.settings.choice import Choice
from fdacore.settings.reading import Reading
from fdacore.settings.tree import Settings
from fdacore.tasks.caching import step_task
from fdacore.tasks.ingest import Ingested
from fdacore.tasks.store import Handle, StoredCurves, StoredFile, storing
from fdacore.tasks.workers import delegate


class Results(Handle):
    files: dict[str, StoredFile]
    """By their names in the output folder."""
    metrics: dict[str, Any]


class Evaluated(Results):
    findings: tuple[StoredFile, StoredFile]
    """All that the report needs, so that it makes no pass over the curves."""


@step_task
def evaluate(
    curves: Ingested, steps: list[StoredCurves], asked: Settings, choice: Choice
) -> Evaluated:
    return delegate(partial(_evaluated, curves, steps, asked, choice))


def _evaluated(
    curves: Ingested, steps: list[StoredCurves], asked: Settings, choice: Choice
) -> Evaluated:
    from fdacore.results.centres import centres_table
    from fdacore.results.clusters import clusters_table
    from fdacore.results.scan import Scan
    from fdacore.steps.model import Model
    from fdacore.tasks.resultfiles import store_findings, store_table, write_results
    from fdacore.tasks.stepfiles import StepFiles

    files = StepFiles([curves.signal, *steps])
    model = Model(asked, choice, files.steps, curves.summary.for_new_files)
    scan = Scan(model, files.rows)
    written, assigned = write_results(
        model, lambda chunk: files.read(chunk).data, curves, asked.reading, scan
    )
    found = scan.findings(assigned)
    with storing() as saved:
        replace(model, means=found.centres["mean"]).save(saved.path)
    written["model.nc"] = saved.file
    written["centres.csv"] = store_table(centres_table(found.centres))
    written["clusters.csv"] = store_table(clusters_table(found))
    metrics = {**found.metrics, "read": curves.summary.lines()}
    return Evaluated.model_construct(files=written, metrics=metrics, findings=store_findings(found))


@step_task
def assign(curves: Ingested, model_file: StoredFile, reading: Reading) -> Results:
    return delegate(partial(_assigned, curves, model_file, reading))


def _assigned(curves: Ingested, model_file: StoredFile, reading: Reading) -> Results:
    from fdacore.results.assigned import score_assigned
    from fdacore.results.metrics import count_curves
    from fdacore.steps.model import Model
    from fdacore.tasks.resultfiles import write_results
    from fdacore.tasks.stepfiles import StepFiles

    model, files = Model.load(model_file.path), StepFiles([curves.signal])
    written, assigned = write_results(
        model, lambda chunk: model.apply(files.read(chunk)), curves, reading
    )
    metrics = count_curves(model, assigned) | score_assigned(assigned)
    metrics["read"] = curves.summary.lines()
    if not any(metrics["sizes"]):
        axis = model.smooth.axis
        raise InputError(
            f"No curve can be assigned: {'; '.join(metrics['unusable'])}. These curves run from"
            f" {' to '.join(curves.summary.axis_range)}, and the model's from {axis[0]:g} to"
            f" {axis[-1]:g}. Check the axis and its units."
        )
    return Results.model_construct(files=written, metrics=metrics)

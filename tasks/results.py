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


class Evaluated(Results):
    findings: tuple[StoredFile, StoredFile]
    """All that the report needs, so that it makes no pass over the curves."""


@step_task
def evaluate(
    curves: Ingested, steps: list[StoredFile], asked: Settings, choice: Choice
) -> Evaluated:
    from fdacore.results.centres import centres_table
    from fdacore.results.clusters import clusters_table
    from fdacore.results.scan import Scan
    from fdacore.steps.model import Model
    from fdacore.tasks.resultfiles import store_findings, store_table, write_results
    from fdacore.tasks.stepfiles import StepFiles

    files = StepFiles([curves.signal, *steps])
    model = Model(asked, choice, files.steps, curves.summary.for_new_files)
    with storing() as saved:
        model.save(saved.path)
    chunks = (files.read(span).data for span in files.spans)
    scan = Scan(model, files.plan["row"].to_numpy())
    written, assigned = write_results(model, chunks, curves, asked.reading, scan)
    found = scan.findings(assigned)
    written["model.nc"] = saved.file
    written["centres.csv"] = store_table(centres_table(found.centres))
    written["clusters.csv"] = store_table(clusters_table(found))
    metrics = {**found.metrics, "read": curves.summary.lines()}
    return Evaluated(files=written, metrics=metrics, findings=store_findings(found))


@step_task
def assign(curves: Ingested, model_file: StoredFile, reading: Reading) -> Results:
    from fdacore.results.assigned import score_assigned
    from fdacore.results.metrics import count_curves
    from fdacore.steps.model import Model
    from fdacore.tasks.resultfiles import write_results
    from fdacore.tasks.stepfiles import StepFiles

    model = Model.load(model_file.path)
    computed = StepFiles([curves.signal]).map(model.apply)
    written, assigned = write_results(model, computed, curves, reading)
    metrics = count_curves(model, assigned) | score_assigned(assigned)
    metrics["read"] = curves.summary.lines()
    if not any(metrics["sizes"]):
        axis = model.smooth.axis
        raise InputError(
            f"No curve can be assigned: {'; '.join(metrics['unusable'])}. These curves run from"
            f" {' to '.join(curves.summary.axis_range)}, and the model's from {axis[0]:g} to"
            f" {axis[-1]:g}. Check the axis and its units."
        )
    return Results(files=written, metrics=metrics)

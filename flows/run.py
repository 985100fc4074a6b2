"""The main job: files of curves in, clusters out."""

from typing import Any

from fdacore.flows.defining import product_flow
from fdacore.flows.parameters import DaskAddress, InputPaths, JoinTable, OutFolder, run_name
from fdacore.settings.tree import Settings
from fdacore.steps.order import STAGES
from fdacore.tasks.artifacts import show_figure
from fdacore.tasks.caching import StepLog
from fdacore.tasks.ingest import Ingested, naming_curves, run_ingest
from fdacore.tasks.inputs import subject_of
from fdacore.tasks.publishing import check_out, publish
from fdacore.tasks.report import Reported, report
from fdacore.tasks.results import evaluate
from fdacore.tasks.steps import Previous, choose, guide, renumber, run_stage
from fdacore.tasks.summaries import summary
from fdacore.tasks.workers import dask_workers


@product_flow("cluster-curves", run_name("cluster"), summary)
def run_flow(
    inputs: InputPaths,
    out: OutFolder,
    settings: Settings = Settings(),
    dask: DaskAddress = None,
    join: JoinTable = None,
) -> dict[str, Any]:
    """Cluster the curves in some files or folders, and write the results to a folder."""
    check_out(out, "run")
    log = StepLog(subject_of(inputs))
    with dask_workers(dask):
        curves = run_ingest(log, inputs, join, settings.reading)
        results = train(log, curves, settings)
    return publish(out, "run", results.files, results.metrics | {"steps": log.steps})


def train(
    log: StepLog, curves: Ingested, settings: Settings, previous: Previous | None = None
) -> Reported:
    with naming_curves(curves):
        column = settings.reading.guide
        known = None if column is None else log.run(guide, curves.columns, column)
        choice = log.run(choose, curves.signal, settings.recipe(), known).choice
        files = {"signal": curves.signal}
        for name in STAGES:
            files[name] = run_stage(log, name, files, choice.recipe, choice.guidance)
            if previous and name == "cluster":
                files[name] = log.run(renumber, list(files.values()), previous)
        steps = [files[name] for name in STAGES]
        results = log.run(evaluate, curves, steps, settings, choice)
        reported = log.run(report, curves, results)
    show_figure(reported.picture)
    return reported

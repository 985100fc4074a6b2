"""The main job: files of curves in, clusters out."""

from pathlib import Path
from typing import Any

from prefect import flow

from fdacore.flows.naming import run_name
from fdacore.settings.tree import Settings
from fdacore.tasks.caching import StepLog
from fdacore.tasks.ingest import Ingested, ingest, naming_curves
from fdacore.tasks.inputs import Inputs, subject_of
from fdacore.tasks.publishing import check_out, publish
from fdacore.tasks.report import Reported, report
from fdacore.tasks.results import evaluate
from fdacore.tasks.steps import cholesky, choose, cluster, indices, smooth, som
from fdacore.tasks.workers import dask_workers


@flow(name="cluster-curves", flow_run_name=run_name("cluster"), result_serializer="json")
def run_flow(
    inputs: list[Path], out: Path, settings: Settings = Settings(), dask: str | None = None
) -> dict[str, Any]:
    """Cluster the curves in some files or folders, and write the results to a folder."""
    check_out(out, "run")
    log = StepLog(subject_of(inputs))
    with dask_workers(dask):
        curves = log.run(ingest, Inputs.of(inputs), settings.reading)
        results = train(log, curves, settings)
    return publish(out, "run", results.files, results.metrics | {"steps": log.steps})


def train(log: StepLog, curves: Ingested, settings: Settings) -> Reported:
    with naming_curves(curves):
        choice = log.run(choose, curves.signal, settings.recipe()).choice
        recipe = choice.recipe
        smoothed = log.run(smooth, curves.signal, recipe.for_smooth())
        coordinates = log.run(cholesky, smoothed, recipe.for_cholesky())
        indexed = log.run(indices, smoothed, recipe.for_indices())
        views = [smoothed, coordinates, indexed]
        mapped = log.run(som, views, recipe.for_som())
        clustered = log.run(cluster, [*views, mapped], recipe.for_cluster())
        steps = [*views, mapped, clustered]
        results = log.run(evaluate, curves, steps, settings, choice)
        return log.run(report, curves, steps, results)

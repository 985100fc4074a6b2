"""Assign new curves with a saved model."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from fdacore.flows.defining import product_flow
from fdacore.flows.parameters import DaskAddress, InputPaths, JoinTable, OutFolder, run_name
from fdacore.settings.reading import Reading
from fdacore.tasks.caching import StepLog
from fdacore.tasks.ingest import naming_curves, run_ingest
from fdacore.tasks.inputs import subject_of
from fdacore.tasks.models import open_model
from fdacore.tasks.publishing import check_out, publish
from fdacore.tasks.results import assign
from fdacore.tasks.summaries import summary
from fdacore.tasks.workers import dask_workers


@product_flow("assign-curves", run_name("assign"), summary)
def predict_flow(
    model: Annotated[Path, Field(description="The model.nc of a run, by its whole path.")],
    inputs: InputPaths,
    out: OutFolder,
    reading: Reading = Reading(),
    dask: DaskAddress = None,
    join: JoinTable = None,
) -> dict[str, Any]:
    """Assign the curves in some files to a model's clusters. They are read as its own were."""
    check_out(out, "predict")
    model_file, reading = open_model(model, reading)
    log = StepLog(subject_of(inputs))
    with dask_workers(dask):
        curves = run_ingest(log, inputs, join, reading)
        with naming_curves(curves):
            results = log.run(assign, curves, model_file, reading)
    return publish(out, "predict", results.files, results.metrics | {"steps": log.steps})

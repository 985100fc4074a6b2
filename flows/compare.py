"""A grid of views and methods on a user's own curves."""

from typing import Any

from fdacore.flows.defining import product_flow
from fdacore.flows.parameters import DaskAddress, InputPaths, JoinTable, OutFolder, run_name
from fdacore.settings.grid import ComparisonGrid
from fdacore.settings.tree import Settings
from fdacore.steps.order import STAGES
from fdacore.tasks.caching import StepLog
from fdacore.tasks.compare import tabulate, try_view
from fdacore.tasks.ingest import naming_curves, run_ingest
from fdacore.tasks.inputs import subject_of
from fdacore.tasks.publishing import check_out, publish
from fdacore.tasks.steps import choose, run_stage
from fdacore.tasks.summaries import comparison_summary
from fdacore.tasks.workers import dask_workers


@product_flow("compare-methods", run_name("compare"), comparison_summary)
def compare_flow(
    inputs: InputPaths,
    out: OutFolder,
    grid: ComparisonGrid = ComparisonGrid(),
    settings: Settings = Settings(),
    dask: DaskAddress = None,
    join: JoinTable = None,
) -> dict[str, Any]:
    """Try every pair of some views and methods, and write one table of scores and times."""
    check_out(out, "compare")
    log = StepLog(subject_of(inputs))
    with dask_workers(dask):
        curves = run_ingest(log, inputs, join, settings.reading)
        with naming_curves(curves):
            shared = log.run(choose, curves.signal, grid.to_settle(settings.recipe())).choice.recipe
            files = {"signal": curves.signal}
            for name in STAGES["view"].reads:
                files[name] = run_stage(log, name, files, grid.most_demanding(shared))
            tried = [
                log.run(
                    try_view.with_options(name=f"try {recipe.view}"),
                    [files[name] for name in STAGES["view"].reads],
                    recipe,
                    list(grid.methods),
                )
                for recipe in grid.by_view(shared)
            ]
    results = log.run(tabulate, curves, tried, settings.reading)
    facts = {"recipe": grid.typed_in_common(shared), "steps": log.steps}
    return publish(out, "compare", results.files, results.metrics | facts)

"""The tables of the two papers, published beside measured."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from fdacore.flows.defining import product_flow
from fdacore.flows.parameters import OutFolder
from fdacore.papers.papers import MAX_SIMULATIONS, TABLES, find_files
from fdacore.tasks.caching import StepLog
from fdacore.tasks.inputs import Inputs
from fdacore.tasks.publishing import check_out, publish
from fdacore.tasks.reproduce import measure_table, write_page
from fdacore.tasks.summaries import reproduction_summary


@product_flow("reproduce-papers", "reproduce the papers", reproduction_summary)
def reproduce_flow(
    out: OutFolder,
    data: Path | None = None,
    simulations: Annotated[int, Field(ge=1, le=MAX_SIMULATIONS)] = 100,
) -> dict[str, Any]:
    """Recompute the papers' tables. Those whose data set is not in the folder are skipped.

    Args:
        data: A folder with growth.csv, canadian_weather.csv and phoneme.csv.
        simulations: Draws of each scenario.
    """
    check_out(out, "reproduce")
    files, log = find_files(data), StepLog("for the reproduction")
    tables = {
        name: log.run(
            measure_table.with_options(name=name),
            name,
            Inputs.of([files[needed] for needed in table.needs]),
            simulations,
        )
        for name, table in TABLES.items()
        if files.keys() >= set(table.needs)
    }
    results = log.run(write_page, tables, simulations)
    facts = {"skipped": [name for name in TABLES if name not in tables], "steps": log.steps}
    return publish(out, "reproduce", results.files, results.metrics | facts)

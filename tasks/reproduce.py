"""The tasks of the reproduction: one for each of the papers' tables, and one for the page."""

from fdacore.errors import InputError
from fdacore.tasks.caching import step_task
from fdacore.tasks.inputs import Inputs
from fdacore.tasks.results import Results
from fdacore.tasks.store import StoredFile, storing


@step_task
def measure_table(name: str, files: Inputs, simulations: int) -> StoredFile:
    from fdacore.papers.measure import measure
    from fdacore.papers.papers import TABLES

    try:
        rows = measure(TABLES[name], {path.stem: path for path in files.paths}, simulations)
    except InputError as error:
        raise InputError(f"The {name} table, from its file in --data: {error}") from None
    with storing(".csv") as new:
        rows.to_csv(new.path, index=False)
    return new.file


@step_task
def write_page(tables: dict[str, StoredFile], simulations: int) -> Results:
    import pandas as pd

    from fdacore.papers.page import judge, page

    rows = judge({name: pd.read_csv(file.path) for name, file in tables.items()})
    with storing(".md") as text, storing(".csv") as listing:
        text.path.write_text(page(rows, simulations), encoding="utf-8")
        rows.to_csv(listing.path, index=False, float_format="%.5g")
    verdicts = rows.loc[rows["verdict"] != "", "verdict"].value_counts().to_dict()
    return Results(
        files={"reproduction.md": text.file, "reproduction.csv": listing.file},
        metrics={"simulations": simulations, "verdicts": verdicts},
    )

"""All the tables, and the files that some of them need. Imports nothing heavy."""

from pathlib import Path

from fdacore.errors import InputError
from fdacore.papers import pulido, rossi

MAX_SIMULATIONS = 1000

PAPERS = {
    "Rossi, Conan-Guez and El Golli: the SOM on functional data": rossi.TABLES,
    "Pulido, Franco-Pereira and Lillo: clustering by indices": pulido.TABLES,
}
TABLES = {name: table for tables in PAPERS.values() for name, table in tables.items()}


def find_files(folder: Path | None) -> dict[str, Path]:
    """The data sets that the folder, or its `labelled` subfolder, holds as NAME.csv."""
    if folder is None:
        return {}
    names = [name for table in TABLES.values() for name in table.needs]
    places = [place / f"{name}.csv" for place in (folder / "labelled", folder) for name in names]
    if found := {file.stem: file for file in places if file.is_file()}:
        return found
    raise InputError(
        f"{folder} holds none of {', '.join(f'{name}.csv' for name in names)}. Give --data a folder"
        " with these files, each headed id,label and then the grid; or leave it out."
    )

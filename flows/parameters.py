"""The parameters that several flows share, as their forms describe them."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

InputPaths = Annotated[
    list[Path],
    Field(min_length=1, description="Files or folders of curves, each by its whole path."),
]
OutFolder = Annotated[
    Path, Field(description="A new or empty folder for the results, by its whole path.")
]
JoinTable = Annotated[
    Path | None,
    Field(description="A separate table of labels or lab values, with one row a curve id."),
]
DaskAddress = Annotated[
    str | None, Field(description="Address of a Dask scheduler to share the work.")
]

"""The parameters that several flows share, and the names that runs take from them."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from prefect.runtime import flow_run
from pydantic import Field

from fdacore.tasks.inputs import subject_of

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


def run_name(verb: str) -> Callable[[], str]:
    """For a flow with an `inputs` parameter."""
    return lambda: f"{verb} {subject_of([Path(path) for path in flow_run.parameters['inputs']])}"


def folder_run_name(verb: str, parameter: str) -> Callable[[], str]:
    return lambda: f"{verb} {subject_of([Path(flow_run.parameters[parameter])])}"

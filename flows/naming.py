"""Names for flow runs that say what they work on."""

from collections.abc import Callable
from pathlib import Path

from prefect.runtime import flow_run

from fdacore.tasks.inputs import subject_of


def run_name(verb: str) -> Callable[[], str]:
    """For a flow with an `inputs` parameter."""
    return lambda: f"{verb} {subject_of([Path(path) for path in flow_run.parameters['inputs']])}"


def folder_run_name(verb: str, parameter: str) -> Callable[[], str]:
    return lambda: f"{verb} {subject_of([Path(flow_run.parameters[parameter])])}"

"""The command line. Commands import their flows when they run, so that `--help` answers at once."""

import sys
import traceback
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, CycloptsError, Parameter
from cyclopts.validators import Number
from cyclopts.validators import Path as ExistingPath

from fdacore import __version__
from fdacore.deployments.cli_options import (
    AllOptions,
    Config,
    GridOptions,
    ReadingOptions,
    settings_from,
)
from fdacore.deployments.cli_unattended import COMMANDS
from fdacore.deployments.terminal import run_flow, show
from fdacore.errors import InputError
from fdacore.examples import TECATOR, TECATOR_TARGETS
from fdacore.papers.papers import MAX_SIMULATIONS, find_files
from fdacore.reading.files import input_files
from fdacore.settings.grid import ComparisonGrid
from fdacore.settings.options import make_settings
from fdacore.settings.spec import FileSpec
from fdacore.tasks.inputs import check_names, subject_of
from fdacore.tasks.publishing import check_out, check_outside, new_folder
from fdacore.tasks.store import home
from fdacore.tasks.summaries import comparison_summary, reproduction_summary, summary

app = App(
    name="fdacore",
    help="Cluster curves without labels, explain the groups, and assign new data.",
    version=__version__,
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)

Inputs = Annotated[
    Path, Parameter(help="Files or folders of curves; together they are one sample.")
]
Out = Annotated[
    Path | None,
    Parameter(help="A new or empty folder for the results. Default: a new one in fdacore-results."),
]
Names = Annotated[list[str] | None, Parameter(negative=())]
Join = Annotated[
    Path | None,
    Parameter(
        help="A separate table of labels or lab values, with one row a curve id.",
        validator=ExistingPath(exists=True, dir_okay=False),
    ),
]
Dask = Annotated[str | None, Parameter(help="Address of a Dask scheduler to share the work.")]


@app.command
def run(
    *inputs: Inputs,
    example: Annotated[
        Literal["tecator"] | None, Parameter(help="Use the shipped spectra.")
    ] = None,
    join: Join = None,
    out: Out = None,
    config: Config = None,
    dask: Dask = None,
    options: AllOptions = None,
) -> None:
    """Cluster curves, and write the assignments, the model and a report."""
    if bool(inputs) == bool(example):
        raise InputError("Give files or folders of curves, or else --example tecator.")
    defaults = {"target": TECATOR_TARGETS} if example else {}
    settings = settings_from(options, config, **defaults)
    paths = list(inputs) or [TECATOR]
    out = checked_out(paths, out, "run")
    parameters = {"inputs": paths, "out": out, "settings": settings}
    show(summary(run_flow("run:run_flow", **parameters, join=join, dask=dask)))


@app.command
def inspect(
    *inputs: Inputs,
    join: Join = None,
    spec_out: Annotated[
        Path | None, Parameter(help="A new TOML file for the table's spec, to edit for --spec.")
    ] = None,
    config: Config = None,
    options: ReadingOptions = None,
) -> None:
    """Show how the input is read, and why."""
    from fdacore.reading.api import open_curves

    reading = settings_from(options, config).reading
    source = open_curves(required(inputs), reading, join)
    for _ in source.chunks():
        pass
    read = source.summary()
    show([*read.lines(), *(FileSpec.from_toml(read.spec).lines() if read.spec else ())])
    if spec_out:
        if not read.spec:
            raise InputError("The input holds no table, so it has no spec to write.")
        if spec_out.exists():
            raise InputError(f"{spec_out} exists. Remove it, or give --spec-out another name.")
        spec_out.write_text(read.spec, encoding="utf-8")


@app.command
def predict(
    model: Annotated[Path, Parameter(help="The model.nc of a run.")],
    /,
    *inputs: Inputs,
    join: Join = None,
    out: Out = None,
    dask: Dask = None,
    options: ReadingOptions = None,
) -> None:
    """Assign new curves to a model's clusters. They are read as the model's own were."""
    from fdacore.steps.model import Model

    reading = settings_from(options).reading
    out = checked_out(required(inputs), out, "predict")
    check_names(model)
    Model.load(model)
    parameters = {"model": model, "inputs": list(inputs), "out": out, "reading": reading}
    show(summary(run_flow("predict:predict_flow", **parameters, join=join, dask=dask)))


@app.command
def compare(
    *inputs: Inputs,
    view: Annotated[Names, Parameter(help="A view to try; may be repeated. Default: all.")] = None,
    method: Annotated[Names, Parameter(help="A method to try, likewise.")] = None,
    join: Join = None,
    out: Out = None,
    config: Config = None,
    dask: Dask = None,
    options: GridOptions = None,
) -> None:
    """Try many views and methods, and write one table of scores and times."""
    settings = settings_from(options, config)
    named = {}
    for option, names in (("view", view), ("method", method)):
        for name in names or ():
            if getattr(make_settings({option: name}), option) == "auto":
                raise InputError(f"A comparison needs names for --{option}, not auto.")
            named[f"{option}s"] = names
    out = checked_out(required(inputs), out, "compare")
    parameters = {
        "inputs": list(inputs),
        "grid": ComparisonGrid.model_validate(named),
        "settings": settings,
    }
    table = run_flow("compare:compare_flow", **parameters, out=out, join=join, dask=dask)
    show(comparison_summary(table))


@app.command
def reproduce(
    *,
    data: Annotated[
        Path | None,
        Parameter(help="Folder with growth.csv, canadian_weather.csv and phoneme.csv."),
    ] = None,
    out: Out = None,
    simulations: Annotated[
        int, Parameter(help="Draws of each scenario.", validator=Number(gte=1, lte=MAX_SIMULATIONS))
    ] = 100,
) -> None:
    """Recompute the tables of the two papers, published beside measured."""
    find_files(data)
    out = (out or new_folder("reproduction")).absolute()
    check_out(out, "reproduce")
    metrics = run_flow("reproduce:reproduce_flow", out=out, data=data, simulations=simulations)
    show(reproduction_summary(metrics))


for command in COMMANDS:
    app.command(command)


def required(inputs: tuple[Path, ...]) -> list[Path]:
    if not inputs:
        raise InputError("Give files or folders of curves.")
    return list(inputs)


def checked_out(inputs: list[Path], out: Path | None, command: str) -> Path:
    """The output folder, once it and the inputs are known to be in order."""
    check_names(*input_files(inputs))
    out = (out or new_folder(subject_of(inputs))).absolute()
    check_outside(out, inputs)
    check_out(out, command)
    return out


def main(arguments: list[str] | None = None) -> int:
    """The exit status: 0 done, 2 bad input or settings, 1 anything else."""
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except (InputError, CycloptsError) as error:
        show([f"Error: {error}"], errors=True)
        return 2
    except KeyboardInterrupt:
        show(["Interrupted. Finished steps are cached, so the next run resumes."], errors=True)
        return 1
    except OSError as error:
        show([f"Error: {error}"], errors=True)
        return 1
    except Exception as error:
        log = home() / "last-error.txt"
        log.write_text(traceback.format_exc(), encoding="utf-8")
        show([f"Error: {type(error).__name__}: {error}", f"The details are in {log}"], errors=True)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

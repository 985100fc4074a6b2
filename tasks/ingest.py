"""Read the input into two step files: the signal, and apart from it the ids and other columns."""

from collections.abc import Iterator
from contextlib import contextmanager

from fdacore.errors import CurveError, InputError
from fdacore.reading.summary import Summary
from fdacore.settings.reading import Reading
from fdacore.tasks.caching import step_task
from fdacore.tasks.inputs import Inputs, subject_of
from fdacore.tasks.store import Handle, StoredFile, storing


class Ingested(Handle):
    signal: StoredFile
    columns: StoredFile
    summary: Summary
    inputs: Inputs


@step_task
def ingest(inputs: Inputs, reading: Reading) -> Ingested:
    from fdacore.reading.api import open_curves
    from fdacore.tasks.curvefiles import write_curves

    source = open_curves(inputs.paths, reading, inputs.join)
    with storing() as signal, storing() as columns:
        write_curves(source.chunks(), signal.path, columns.path, reading.guide)
        if Inputs.of(inputs.paths, inputs.join) != inputs:
            raise InputError(
                f"{inputs.paths[0]} changed while it was read. Run again when it is whole."
            )
    return Ingested(
        signal=signal.file, columns=columns.file, summary=source.summary(), inputs=inputs
    )


@contextmanager
def naming_curves(curves: Ingested) -> Iterator[None]:
    """Add the input's name, and a faulty curve's id, to the errors of steps that know neither."""
    try:
        yield
    except InputError as error:
        from fdacore.storage.curve_file import CurveFile

        fault = error
        if isinstance(error, CurveError):
            row = CurveFile(curves.columns.path).read(slice(error.row, error.row + 1))
            fault = error.named(row["id"].item())
        raise InputError(f"{subject_of(curves.inputs.paths)}: {fault}") from None

"""Read the input into step files: the signal, and apart from it the ids and other columns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from fdacore.errors import CurveError, InputError
from fdacore.reading.summary import Summary
from fdacore.settings.reading import Reading
from fdacore.tasks.caching import StepLog, step_task
from fdacore.tasks.inputs import Inputs, subject_of
from fdacore.tasks.store import Handle, StoredCurves, home_folder
from fdacore.tasks.workers import delegate, has_cluster, spread


class Ingested(Handle):
    signal: StoredCurves
    columns: StoredCurves
    summary: Summary
    inputs: Inputs


def run_ingest(
    log: StepLog, paths: Sequence[Path], join: Path | None, reading: Reading
) -> Ingested:
    paths, join = [path.absolute() for path in paths], join and join.absolute()
    inputs = delegate(partial(Inputs.of, paths, join), [*paths, join] if join else paths)
    return log.run(ingest, inputs, reading)


@step_task
def ingest(inputs: Inputs, reading: Reading) -> Ingested:
    return delegate(partial(_ingested, inputs, reading), list(map(Path, inputs.hashes)))


def _ingested(inputs: Inputs, reading: Reading) -> Ingested:
    from fdacore.reading.api import Cluster, open_curves
    from fdacore.tasks.curvefiles import stored_curves, write_chunks

    cluster = Cluster(spread, home_folder("steps")) if has_cluster() else None
    source = open_curves(inputs.paths, reading, inputs.join, cluster=cluster)
    written = source.map_partitions(partial(write_chunks, guide=reading.guide))
    signal, columns = stored_curves([chunk for own in written for chunk in own])
    if Inputs.of(inputs.paths, inputs.join) != inputs:
        raise InputError(
            f"{inputs.paths[0]} changed while it was read. Run again when it is whole."
        )
    return Ingested(signal=signal, columns=columns, summary=source.summary(), inputs=inputs)


@contextmanager
def naming_curves(curves: Ingested) -> Iterator[None]:
    """Add the input's name, and a faulty curve's id, to the errors of steps that know neither."""
    try:
        yield
    except InputError as error:
        from fdacore.tasks.stepfiles import StepFiles

        fault = error
        if isinstance(error, CurveError):
            files = StepFiles([curves.columns])
            chunk = next(chunk for chunk in files.chunks if error.row < files.spans[chunk].stop)
            row = error.row - files.spans[chunk].start
            fault = error.named(files.read(chunk).data["id"][row].item())
        raise InputError(f"{subject_of(curves.inputs.paths)}: {fault}") from None

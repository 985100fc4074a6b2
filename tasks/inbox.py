"""The inbox's tasks. They change its record, so none is cached."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.events import emit_event

from fdacore.inbox import batches, collecting, saved, versions
from fdacore.inbox.record import Record
from fdacore.inbox.wording import training_in_words
from fdacore.settings.options import typed_options
from fdacore.settings.reading import Reading
from fdacore.settings.tree import Settings
from fdacore.storage.result_folder import METRICS
from fdacore.tasks.caching import Arguments, Result
from fdacore.tasks.ingest import Ingested
from fdacore.tasks.inputs import Inputs
from fdacore.tasks.models import stored_copy
from fdacore.tasks.publishing import write_metrics
from fdacore.tasks.results import Results
from fdacore.tasks.steps import Previous
from fdacore.tasks.store import storing
from fdacore.tasks.summaries import summary

DRIFT_EVENT = "fdacore.inbox.drift"


class Gathered(NamedTuple):
    """The kept curves as a flow's input."""

    curves: Ingested
    contents: list[int]
    """Those that they come from."""
    left_out: dict[str, int]
    """By file, the number of curves that could not join the others."""


def inbox_task(function: Callable[Arguments, Result]) -> Task[Arguments, Result]:
    return Task(function, cache_policy=NO_CACHE, persist_result=False)


@inbox_task
def collect(record: Record, inbox: Path, settle: float) -> None:
    collecting.collect(record, inbox, saved.reading_for_new_files(record), settle)


@inbox_task
def gather(record: Record, reading: Reading) -> Gathered:
    from fdacore.inbox.training import TrainingSet
    from fdacore.tasks.curvefiles import stored_curves, write_chunks

    kept = TrainingSet(record, reading)
    signal, columns = stored_curves(write_chunks(kept.chunks()))
    inputs = Inputs(paths=(Path(record.fact("inbox")),), hashes=kept.hashes)
    curves = Ingested(signal=signal, columns=columns, summary=kept.summary(), inputs=inputs)
    return Gathered(curves, kept.contents, dict(kept.left_out))


@inbox_task
def save(record: Record, settings: Settings, gathered: Gathered, results: Results) -> list[str]:
    """Make a trained model the current version. Says what was done."""
    files = {name: file.path for name, file in results.files.items()}
    with storing(".json") as metrics:
        write_metrics(metrics.path, results.metrics)
    with record.transaction():
        saved.save_settings(record, settings)
        saved.save_learnt(record, gathered.curves.summary.for_new_files)
        files[METRICS] = metrics.file.path
        version = versions.add_version(record, files, gathered.contents)
    place = {"out": versions.model_path(record, version).parent, "earlier_result": None}
    lines = summary(results.metrics | place)
    return list(training_in_words(version, lines, typed_options(settings), gathered.left_out))


@inbox_task
def assign(record: Record) -> None:
    from fdacore.inbox.assigning import assign_due

    assign_due(record)


@inbox_task
def drift(record: Record, batch: int) -> None:
    batches.check_batch(record, batch)


@inbox_task
def publish(record: Record) -> list[str]:
    from fdacore.inbox.outputs import write_outputs

    return write_outputs(record)


def previous_model(record: Record) -> Previous | None:
    """The model whose cluster numbers a new version keeps."""
    if not (version := record.fact("version")):
        return None
    model = stored_copy(versions.model_path(record, version))
    return Previous(model=model, first_unused=versions.first_unused_number(record))


def emit_drift(record: Record) -> list[tuple[str, str]]:
    """One event for each batch that has drifted. Returns their sources and reasons."""
    resource = {
        "prefect.resource.id": f"fdacore.inbox.{Path(record.fact('inbox')).name}",
        "prefect.resource.name": Path(record.fact("inbox")).name,
    }
    with record.sending("drift") as alerts:
        for alert in alerts:
            facts = {"source": alert.source, "reason": alert.reason, "out": str(record.folder)}
            emit_event(DRIFT_EVENT, resource, payload=facts)
    return [(alert.source, alert.reason) for alert in alerts]

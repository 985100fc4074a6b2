"""The flows that keep an inbox's results current."""

from pathlib import Path
from typing import Annotated, Any

from filelock import Timeout
from prefect import flow
from prefect.client.schemas.objects import State
from prefect.states import Failed
from pydantic import Field

from fdacore.errors import listed
from fdacore.flows.defining import Facts, product_flow
from fdacore.flows.naming import folder_run_name
from fdacore.flows.run import train
from fdacore.inbox import first_model, status, versions
from fdacore.inbox.batches import untested_batches
from fdacore.inbox.collecting import retry_failed
from fdacore.inbox.record import Record, open_record
from fdacore.inbox.status import status_in_words
from fdacore.inbox.watching import SETTLE_SECONDS
from fdacore.settings.tree import Settings
from fdacore.tasks import inbox as tasks
from fdacore.tasks.artifacts import show_clusters, show_summary
from fdacore.tasks.caching import StepLog, progress
from fdacore.tasks.ingest import Ingested


@product_flow("update-inbox", folder_run_name("update", "inbox"), status_in_words)
def update_flow(
    inbox: Path,
    out: Path,
    model: Path | None = None,
    retry: bool = False,
    settle: Annotated[float, Field(ge=0, le=3600)] = SETTLE_SECONDS,
    wait: bool = True,
    settings: Settings | None = None,
    reset: tuple[str, ...] = (),
) -> Facts:
    """Assign a folder's new and changed files. The first model trains once there are 30 curves.

    Args:
        inbox: The folder that files are dropped into.
        out: The folder of its results.
        model: A model.nc to start from.
        retry: Try the failed files again.
        settle: Seconds for which a file must be unchanged before it is read.
        wait: If another pass is at work, wait for it rather than do nothing.
        settings: Those that are off their defaults replace the inbox's saved ones.
        reset: Saved settings to put back to their defaults, such as k.
    """
    log = StepLog(inbox.absolute().name)
    progress.info("waiting for any other pass to end")
    try:
        with open_record(out, inbox, wait) as record:
            saved = versions.configure(record, model, settings, reset)
            if retry:
                retry_failed(record)
            log.run(tasks.collect, record, inbox, settle)
            if first_model.is_due(record):
                with first_model.attempt(record):
                    curves, contents = log.run(tasks.gather, record, saved.reading)
                    first_model.require_enough(curves.summary.n_curves)
                    _add_version(log, record, saved, curves, contents)
            return _catch_up(log, record)
    except Timeout:
        return {"busy": True, "out": str(out)}


@product_flow("retrain-inbox", folder_run_name("retrain", "out"), status_in_words)
def retrain_flow(out: Path, settings: Settings | None = None, reset: tuple[str, ...] = ()) -> Facts:
    """Train a new model version on all the curves that an inbox has held. New files then use it.

    Args:
        out: The folder of the inbox's results.
        settings: Those that are off their defaults replace the inbox's saved ones.
        reset: Saved settings to put back to their defaults, such as k.
    """
    log = StepLog(out.absolute().name)
    with open_record(out) as record:
        versions.check_retrainable(record)
        wanted = versions.settings_with(record, settings, reset)
        curves, contents = log.run(tasks.gather, record, wanted.reading)
        _add_version(log, record, wanted, curves, contents)
        return _catch_up(log, record)


@product_flow("reprocess-inbox", folder_run_name("reprocess", "out"), status_in_words)
def reprocess_flow(out: Path, version: int | None = None) -> Facts:
    """Assign all of an inbox's files again under one model version, which becomes the current one.

    Args:
        out: The folder of the inbox's results.
        version: By default, the current one.
    """
    with open_record(out) as record:
        versions.reprocess(record, version)
        return _catch_up(StepLog(out.absolute().name), record)


@product_flow("roll-back-inbox", folder_run_name("roll back", "out"), status_in_words)
def rollback_flow(out: Path, version: int | None = None) -> Facts:
    """Return to an earlier model version, and assign again what later versions have assigned.

    Args:
        out: The folder of the inbox's results.
        version: By default, the one before the current one.
    """
    with open_record(out) as record:
        versions.roll_back(record, version)
        return _catch_up(StepLog(out.absolute().name), record)


@flow(name="inbox-failure", flow_run_name="failed: {sources}", result_serializer="json")
def failure_flow(sources: str, reasons: list[str]) -> State[Any]:
    """Stands in the UI for the files that a pass could not use. The pass itself goes on."""
    show_summary(reasons)
    return Failed(message=reasons[0])


def _add_version(
    log: StepLog, record: Record, settings: Settings, curves: Ingested, contents: list[int]
) -> None:
    results = train(log, curves, settings, tasks.previous_model(record))
    log.run(tasks.save, record, settings, curves, contents, results)
    show_clusters(results.metrics)


def _catch_up(log: StepLog, record: Record) -> Facts:
    """Do all that the record says is left to do, also after a crash."""
    before = status.last_assignment(record)
    if status.has_due_files(record):
        log.run(tasks.assign, record)
    for batch in untested_batches(record):
        log.run(tasks.drift, record, batch)
    if not status.is_published(record):
        log.run(tasks.publish, record)
    with record.sending("failure") as alerts:
        if alerts:
            reasons = [f"{alert.source}: {alert.reason}" for alert in alerts[:100]]
            failure_flow(listed([alert.source for alert in alerts], 3), reasons, return_state=True)
    return status.status(record, before) | {"drift": tasks.emit_drift(record), "steps": log.steps}

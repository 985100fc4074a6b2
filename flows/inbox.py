"""The flows that keep an inbox's results current."""

from pathlib import Path
from typing import Annotated, Any

from prefect import flow
from prefect.client.schemas.objects import State
from prefect.states import Failed
from pydantic import Field

from fdacore.errors import listed
from fdacore.flows.defining import Facts, product_flow
from fdacore.flows.parameters import folder_run_name
from fdacore.flows.run import train
from fdacore.inbox import first_model, forgetting, status, versions
from fdacore.inbox.batches import untested_batches
from fdacore.inbox.collecting import retry_failed
from fdacore.inbox.opening import open_record
from fdacore.inbox.record import Record
from fdacore.inbox.saved import settings_with
from fdacore.inbox.watching import SETTLE_SECONDS
from fdacore.inbox.wording import forgetting_in_words, outcome, status_in_words
from fdacore.settings.tree import Settings
from fdacore.tasks import inbox as tasks
from fdacore.tasks.artifacts import show_clusters, show_summary
from fdacore.tasks.caching import StepLog, progress


@product_flow("update-inbox", folder_run_name("update", "inbox"), status_in_words, outcome)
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
    with open_record(out, inbox, wait) as record:
        saved = versions.configure(record, model, settings, reset)
        since = status.last_row(record)
        _assign(log, record)  # What a killed pass has read comes before what may replace it.
        if retry:
            retry_failed(record)
        log.run(tasks.collect, record, inbox, settle)
        trained = {}
        if first_model.is_due(record):
            with first_model.attempt(record):
                gathered = log.run(tasks.gather, record, saved.reading)
                first_model.require_enough(gathered.curves.summary.n_curves)
                trained = _add_version(log, record, saved, gathered)
        return _catch_up(log, record, since) | trained


@product_flow("retrain-inbox", folder_run_name("retrain", "out"), status_in_words, outcome)
def retrain_flow(
    out: Path, settings: Settings | None = Settings(), reset: tuple[str, ...] = ()
) -> Facts:
    """Train a new model version on an inbox's curves. New files then use it.

    Args:
        out: The folder of the inbox's results.
        settings: Those that are off their defaults replace the inbox's saved ones.
        reset: Saved settings to put back to their defaults, such as k.
    """
    log = StepLog(out.absolute().name)
    with open_record(out) as record:
        versions.check_retrainable(record)
        wanted = settings_with(record, settings, reset)
        since = status.last_row(record)
        _assign(log, record)
        trained = _add_version(log, record, wanted, log.run(tasks.gather, record, wanted.reading))
        return _catch_up(log, record, since) | trained


@product_flow("reprocess-inbox", folder_run_name("reprocess", "out"), status_in_words, outcome)
def reprocess_flow(out: Path, version: int | None = None) -> Facts:
    """Assign all of an inbox's files again under one model version, which becomes the current one.

    Args:
        out: The folder of the inbox's results.
        version: By default, the current one.
    """
    with open_record(out) as record:
        return _after(record, [versions.reprocess(record, version)])


@product_flow("roll-back-inbox", folder_run_name("roll back", "out"), status_in_words, outcome)
def rollback_flow(out: Path, version: int | None = None) -> Facts:
    """Return to an earlier model version, and assign again what later versions have assigned.

    Args:
        out: The folder of the inbox's results.
        version: By default, the one before the current one.
    """
    with open_record(out) as record:
        return _after(record, [versions.roll_back(record, version)])


@product_flow("forget-inbox-files", folder_run_name("forget in", "out"), status_in_words, outcome)
def forget_flow(files: list[str], out: Path, undo: bool = False) -> Facts:
    """Take files' curves out of an inbox's results and of its training, for good.

    Args:
        files: Files or folders: their paths, or their names in files.csv.
        out: The folder of the inbox's results.
        undo: Instead, have the next pass read these files as they are then.
    """
    with open_record(out) as record:
        if undo:
            paths = forgetting.undo(record, files)
            return _after(record, [f"The next pass reads {listed(paths, 50)} again."])
        return _after(record, list(forgetting_in_words(forgetting.forget(record, files))))


@flow(name="inbox-failure", flow_run_name="failed: {sources}", result_serializer="json")
def failure_flow(sources: str, reasons: list[str]) -> State[Any]:
    """Stands in the UI for the files that a pass could not use. The pass itself goes on."""
    show_summary(reasons)
    return Failed(message=reasons[0])


def _add_version(
    log: StepLog, record: Record, settings: Settings, gathered: tasks.Gathered
) -> Facts:
    results = train(log, gathered.curves, settings, tasks.previous_model(record))
    done = log.run(tasks.save, record, settings, gathered, results)
    show_clusters(results.metrics)
    return {"trained": True, "done": done}


def _assign(log: StepLog, record: Record) -> None:
    if status.has_due_files(record):
        log.run(tasks.assign, record)


def _after(record: Record, done: list[str]) -> Facts:
    return _catch_up(StepLog(record.folder.name), record, status.last_row(record)) | {"done": done}


def _catch_up(log: StepLog, record: Record, since: int) -> Facts:
    """Do all that the record says is left to do, also after a crash."""
    _assign(log, record)
    for batch in untested_batches(record):
        log.run(tasks.drift, record, batch)
    in_use = [] if status.is_published(record) else log.run(tasks.publish, record)
    with record.sending("failure") as alerts:
        failed = [alert.source for alert in alerts]
        if alerts:
            reasons = [f"{alert.source}: {alert.reason}" for alert in alerts[:100]]
            failure_flow(listed(failed, 3), reasons, return_state=True)
    news = {"drift": tasks.emit_drift(record), "newly_failed": failed, "in_use": in_use}
    return status.status(record, since) | news | {"steps": log.steps}

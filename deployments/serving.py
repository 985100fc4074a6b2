"""`fdacore serve`: a server, the deployments, and the runner that executes their runs."""

import asyncio
import os
import signal
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pkgutil import resolve_name
from typing import Any, NamedTuple
from uuid import UUID

from filelock import FileLock, Timeout
from prefect import get_client
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound, TerminationSignal
from prefect.runner import Runner
from prefect.schedules import Schedule
from prefect.states import Crashed
from prefect.types.entrypoint import EntrypointType

from fdacore.deployments.launching import users_server, using
from fdacore.deployments.server import password_file, ui_server
from fdacore.errors import InputError
from fdacore.tasks.presence import SERVER_VARIABLE, alive, ending_with_server
from fdacore.tasks.store import home, home_folder


class Served(NamedTuple):
    flow: str
    title: str


FLOWS = {
    "run": Served("run:run_flow", "Cluster curves"),
    "predict": Served("predict:predict_flow", "Assign curves to a model"),
    "compare": Served("compare:compare_flow", "Compare methods"),
    "reproduce": Served("reproduce:reproduce_flow", "Reproduce the papers"),
    "update": Served("inbox:update_flow", "Update the inbox"),
    "retrain": Served("inbox:retrain_flow", "Retrain the inbox"),
    "reprocess": Served("inbox:reprocess_flow", "Reprocess the inbox"),
    "rollback": Served("inbox:rollback_flow", "Roll back the inbox"),
    "forget": Served("inbox:forget_flow", "Forget files of the inbox"),
}
DEFAULT_PORT = 4200
RUNS_AT_ONCE = 4
POLL_SECONDS = 3


def serve_flows(
    name: str | None,
    port: int | None,
    parameters: Mapping[str, dict[str, Any]],
    schedules: Mapping[str, Schedule],
    tell: Callable[[list[str]], None],
) -> None:
    """Until Ctrl-C. `parameters` and `schedules` go by the keys of `FLOWS`."""
    started = datetime.now(UTC)
    # A shell starts its background jobs deaf to SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # A run is a `python -m` process, which would import files from its working folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    with ExitStack() as running:
        url = users_server() if port is None else None
        running.enter_context(_alone(f"serve-{name or 'fdacore'}" if url else "serve"))
        if url:
            where = [f"Using the Prefect server at {url}"]
        else:
            wanted = DEFAULT_PORT if port is None else port
            server = running.enter_context(ui_server(wanted, _flows))
            running.enter_context(ending_with_server(server.port))
            running.enter_context(using(server))
            os.environ[SERVER_VARIABLE] = server.port
            where = [f"UI: {server.url}", f"Log in with the line in {password_file()}"]
        # The deployments have no concurrency limit, which a dead run would hold for good. The
        # inbox's own lock keeps its passes apart.
        runner = Runner(limit=RUNS_AT_ONCE, query_seconds=POLL_SECONDS, prefetch_seconds=0)
        ids = [runner.add_deployment(one) for one in _deployments(name, parameters, schedules)]
        _clear_backlog(ids, started)
        _mark_dead_runs(ids if url else None, started)
        with suppress(KeyboardInterrupt, TerminationSignal):
            tell([*where, f"Serving {len(ids)} deployments. Ctrl-C stops."])
            asyncio.run(runner.start())


@contextmanager
def _alone(name: str) -> Iterator[None]:
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(home_folder("locks") / name, blocking=False))
        except Timeout:
            raise InputError(
                f"`fdacore serve` is already running in {home()}. Stop it first, or give this one"
                " its own FDACORE_HOME and --port."
            ) from None
        yield


def _flows() -> dict[str, Any]:
    return {key: resolve_name(f"fdacore.flows.{one.flow}") for key, one in FLOWS.items()}


def _deployments(
    name: str | None, parameters: Mapping[str, dict[str, Any]], schedules: Mapping[str, Schedule]
) -> Iterator[RunnerDeployment]:
    for key, flow in _flows().items():
        # Prefect cannot rename a deployment, and automations may rest on one of the old name.
        title = name or ("fdacore" if _existing(flow.name, "fdacore") else FLOWS[key].title)
        own = {
            "parameters": parameters.get(key),
            "schedules": [schedules[key]] if key in schedules else [],
        }
        # The command line has nothing to say of the other flows, so what was set in the UI stays.
        if not FLOWS[key].flow.startswith("inbox:") and (found := _existing(flow.name, title)):
            own |= _as_it_stands(found)
        yield flow.to_deployment(
            title,
            description=flow.description.partition("\n")[0],
            paused=False,
            entrypoint_type=EntrypointType.MODULE_PATH,
            **own,
        )


def _existing(flow: str, name: str) -> DeploymentResponse | None:
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        return client.read_deployment_by_name(f"{flow}/{name}")
    return None


def _as_it_stands(found: DeploymentResponse) -> dict[str, Any]:
    kept = {"schedule", "active", "parameters", "slug"}
    schedules = [
        DeploymentScheduleCreate(**one.model_dump(include=kept)) for one in found.schedules
    ]
    return {"parameters": found.parameters, "schedules": schedules}


def _clear_backlog(deployments: list[Any], before: datetime) -> None:
    """Of the scheduled runs that were missed while nothing served them, one each is enough."""
    with get_client(sync_client=True) as client:
        for deployment in deployments:
            missed = _runs(
                ["SCHEDULED"],
                [deployment],
                expected_start_time={"before_": before},
                tags={"all_": ["auto-scheduled"]},
            )
            for run in missed[1:]:
                client.delete_flow_run(run.id)


def _mark_dead_runs(deployments: list[Any] | None, before: datetime) -> None:
    """A run whose process was killed along with its runner would show as running for good."""
    with get_client(sync_client=True) as client:
        for run in _runs(["PENDING", "RUNNING", "CANCELLING"], deployments):
            if run.state and run.state.timestamp < before and str(run.id) not in alive("flow"):
                crashed: Any = Crashed(message="Its process ended without a word.")
                client.set_flow_run_state(run.id, crashed, force=True)


def _runs(states: list[str], deployments: list[UUID] | None, **more: Any) -> list[FlowRun]:
    own = {"deployment_id": {"any_": deployments}} if deployments else {}
    wanted = FlowRunFilter.model_validate({"state": {"type": {"any_": states}}, **own, **more})
    runs: list[FlowRun] = []
    with get_client(sync_client=True) as client:
        while page := client.read_flow_runs(flow_run_filter=wanted, offset=len(runs)):
            runs += page
    return runs

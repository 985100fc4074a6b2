"""What every flow does around its own work."""

import inspect
import os
import sys
import uuid
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import wraps
from typing import Any, ParamSpec

from prefect import Flow, get_client
from prefect.runtime import deployment, flow_run
from prefect.states import Cancelled, Completed, Failed

from fdacore.errors import InputError
from fdacore.flows.paths import meant_paths
from fdacore.inbox.record import Busy
from fdacore.inbox.wording import Outcome
from fdacore.storage.disk import without_controls
from fdacore.tasks.artifacts import clear_artifacts, show_clusters, show_summary
from fdacore.tasks.presence import SERVER_VARIABLE, ending_with_server, present
from fdacore.tasks.pruning import cache_cap, prune

Arguments = ParamSpec("Arguments")
Facts = dict[str, Any]


def product_flow(
    name: str,
    run_name: str | Callable[[], str],
    in_words: Callable[[Facts], Iterable[str]],
    outcome: Callable[[Facts], Outcome] | None = None,
) -> Callable[[Callable[Arguments, Facts]], Flow[Arguments, Facts]]:
    """A flow that shields its files from pruning, caps the cache and shows its result.

    `outcome` names its final state, and ends the run's name.
    """

    def define(work: Callable[Arguments, Facts]) -> Flow[Arguments, Facts]:
        @wraps(work)
        def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Any:
            server = os.environ.get(SERVER_VARIABLE)
            given = inspect.signature(work).bind(*args, **kwargs)
            with (
                ending_with_server(server) if server else nullcontext(),
                present("flow", flow_run.id or uuid.uuid4()),
            ):
                if flow_run.run_count > 1:
                    clear_artifacts()
                try:
                    facts = _pruning_after(work, meant_paths(given, bool(deployment.id)))
                except Busy as busy:
                    _end_name_with("skipped")
                    return Cancelled(name="Skipped", message=str(busy))
                except Exception as error:
                    if not deployment.id:
                        raise
                    # The terminal of `fdacore serve` gets one line, and the UI has the rest.
                    print(without_controls(f"{flow_run.name}: {error}"), file=sys.stderr)
                    if not isinstance(error, InputError):
                        raise
                    show_summary([f"Error: {error}"])
                    return Failed(message=str(error))
                show_summary(in_words(facts))
                if "sizes" in facts:
                    show_clusters(facts)
                if not outcome:
                    return facts
                word, phrase = outcome(facts)
                _end_name_with(phrase)
                return Completed(name=word, data=facts)

        # Prefect would save a failure as a pickle.
        return Flow(run, name=name, flow_run_name=run_name, result_serializer="json")

    return define


def _pruning_after(work: Callable[..., Facts], parameters: dict[str, Any]) -> Facts:
    cap = cache_cap()
    try:
        return work(**parameters)
    finally:
        # This run's own files stay, so that a retry resumes from them.
        prune(cap)


def _end_name_with(phrase: str) -> None:
    if phrase:
        with get_client(sync_client=True) as client:
            client.set_flow_run_name(uuid.UUID(flow_run.id), f"{flow_run.name}: {phrase}")

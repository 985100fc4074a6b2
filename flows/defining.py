"""What every flow does around its own work."""

import os
import uuid
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import wraps
from typing import Any, ParamSpec

from prefect import Flow
from prefect.runtime import flow_run

from fdacore.tasks.artifacts import show_clusters, show_summary
from fdacore.tasks.presence import SERVER_VARIABLE, ending_with_server, present
from fdacore.tasks.pruning import cache_cap, prune

Arguments = ParamSpec("Arguments")
Facts = dict[str, Any]


def product_flow(
    name: str, run_name: str | Callable[[], str], in_words: Callable[[Facts], Iterable[str]]
) -> Callable[[Callable[Arguments, Facts]], Flow[Arguments, Facts]]:
    """A flow that shields its files from pruning, caps the cache and shows its result."""

    def define(work: Callable[Arguments, Facts]) -> Flow[Arguments, Facts]:
        @wraps(work)
        def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Facts:
            cap, server = cache_cap(), os.environ.get(SERVER_VARIABLE)
            with (
                ending_with_server(server) if server else nullcontext(),
                present("flow", flow_run.id or uuid.uuid4()),
            ):
                try:
                    facts = work(*args, **kwargs)
                finally:
                    # This run's own files stay, so that a retry resumes from them.
                    prune(cap)
                show_summary(in_words(facts))
                if "sizes" in facts:
                    show_clusters(facts)
                return facts

        # Prefect would save a failure as a pickle.
        return Flow(run, name=name, flow_run_name=run_name, result_serializer="json")

    return define

"""How every step is cached and retried, and the log of what a flow's steps did."""

import hashlib
import logging
import time
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from prefect import Task
from prefect.client.schemas.objects import State, TaskRun
from prefect.context import TaskRunContext
from pydantic_core import to_json

from fdacore.tasks.fingerprint import code_fingerprint
from fdacore.tasks.store import home_folder

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

RETRY_DELAYS = [0.5, 2.0, 8.0]

progress = logging.getLogger("fdacore.progress")


def _cache_key(context: TaskRunContext, parameters: dict[str, Any]) -> str:
    """Parameters are settings and content hashes, so equal keys mean equal results."""
    parts = to_json([context.task.name, code_fingerprint(), parameters])
    return hashlib.sha256(parts).hexdigest()


def _may_pass(task: Task[..., Any], run: TaskRun, state: State[Any]) -> bool:
    """An I/O fault may be gone at the next try. Bad input and bugs will not be."""
    error = state.result(raise_on_failure=False)
    return isinstance(error, OSError) and not isinstance(error, PermissionError)


def step_task(function: Callable[Arguments, Result]) -> Task[Arguments, Result]:
    """A task whose parameters are JSON-able, and whose result is a `Handle`."""
    return Task(
        function,
        cache_key_fn=_cache_key,
        persist_result=True,
        result_serializer="json",
        retries=len(RETRY_DELAYS),
        retry_delay_seconds=RETRY_DELAYS,
        retry_condition_fn=_may_pass,
    )


class StepLog:
    """Runs a flow's tasks, named after what they work on, and notes what each took."""

    tasks_started = 0
    """In this process, by all flows."""

    def __init__(self, subject: str) -> None:
        self.subject = subject
        self.steps: dict[str, dict[str, float]] = {}

    def run(
        self, task: Task[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        progress.info("%s", task.name)
        StepLog.tasks_started += 1
        start = time.perf_counter()
        placed: Task[..., Result] = task.with_options(
            result_storage=home_folder("records"),
            # Prefect would take a name with braces for a template.
            task_run_name=lambda: f"{task.name} {self.subject}",
        )
        state = placed(*args, **kwargs, return_state=True)
        result = cast(Result, state.result())
        took = {"cached": state.name == "Cached", "seconds": round(time.perf_counter() - start, 3)}
        self.steps[task.name] = took
        progress.info("%s", task.name, extra={"took": took})
        return result

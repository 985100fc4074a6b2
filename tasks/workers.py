"""Where chunk functions run: on this machine's cores, or on a Dask cluster. No Prefect."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import Any, TypeVar

from fdacore.errors import InputError
from fdacore.tasks.fingerprint import code_fingerprint
from fdacore.tasks.store import home_folder

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_client: ContextVar[Any] = ContextVar("dask client", default=None)


def spread(function: Callable[[Piece], Result], pieces: Sequence[Piece]) -> Iterator[Result]:
    """`function` of each piece, in order, with only a few results held at a time."""
    from fdacore.compute.threads import in_order, thread_stream

    client = _client.get()
    if client is None:
        return thread_stream(function, pieces)
    # Sent as a task, not scattered, so that it is sent again if its worker dies.
    job = client.submit(pickle.loads, pickle.dumps(function), pure=False)
    ahead = 2 * sum(client.nthreads().values())
    return in_order(lambda piece: client.submit(_call, job, piece, pure=False), pieces, ahead)


def _call(function: Callable[[Piece], Result], piece: Piece) -> Result:
    from fdacore.compute.threads import one_blas_thread

    with one_blas_thread():
        return function(piece)


@contextmanager
def dask_workers(address: str | None) -> Iterator[None]:
    """Inside, `spread` uses the scheduler at this address, if there is one."""
    if address is None:
        yield
        return
    if not find_spec("distributed"):
        raise InputError("--dask needs the `dask` extra: install fdacore[dask].")
    from distributed import Client

    try:
        client: Any = Client(address, timeout=15, set_as_default=False)  # type: ignore[no-untyped-call]
        client.wait_for_workers(1, timeout=120)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--dask: no scheduler with workers answers at {address}: {error}"
        ) from None
    with client:
        _check_workers(client)
        token = _client.set(client)
        try:
            yield
        finally:
            _client.reset(token)


def _check_workers(client: Any) -> None:
    """Other code on a worker would put wrong results into the cache."""
    steps = home_folder("steps")
    visible = client.run(steps.is_dir)
    for worker, fingerprint in client.run(code_fingerprint, on_error="return").items():
        if fingerprint != code_fingerprint():
            raise InputError(
                f"The Dask worker {worker} lacks this machine's versions of fdacore and its"
                " numerical libraries. Install the same ones there, and restart it."
            )
        if not visible.get(worker, True):
            raise InputError(
                f"The Dask worker {worker} cannot see {steps}. Set FDACORE_HOME to a folder that"
                " all machines share under one path."
            )

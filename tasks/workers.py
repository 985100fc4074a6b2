"""Where chunk functions run: on this machine's cores, or on a Dask cluster. No Prefect."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from fdacore.errors import InputError
from fdacore.tasks.fingerprint import code_fingerprint
from fdacore.tasks.store import home, home_folder, job_home

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_client: ContextVar[Any] = ContextVar("dask client", default=None)


def on_threads(function: Callable[[Piece], Result], pieces: Iterable[Piece]) -> Iterator[Result]:
    """`function` of each piece, in order, with only a few results held at a time."""
    from fdacore.compute.threads import thread_stream

    return thread_stream(partial(_call, home(), function), pieces)


def spread(function: Callable[[Piece], Result], pieces: Iterable[Piece]) -> Iterator[Result]:
    """Like `on_threads`, but on the cluster if there is one."""
    from fdacore.compute.threads import in_order

    client = _client.get()
    if client is None:
        return on_threads(function, pieces)
    import cloudpickle

    # Sent as a task, not scattered, so that it is sent again if its worker dies.
    job = client.submit(pickle.loads, cloudpickle.dumps(function), pure=False)
    ahead = 2 * sum(client.nthreads().values())
    return in_order(partial(client.submit, _on_worker, home(), job, pure=False), pieces, ahead)


def has_cluster() -> bool:
    return _client.get() is not None


def delegate(job: Callable[[], Result], reads: Sequence[Path] = ()) -> Result:
    """Run a whole job on one worker, if all can see the files it `reads`."""
    client = _client.get()
    if client is None:
        return job()
    seen = client.run(_stamps, reads, on_error="return").values() if reads else ()
    if all(isinstance(stamps, list) and stamps == _stamps(reads) for stamps in seen):
        return next(spread(_leading, [job]))
    with _using(None):
        return job()


def _leading(job: Callable[[], Result]) -> Result:
    """On a worker, a job that may itself spread work. It leaves its place in the pool to that."""
    from distributed import worker_client

    with worker_client() as client, _using(client):
        return job()


@contextmanager
def _using(client: Any) -> Iterator[None]:
    token = _client.set(client)
    try:
        yield
    finally:
        _client.reset(token)


def _stamps(paths: Iterable[Path]) -> list[tuple[int, int]]:
    return [(status.st_size, int(status.st_mtime)) for status in map(Path.stat, paths)]


def _call(folder: Path, function: Callable[[Piece], Result], piece: Piece) -> Result:
    token = job_home.set(folder)
    try:
        return function(piece)
    finally:
        job_home.reset(token)


def _on_worker(folder: Path, function: Callable[[Piece], Result], piece: Piece) -> Result:
    from fdacore.compute.threads import one_blas_thread

    with one_blas_thread():
        return _call(folder, function, piece)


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
        with _using(client):
            yield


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

"""Which flows and servers are alive. No Prefect.

Each holds a lock of the operating system, which lets go of it however the process ends.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from fdacore.tasks.store import home_folder

# Tells the flows that `fdacore serve` starts which server is theirs.
SERVER_VARIABLE = "FDACORE_SERVED_BY"


@contextmanager
def present(kind: str, name: object) -> Iterator[None]:
    mark = home_folder("alive") / f"{kind}-{name}"
    with ExitStack() as held:
        with _gate(mark.parent):
            held.enter_context(FileLock(mark))
            mark.touch()
        yield


def alive(kind: str) -> dict[str, float]:
    """By name, each with the time at which it began."""
    return _alive_in(home_folder("alive"), kind)


@contextmanager
def ending_with_server(port: str) -> Iterator[None]:
    """End this process if the served server does.

    Any program may take its port then, and Prefect's retries would hand it the password.
    """
    folder, done = home_folder("alive"), threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            if port not in _alive_in(folder, "server"):
                with suppress(OSError):  # Whoever was reading may have ended first.
                    print("Error: the server of `fdacore serve` has stopped.", file=sys.stderr)
                os._exit(1)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _alive_in(folder: Path, kind: str) -> dict[str, float]:
    began = {}
    with _gate(folder):
        for mark in folder.glob(f"{kind}-*"):
            try:
                with FileLock(mark, blocking=False):
                    pass
                mark.unlink(missing_ok=True)
            except Timeout:
                began[mark.name.removeprefix(f"{kind}-")] = mark.stat().st_mtime
    return began


def _gate(folder: Path) -> FileLock:
    """Testing a lock takes it for a moment, in which a second tester would think it held."""
    return FileLock(folder / "gate")

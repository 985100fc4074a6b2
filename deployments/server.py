"""A Prefect server of the product's own: on loopback, with a password, and no usage data."""

import os
import secrets
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
from filelock import FileLock

from fdacore.tasks.store import home_folder

START_SECONDS = 180


@dataclass(frozen=True)
class Server:
    api_url: str
    auth: str
    """`user:password`."""


@contextmanager
def temporary_server(meanwhile: Callable[[], object]) -> Iterator[Server]:
    """A server without the UI and the scheduler. `meanwhile` runs while it starts."""
    auth = f"fdacore:{secrets.token_urlsafe(24)}"
    folder = home_folder("prefect")
    log = folder / "server.log"
    environment = {
        **{name: value for name, value in os.environ.items() if not _is_users_prefect(name)},
        "PREFECT_HOME": str(folder),
        "PREFECT_SERVER_API_AUTH_STRING": auth,
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": "",
    }
    with ExitStack() as running:
        with _setting_up(folder):
            process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "fdacore.deployments.server_process",
                    "0",
                    "temporary",
                ],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=running.enter_context(log.open("wb")),
                cwd=folder,
                env=environment,
                # Out of reach of Ctrl-C, so that an interrupted run can still record its end.
                start_new_session=True,
            )
            running.enter_context(process)
            running.callback(process.kill)
            assert process.stdout
            server = Server(
                f"http://127.0.0.1:{process.stdout.readline().decode().strip()}/api", auth
            )
            meanwhile()
            _wait_until_up(server, log)
        yield server


@contextmanager
def _setting_up(folder: Path) -> Iterator[None]:
    """One server at a time may set up the database, and one that was cut short starts over."""
    with FileLock(folder / "start.lock"):
        unfinished = folder / "unfinished"
        if unfinished.exists() or not (folder / "prefect.db").exists():
            unfinished.touch()
            for file in (*folder.glob("prefect.db*"), folder / "memo_store.toml"):
                file.unlink(missing_ok=True)
        yield
        unfinished.unlink(missing_ok=True)


def _is_users_prefect(name: str) -> bool:
    return name.startswith("PREFECT_") and name != "PREFECT_SERVER_ANALYTICS_ENABLED"


def _wait_until_up(server: Server, log: Path) -> None:
    try:
        # The port already listens, so this one request waits for the application.
        httpx.get(f"{server.api_url}/health", timeout=START_SECONDS, trust_env=False)
    except (httpx.TransportError, httpx.InvalidURL):
        raise OSError(f"Prefect's server did not start; {log} says why.") from None

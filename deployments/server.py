"""A Prefect server of the product's own: on loopback, with a password, and no usage data."""

import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
from filelock import FileLock

from fdacore.deployments.server_process import STOP_SECONDS
from fdacore.tasks.presence import alive
from fdacore.tasks.store import home, home_folder

START_SECONDS = 180


@dataclass(frozen=True)
class Server:
    port: str
    auth: str
    """`user:password`."""

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def api_url(self) -> str:
        return f"{self.url}/api"


def password_file() -> Path:
    return home() / "password"


def served_server() -> Server | None:
    """The server of a running `fdacore serve`. It is known by a lock, never by who answers."""
    for port in alive("server"):
        server = Server(port, _lasting_auth())
        _wait_until_up(server, home_folder("prefect") / "ui-server.log")
        return server
    return None


def temporary_server(meanwhile: Callable[[], object]) -> AbstractContextManager[Server]:
    """A server without the UI and the scheduler. `meanwhile` runs while it starts."""
    return _started("temporary", 0, _new_auth(), meanwhile)


def ui_server(port: int, meanwhile: Callable[[], object]) -> AbstractContextManager[Server]:
    """A server with the UI and the scheduler, which other commands find and use."""
    # That of a killed `fdacore serve` takes a moment to notice, and to let go of its port.
    deadline = time.monotonic() + 2 * STOP_SECONDS
    while alive("server") and time.monotonic() < deadline:
        time.sleep(0.1)
    return _started("ui", port, _lasting_auth(), meanwhile)


@contextmanager
def _started(kind: str, port: int, auth: str, meanwhile: Callable[[], object]) -> Iterator[Server]:
    folder = home_folder("prefect")
    log = folder / f"{kind}-server.log"
    with ExitStack() as running:
        with _setting_up(folder):
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "fdacore.deployments.server_process", str(port), kind],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=running.enter_context(log.open("wb")),
                cwd=folder,
                env=_environment(folder, auth),
                # Out of reach of Ctrl-C, so that an interrupted run can still record its end.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
            running.enter_context(process)
            running.callback(process.kill)
            assert process.stdout
            server = Server(process.stdout.readline().decode().strip(), auth)
            if not server.port:
                raise OSError(
                    f"Prefect's server cannot listen on port {port}; {log} says why. If another"
                    " program uses it, give --port another number."
                )
            meanwhile()
            _wait_until_up(server, log)
        if kind == "ui":
            running.callback(_let_finish, process)
        yield server


def _environment(folder: Path, auth: str) -> dict[str, str]:
    database = os.environ.get("FDACORE_DATABASE_URL")
    return {
        **{name: value for name, value in os.environ.items() if not _is_users_prefect(name)},
        **({"PREFECT_SERVER_DATABASE_CONNECTION_URL": database} if database else {}),
        "FDACORE_HOME": str(home()),
        "PREFECT_HOME": str(folder),
        "PREFECT_SERVER_API_AUTH_STRING": auth,
        # Relative, so that the UI also works as localhost and through a tunnel.
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # Prefect would unpack the UI into its own package, which may be read-only.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(folder / "ui"),
        # A pass a minute is half a million runs a year.
        "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
    }


def _let_finish(process: subprocess.Popen[bytes]) -> None:
    """It stops when its input closes, and first writes the events that it holds."""
    with suppress(subprocess.TimeoutExpired):
        process.communicate(timeout=STOP_SECONDS)


def _new_auth() -> str:
    return f"fdacore:{secrets.token_urlsafe(24)}"


def _lasting_auth() -> str:
    file = password_file()
    with FileLock(home_folder("locks") / "password"):
        file.touch(mode=0o600)
        file.chmod(0o600)
        if not file.read_text(encoding="utf-8").strip():
            file.write_text(_new_auth() + "\n", encoding="utf-8")
        return file.read_text(encoding="utf-8").strip()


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
    except httpx.TransportError:
        raise OSError(f"Prefect's server did not start; {log} says why.") from None

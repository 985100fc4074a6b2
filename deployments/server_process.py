"""The process of a Prefect server. It ends with its parent, even one that is killed."""

import os
import signal
import socket
import sys
import threading
import time
from contextlib import nullcontext

from fdacore.tasks.presence import present

STOP_SECONDS = 10


def main(port: int, temporary: bool) -> None:
    listener = socket.create_server(("127.0.0.1", port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = listener.getsockname()[1]
    os.environ["PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS"] = f"http://127.0.0.1:{port}"

    # On Windows, a thread that waits on the standard input holds up any library that looks at it.
    parent = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def stop_with_parent() -> None:
        os.read(parent, 1)
        signal.raise_signal(signal.SIGTERM)
        time.sleep(STOP_SECONDS)
        os._exit(1)

    threading.Thread(target=stop_with_parent, daemon=True).start()

    # Commands trust the port while this mark stands, so the port is held for longer than the mark:
    # uvicorn gets a copy of the socket to close.
    with listener, nullcontext() if temporary else present("server", port):
        print(port, flush=True)

        import uvicorn
        from prefect.server.api.server import create_app

        from fdacore.deployments.retrying import with_retries

        app = with_retries(create_app(ephemeral=temporary, final=True))
        config = uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([listener.dup()])


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "temporary")

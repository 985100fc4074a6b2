"""A child process for libraries that hang or crash on a damaged file."""

import atexit
import faulthandler
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import warnings
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from fdacore.errors import InputError

TIME_LIMIT = 30.0
"""Seconds for one call, and one more for each megabyte of the file."""
_INTERRUPTED = (-signal.SIGINT, 0xC000013A)
_lock = threading.Lock()
_children: dict[int, tuple["subprocess.Popen[bytes]", str]] = {}
"""By the id of the process that started it, since a fork must not share its parent's."""


def isolated(function: str, kind: str, path: Path, *arguments: Any) -> Any:
    """Call a function of `formats.native` on a file in the child, which is kept for the next."""
    limit = TIME_LIMIT + path.stat().st_size / 1e6
    with _lock:
        child = _child()
        assert child.stdin and child.stdout
        try:
            pickle.dump((function, limit, path.absolute(), arguments), child.stdin, protocol=5)
            child.stdin.flush()
            is_done, answer = pickle.load(child.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            if child.wait() in _INTERRUPTED:
                raise KeyboardInterrupt from None
            is_done, answer = False, f"its reader crashed, or did not end within {limit:.0f} s"
        except BaseException:
            _stop()
            raise
    if isinstance(answer, InputError):
        raise answer
    if not is_done:
        raise InputError(f"it cannot be read as {kind}; is it damaged or cut off? ({answer}).")
    return answer


def _child() -> "subprocess.Popen[bytes]":
    if os.getpid() not in _children or _children[os.getpid()][0].poll() is not None:
        _stop()
        folder = tempfile.mkdtemp()  # One of the libraries writes a log wherever it runs.
        search = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        child = subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=folder,
            env=os.environ | {"PYTHONPATH": search},
        )
        _children[os.getpid()] = child, folder
    return _children[os.getpid()][0]


@atexit.register
def _stop() -> None:
    if os.getpid() in _children:
        child, folder = _children.pop(os.getpid())
        with suppress(OSError), child:
            child.kill()
        shutil.rmtree(folder, ignore_errors=True)


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's handler would wait for the library.
    warnings.simplefilter("ignore")
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        name, limit, path, arguments = pickle.load(sys.stdin.buffer)
        function = resolve_name(f"fdacore.reading.formats.native:{name}")
        # This watchdog needs no interpreter lock, and ends the child even if its parent is gone.
        faulthandler.dump_traceback_later(limit, exit=True)
        try:
            answer = True, function(path, *arguments)
        except Exception as error:
            answer = False, error if isinstance(error, InputError) else str(error) or repr(error)
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, answers, protocol=5)
        answers.flush()


if __name__ == "__main__":
    _serve()

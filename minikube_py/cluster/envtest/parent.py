"""Ties a stand-in to the test binary that started it: it ends when that ends, and reports a failure in its output."""

import os
import signal
import sys
import threading
import time

from minikube_py.cluster.processes.protocol import STOP_SECONDS

_POLL_SECONDS = 0.25


def end_with(parent: int) -> None:
    """Stops this process once its parent is gone, since a suite that panics or times out never calls `Stop`."""

    def watch() -> None:
        # Linux's parent-death signal would not do: it follows one thread, and Go's threads come and go.
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(STOP_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def report(parent: int, message: str) -> None:
    """Writes to standard error. If envtest discards that, as by default, it writes to the parent's or the terminal."""
    sys.stderr.write(message)
    if not os.path.samestat(os.fstat(sys.stderr.fileno()), os.stat(os.devnull)):
        return
    for path in (f"/proc/{parent}/fd/2", "/dev/tty"):
        try:
            with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK | os.O_NOCTTY), "wb") as stream:
                stream.write(os.fsencode(message))
        except OSError:
            continue
        return

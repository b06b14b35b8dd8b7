"""The entry point of a supervised process: `python -m minikube_py.cluster.processes.child NAME FOLDER`."""

import gc
import os
import signal
import sys
import threading
import time
from pathlib import Path

from minikube_py.cluster import locks
from minikube_py.cluster.folder import ClusterError, Folder
from minikube_py.cluster.processes.protocol import STOP_SECONDS


def main(name: str, path: str) -> None:
    gc.disable()  # Collecting during imports only costs time. `run` turns it back on.
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    folder = Folder(Path(path))
    try:
        locks.hold(folder.lock(name))
        from minikube_py.cluster.processes import components

        components.run(name, components.of_cluster(name, folder))
    except (ClusterError, OSError) as error:
        sys.exit(str(error))


def _end_with_supervisor() -> None:
    os.read(sys.stdin.fileno(), 1)  # Nothing is ever written, so this returns when the other end closes.
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(STOP_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])

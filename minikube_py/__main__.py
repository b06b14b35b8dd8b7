"""Starts the `mkp` command as a process of its own."""

import atexit
import gc
import sys


def run() -> None:
    # Looking for garbage among the imports, and again at the exit, would take a fifth of a short command's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        from minikube_py.cli import main
    except KeyboardInterrupt:
        sys.exit(130)
    main()


if __name__ == "__main__":
    run()

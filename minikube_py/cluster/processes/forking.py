"""Starts a cluster's processes as forks of the supervisor, so that the modules they share are imported once.

Only the first start is a fork. By a restart the supervisor has threads, and mkp may have been upgraded under it.
"""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Self

from minikube_py.cluster.processes import child

# Nothing here may start a thread, open a connection or seed a `Random` of its own as it is imported.
_SHARED_MODULES = ("minikube_py.cluster.processes.components", "minikube_py.client.rpc")


class Fork:
    """A forked process, with as much of `subprocess.Popen` as the supervisor uses."""

    def __init__(self, pid: int, stdin: int, stdout: int) -> None:
        self.pid = pid
        self.returncode: int | None = None
        self.stdin, self.stdout = os.fdopen(stdin, "wb"), os.fdopen(stdout, "rb")

    def send_signal(self, number: int) -> None:
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def close(self) -> None:
        self.stdin.close()
        self.stdout.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
        self.returncode = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


def import_shared_modules() -> None:
    if _can_fork():
        gc.disable()
        for name in _SHARED_MODULES:
            import_module(name)
        gc.freeze()  # A collection would write to every page that the forks share.
        gc.enable()


def fork_components(names: Sequence[str], folder: str) -> dict[str, Fork]:
    """The processes, by name. There are none where a fork is not safe."""
    forks: dict[str, Fork] = {}
    for name in names if _can_fork() else ():
        (its_stdin, stdin), (stdout, its_stdout) = os.pipe(), os.pipe()
        forks[name] = Fork(pid := os.fork(), stdin, stdout)
        if pid == 0:
            for each in forks.values():  # Each stdin must end with the supervisor alone.
                each.close()
            _detach(name, its_stdin, its_stdout)
            child.main(name, folder)
            sys.exit()
        os.close(its_stdin)
        os.close(its_stdout)
    return forks


def _can_fork() -> bool:
    """macOS's libraries do not survive a fork, and nor does a lock that another thread holds."""
    with suppress(OSError):
        return sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1
    return False


def _detach(name: str, stdin: int, stdout: int) -> None:
    os.setsid()
    for source, target in ((stdin, 0), (stdout, 1), (stdout, 2)):
        os.dup2(source, target)
    os.close(stdin)
    os.close(stdout)
    with suppress(OSError):
        Path("/proc/self/comm").write_text(name)  # For `top` and `ps`, since its command line is the supervisor's.

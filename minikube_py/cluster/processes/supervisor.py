"""Keeps a cluster's processes running, with one thread for each.

A child reports that it is ready with a line of output. Its stdin is a pipe that only the supervisor holds,
so the child sees end-of-file as soon as the supervisor dies.
"""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from queue import Empty, SimpleQueue

from minikube_py.cluster import locks
from minikube_py.cluster.folder import COMPONENTS, SINGLE_PROCESS, ClusterError, Folder
from minikube_py.cluster.processes.forking import Fork, fork_components, import_shared_modules
from minikube_py.cluster.processes.protocol import (
    OPEN_CALL_SECONDS,
    STOP_SECONDS,
    python_command,
    ready_line,
    stop_signals,
)
from minikube_py.cluster.status import Component, publish

LOG_BYTES = 2 * 1024 * 1024  # A log is this large at most, and so is the one before it.
_FIRST_BACKOFF_SECONDS = 0.25
_MAX_BACKOFF_SECONDS = 10.0
_FOLDER_CHECK_SECONDS = 2.0
_LINE_BYTES = 16 * 1024


class Child:
    """One process, started again whenever it ends."""

    def __init__(
        self,
        name: str,
        command: list[str],
        log: Path,
        changed: Callable[[], None],
        echo: bool,
        fork: Fork | None = None,
    ) -> None:
        """With a `fork`, that is the first run, and `command` is only for the later ones."""
        self.name = name
        self.log = log
        self.pid: int | None = None
        self.ready = False
        self.restarts = 0
        self.failure = ""  # Why it last ended without having become ready.
        self._command = command
        self._changed = changed
        self._echo = echo
        self._handler = RotatingFileHandler(log, maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8")
        self._process: subprocess.Popen[bytes] | Fork | None = fork
        self._stopping = threading.Event()
        self._spawning = threading.Lock()
        self._thread = threading.Thread(target=self._keep_running, name=name, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        with self._spawning:
            self._stopping.set()
        if self._process is not None:
            self._process.send_signal(signal.SIGTERM)
            self._process.send_signal(signal.SIGCONT)
            self._thread.join(STOP_SECONDS + OPEN_CALL_SECONDS * (self.name in ("controller-manager", SINGLE_PROCESS)))
            self._process.send_signal(signal.SIGKILL)
        self._thread.join()
        with suppress(OSError):  # On a full disk the last lines are lost, and the others must still be stopped.
            self._handler.close()

    def _keep_running(self) -> None:
        delay = 0.0
        while self._has_new_fork() or not self._stopping.wait(delay):
            last_lines: deque[str] = deque(maxlen=10)
            try:
                ending = self._run_once(last_lines)
            except OSError as error:
                ending = str(error)
            if self.ready:
                delay = 0.0
            else:
                delay = min(max(2 * delay, _FIRST_BACKOFF_SECONDS), _MAX_BACKOFF_SECONDS)
                self.failure = "\n  ".join([f"{self.name} could not start ({ending}):", *last_lines])
            self.pid, self.ready = None, False
            if not self._stopping.is_set():
                self._record(f"{self.name} ended ({ending}), and starts again in {delay:g}s")
                self.restarts += 1
                self._changed()

    def _has_new_fork(self) -> bool:
        return isinstance(self._process, Fork) and self._process.returncode is None

    def _start(self) -> subprocess.Popen[bytes] | Fork | None:
        with self._spawning:
            if self._has_new_fork():
                return self._process
            if self._stopping.is_set():
                return None
            # In its own session the child does not get the terminal's Ctrl-C, so children stop in order.
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            return self._process

    def _run_once(self, last_lines: deque[str]) -> str:
        if (process := self._start()) is None:
            return "stopped"
        with process:
            self.pid = process.pid
            self._changed()
            assert process.stdout is not None
            while data := process.stdout.readline(_LINE_BYTES):
                line = data.decode(errors="replace").rstrip()
                self._record(line)
                last_lines.append(line)
                if line == ready_line(self.name):
                    self.ready = True
                    self._changed()
        assert process.returncode is not None
        return f"signal {-process.returncode}" if process.returncode < 0 else f"exit code {process.returncode}"

    def _record(self, line: str) -> None:
        self._handler.handle(logging.makeLogRecord({"msg": line}))
        if self._echo:
            with suppress(OSError):
                sys.stderr.write(f"[{self.name}] {line}\n")


def supervise(
    folder: Folder, *, single_process: bool, echo: bool, on_ready: Callable[[], None], forks: Mapping[str, Fork] = {}
) -> None:
    """Runs the cluster until a signal stops it. If a process fails before all have been ready, that is raised."""
    lock = locks.hold(folder.lock("supervisor"))
    logging.raiseExceptions = False  # A line that the disk has no room for is dropped.
    events = SimpleQueue[str]()
    for number in stop_signals():
        signal.signal(number, lambda *_: events.put("stop"))

    def start(name: str) -> Child:
        command = python_command("minikube_py.cluster.processes.child", name, str(folder.path))
        return Child(name, command, folder.log(name), lambda: events.put("changed"), echo, forks.get(name))

    children = [start(name) for name in _names(single_process)]
    started = False
    try:
        # Once its folder is deleted or moved, its paths lead nowhere, or into the next cluster that is made there.
        while _is_at(lock, folder.lock("supervisor")):
            try:
                if events.get(timeout=_FOLDER_CHECK_SECONDS) == "stop":
                    break
            except Empty:
                continue
            all_ready = all(child.ready for child in children)
            with suppress(OSError):  # A full disk is no reason to stop serving.
                publish(folder, os.getpid(), [each for child in children for each in _components_of(child)])
            if not started and (failure := next(filter(None, (child.failure for child in children)), "")):
                raise ClusterError(failure)
            if not started and all_ready:
                started = True
                on_ready()
    finally:
        for child in reversed(children):  # The API server goes last, so that no client sees it fail.
            child.stop()


def _names(single_process: bool) -> Sequence[str]:
    return [SINGLE_PROCESS] if single_process else COMPONENTS


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except (FileNotFoundError, NotADirectoryError):
        return False


def _components_of(child: Child) -> list[Component]:
    names = COMPONENTS if child.name == SINGLE_PROCESS else [child.name]
    return [Component(name, child.pid, child.ready, child.restarts, str(child.log)) for name in names]


def _run_detached(path: str, mode: str = "") -> None:
    """Supervises in the background, once `mkp up` says on stdin that the folder is prepared.

    It reports the start's outcome on stdout, and then closes that pipe.
    """

    def report_ready() -> None:
        with suppress(BrokenPipeError):
            os.write(sys.stdout.fileno(), ready_line("supervisor").encode())
        with open(os.devnull, "wb") as nowhere:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(nowhere.fileno(), stream.fileno())

    import_shared_modules()
    if not os.read(sys.stdin.fileno(), 1):
        return
    single_process = mode == SINGLE_PROCESS
    try:
        forks = fork_components(_names(single_process), path)
        supervise(Folder(Path(path)), single_process=single_process, echo=False, on_ready=report_ready, forks=forks)
    except (ClusterError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _run_detached(*sys.argv[1:])

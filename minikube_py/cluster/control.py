"""Starts and stops the cluster of a folder. It imports little at first, so that the supervisor starts early."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from select import select

from minikube_py.cluster import locks
from minikube_py.cluster.config import LOCAL_STORE, Start, read_config
from minikube_py.cluster.folder import COMPONENTS, PROCESSES, SINGLE_PROCESS, ClusterError, Folder
from minikube_py.cluster.processes.protocol import OPEN_CALL_SECONDS, STOP_SECONDS, python_command, ready_line
from minikube_py.cluster.status import Component, Status, publish, read_status

_START_SECONDS = 120.0
_RECOVERY_SECONDS = 15.0
_POLL_SECONDS = 0.01

_Report = Callable[[str], None]


class AlreadyUp(ClusterError):
    def __init__(self, folder: Folder, status: Status) -> None:
        super().__init__(f"the cluster in {folder.path} is up already")
        self.status = status


def up(folder: Folder, start: Start, *, single_process: bool) -> None:
    """Starts the cluster in the background, and returns once a pod could run."""
    supervisor = _spawn_supervisor(folder, single_process)  # It imports while the folder is prepared.
    with ExitStack() as lock:
        try:
            lock.enter_context(_starting(folder, start))
            _wait_for_start(folder, supervisor)
        except BaseException:  # Ctrl-C too: a start that is given up leaves nothing running.
            supervisor.terminate()
            supervisor.wait()
            raise


def run_in_foreground(folder: Folder, start: Start, *, single_process: bool, on_ready: Callable[[], None]) -> None:
    """Makes this process the cluster's supervisor, until a signal stops it."""
    from minikube_py.cluster.processes.supervisor import supervise

    with _starting(folder, start) as unlock:

        def started() -> None:
            unlock()
            on_ready()

        supervise(folder, single_process=single_process, echo=True, on_ready=started)


def run_apiserver_alone(folder: Folder, start: Start) -> None:
    """Makes this process the folder's API server. `status` and `down` treat it as the supervisor."""
    from minikube_py.cluster.prepare import register_peer
    from minikube_py.cluster.processes import components

    with _starting(folder, start) as unlock:
        locks.hold(folder.lock("supervisor"))

        def on_ready() -> None:
            if start.joining:
                register_peer(folder, start.joining)
            publish(folder, os.getpid(), [Component("apiserver", os.getpid(), ready=True)])
            unlock()

        components.run("apiserver", components.apiserver(folder), on_ready)


def down(folder: Folder, *, purge: bool = False, say: _Report = print, warn: _Report = print) -> bool:
    """Ends the cluster's processes, and returns whether any ran. A purge reports what it deletes or leaves in etcd."""
    from minikube_py.client.copies import is_copy

    if not folder.has_cluster():
        return False
    with folder.exclusive():
        # The supervisor stops its children in turn. Any process left over was orphaned by a dead supervisor.
        was_up = _stop(folder, "supervisor", (len(COMPONENTS) + 1) * STOP_SECONDS + OPEN_CALL_SECONDS) | _stop_orphans(
            folder
        )
        if folder.has_cluster() and not is_copy(folder.path):  # A copy's records name the original's processes.
            folder.stop_pods()
        if purge and folder.has_cluster():
            from minikube_py.cluster.prepare import can_discard_kubeconfig

            _purge_etcd(folder, say, warn)
            if can_discard_kubeconfig(folder):
                folder.kubeconfig.unlink()
            folder.purge()
    return was_up


def _purge_etcd(folder: Folder, say: _Report, warn: _Report) -> None:
    if not folder.has_used_etcd.exists() or (config := read_config(folder)).store == LOCAL_STORE:
        return
    try:
        from minikube_py.cluster.etcd import leave_store

        if leave_store(folder, config):
            say(f"Deleted its keys in {config.store}.")
    except (ImportError, ClusterError) as error:
        why = "etcd's client is not installed" if isinstance(error, ImportError) else error
        warn(f"its objects are still in {config.store}: {why}")


@contextmanager
def _starting(folder: Folder, start: Start) -> Iterator[Callable[[], None]]:
    """Locks the folder and prepares it for a start. Yields a function that unlocks it early."""
    from minikube_py.cluster.prepare import prepare

    with ExitStack() as lock:
        lock.enter_context(folder.claimed())
        # A cluster that is up may be in the middle of restarting a component.
        _wait_until(lambda: (status := read_status(folder)) is None or status.ready, _RECOVERY_SECONDS)
        if status := read_status(folder):
            raise AlreadyUp(folder, status)
        _stop_orphans(folder)
        prepare(folder, start)
        yield lock.close


def _spawn_supervisor(folder: Folder, single_process: bool) -> subprocess.Popen[bytes]:
    command = python_command(
        "minikube_py.cluster.processes.supervisor", str(folder.path), *[SINGLE_PROCESS] * single_process
    )
    pipe = subprocess.PIPE
    return subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, start_new_session=True)


def _wait_for_start(folder: Folder, supervisor: subprocess.Popen[bytes]) -> None:
    """Tells the supervisor to go ahead, and raises what it reports if the cluster does not become ready."""
    assert supervisor.stdin is not None and supervisor.stdout is not None
    with suppress(BrokenPipeError), supervisor.stdin as go_ahead:
        go_ahead.write(b"\n")
    with supervisor.stdout as report:
        if not select([report], [], [], _START_SECONDS)[0]:
            raise ClusterError(f"the cluster was not ready after {_START_SECONDS:g}s: see the logs in {folder.own}")
        outcome = report.read().decode(errors="replace").strip()
    if not outcome.endswith(ready_line("supervisor")):
        raise ClusterError(outcome or "the cluster was stopped while it started")


def _stop_orphans(folder: Folder) -> bool:
    return sum(_stop(folder, name, STOP_SECONDS) for name in reversed(PROCESSES)) > 0


def _stop(folder: Folder, name: str, timeout: float) -> bool:
    if (pid := locks.holder(folder.lock(name))) is None:
        return False
    import psutil

    def has_ended(process: psutil.Process) -> bool:
        if locks.holder(folder.lock(name)) == pid:
            return False
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)  # psutil refuses to signal a later process that reuses the pid.
        process.terminate()
        process.send_signal(signal.SIGCONT)
        if not _wait_until(partial(has_ended, process), timeout):
            process.kill()
            if not _wait_until(partial(has_ended, process), timeout):
                raise ClusterError(f"{name} (pid {pid}) does not end, even when killed")
    return True


def _wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True

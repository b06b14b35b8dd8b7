"""Puts the children of a shim into a pod's namespaces, which it gets from the pod's `pause` process.

`create_container` and `join_container` change the working directory. Their caller must have one thread, and cannot
start another afterwards. `main` tests whether this machine allows all this.
"""

import fcntl
import os
import socket
import subprocess
import sys
from contextlib import suppress

from . import launcher, pause, syscalls

# In the pod's folder. They are used as relative paths, since a socket's path is limited to about 100 bytes.
_SOCKET, _LOCK = "pause.sock", "pause.lock"
_MAX_NAMESPACES = 8


class Refused(OSError):
    """The kernel gives this user no namespaces."""


def create_container(pod_folder: str, container_id: str) -> socket.socket:
    """Enters the pod's namespaces, starting `pause` if needed. The container ends when the returned socket closes."""
    os.chdir(pod_folder)
    with open(_LOCK, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            _, namespaces = _ask(connection := _connect(), container_id)
        except (FileNotFoundError, ConnectionError):
            _, namespaces = _ask(connection := _start_pause(), container_id)
    own = os.open("/proc/self/ns", os.O_RDONLY)  # This process is not in the pod's /proc.
    _enter(namespaces)
    syscalls.unshare(syscalls.CLONE_NEWNS)
    mounts = os.open("mnt", os.O_RDONLY, dir_fd=own)
    for each in (*_ask(connection, container_id, mounts)[1], mounts, own):
        os.close(each)
    return connection


def end_container(connection: socket.socket) -> None:
    """Waits until every process of the container has been killed."""
    with connection, suppress(OSError):
        connection.settimeout(2 * pause.KILL_SECONDS)
        connection.shutdown(socket.SHUT_WR)
        connection.recv(1)


def join_container(pod_folder: str, container_id: str) -> None:
    os.chdir(pod_folder)
    with suppress(FileNotFoundError, ConnectionError), _connect() as connection:
        state, namespaces = _ask(connection, container_id)
        if state == pause.RUNNING:
            return _enter(namespaces)
    raise OSError("the container is not running")


def _connect() -> socket.socket:
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    connection.connect(_SOCKET)
    return connection


def _start_pause() -> socket.socket:
    with suppress(FileNotFoundError):
        os.unlink(_SOCKET)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(_SOCKET)
        listener.listen()
        connection = _connect()
        outcome = subprocess.run(
            launcher.command("pause", listener.fileno()),
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
    if outcome.returncode:
        raise (Refused if outcome.returncode == pause.REFUSED else OSError)(outcome.stderr.strip())
    return connection


def _ask(connection: socket.socket, container_id: str, *given: int) -> tuple[bytes, list[int]]:
    socket.send_fds(connection, [container_id.encode()], given)
    state, namespaces, flags, _ = socket.recv_fds(connection, 1, _MAX_NAMESPACES)
    if not namespaces or flags & socket.MSG_CTRUNC:
        raise ConnectionResetError("the pod's pause process did not answer")
    return state, namespaces


def _enter(namespaces: list[int]) -> None:
    for each in namespaces:
        syscalls.setns(each)
        os.close(each)


def main(folder: str) -> int:
    try:
        end_container(create_container(folder, "trial"))
    except OSError as error:
        print(error, file=sys.stderr)
        return pause.REFUSED if isinstance(error, Refused | PermissionError) else 1
    return 0

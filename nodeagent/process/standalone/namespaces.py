"""Puts the children of a shim into a pod's namespaces, which it gets from the pod's `pause` process.

`create_container` and `join_container` change the working directory. Their caller must have one thread, and cannot
start another afterwards. `main` tests whether this machine allows all this.
"""

import fcntl
import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

from . import pause, syscalls

# In the pod's folder. They are used as relative paths, since a socket's path is limited to about 100 bytes.
_SOCKET, _LOCK = "pause.sock", "pause.lock"
_MAX_NAMESPACES = 8


TYPE_CHECKING = False  # Importing `typing` would add a tenth to every start.
if TYPE_CHECKING:
    from typing import Any

Confinement = dict[str, "Any"]


class Refused(OSError):
    """The kernel gives this user no namespaces."""


def create_container(
    pod_folder: str, container_id: str, confinement: Confinement | None = None, from_hub: Sequence[str] = ()
) -> socket.socket:
    """Enters the pod's namespaces, starting `pause` if needed. The container ends when the returned socket closes."""
    os.chdir(pod_folder)
    with open(_LOCK, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            _, namespaces = _ask(connection := _connect(), container_id)
        except (FileNotFoundError, ConnectionError):
            _, namespaces = _ask(
                connection := _start_pause(confinement["hostname"] if confinement else "", from_hub), container_id
            )
    own = os.open("/proc/self/ns", os.O_RDONLY)  # This process is not in the pod's /proc.
    _enter(namespaces)
    if confinement:
        _enter_new_files(confinement["bubblewrap"])
    else:
        syscalls.unshare(syscalls.CLONE_NEWNS)
    mounts = os.open("mnt", os.O_RDONLY, dir_fd=own)
    for each in (*_ask(connection, container_id, mounts)[1], mounts, own, *map(int, from_hub)):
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


def drop_rights(confinement: Confinement | None) -> None:
    """Call it in a child, before its exec. In a user namespace of its own, it cannot undo the pod's mounts."""
    if confinement:
        syscalls.become(confinement["user"], confinement["group"])


def _enter_new_files(bubblewrap: list[str]) -> None:
    """Has bubblewrap build a mount namespace around a shell that waits, and enters it."""
    command = [*bubblewrap, "--", "/bin/sh", "-c", "echo $$; read line"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as shell:
        assert shell.stdout and shell.stderr
        if not (pid := shell.stdout.readline().strip()):
            raise OSError(shell.stderr.read().strip())
        _enter([os.open(f"/proc/{pid}/ns/mnt", os.O_RDONLY)])


def _connect() -> socket.socket:
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    connection.connect(_SOCKET)
    return connection


def _start_pause(hostname: str, from_hub: Sequence[str]) -> socket.socket:
    with suppress(FileNotFoundError):
        os.unlink(_SOCKET)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(_SOCKET)
        listener.listen()
        connection = _connect()
        complaints, complain = os.pipe()
        if not (child := os.fork()):  # A new interpreter would add 40 ms to each pod's start.
            pause.become(listener.fileno(), complain, hostname, [*map(int, from_hub)])
    os.close(complain)
    with open(complaints) as file:
        complaint = file.read().strip()
    if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        raise (Refused if code == pause.REFUSED else OSError)(complaint)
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

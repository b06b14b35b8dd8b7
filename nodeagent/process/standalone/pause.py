"""PID 1 of a pod, which holds the pod's namespaces, like Kubernetes' pause container.

Shims stay outside the PID namespace, where the pod cannot see or signal them, and get the namespaces over a socket.
Each message is a container's ID. A shim's second message carries the mount namespace that it made for the container:
every process in that namespace is killed when the shim disconnects. When the last connection closes this process exits,
and the kernel kills all that is left in the pod.
"""

import errno
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from glob import iglob
from select import select

from . import syscalls

RUNNING, NOT_RUNNING = b"R", b"N"  # An answer carries the namespaces of the container, or else of the pod.
REFUSED = 77  # The exit code when the kernel gives no namespaces.
KILL_SECONDS = 1.0

_MESSAGE_BYTES = 1024
_POLL_SECONDS = 0.002
_TRANSIENT_ERRORS = (errno.ENOMEM, errno.EAGAIN, errno.EMFILE, errno.ENFILE)


class Pause:
    def __init__(self, listener: socket.socket, shared: list[str]) -> None:
        self._listener = listener
        self._shared = [os.open(f"/proc/self/ns/{kind}", os.O_RDONLY) for kind in shared]
        self._own_mounts = os.open("/proc/self/ns/mnt", os.O_RDONLY)
        self._connections = [listener.accept()[0]]  # Whoever starts this process has connected already.
        self._ids: dict[socket.socket, bytes] = {}
        self._mounts: dict[bytes, int] = {}  # By the container's ID.

    def serve(self, hub: list[socket.socket]) -> None:
        """Serves until the last client disconnects. That socket is left open, so its shim sees this process exit."""
        while True:
            for source in select([*self._connections, self._listener, *hub], [], [])[0]:
                if source in hub:
                    return  # The private network has gone.
                if source is self._listener:
                    self._connections.append(source.accept()[0])
                elif not self._answer(source):
                    if source in self._ids:
                        _kill_all_in(mounts := self._mounts.pop(self._ids.pop(source)))
                        os.close(mounts)
                    if len(self._connections) == 1:
                        return
                    self._connections.remove(source)
                    source.close()

    def _answer(self, connection: socket.socket) -> bool:
        """Answers one message. Returns False if the client has disconnected."""
        with suppress(ConnectionError):
            container_id, given, _, _ = socket.recv_fds(connection, _MESSAGE_BYTES, 1)
            if given:
                self._ids[connection], self._mounts[container_id] = container_id, given[0]
            if container_id:
                state = RUNNING if container_id in self._mounts else NOT_RUNNING
                socket.send_fds(connection, [state], [*self._shared, self._mounts.get(container_id, self._own_mounts)])
                return True
        return False


def _kill_all_in(mounts: int) -> None:
    """Kills every process in a mount namespace, repeating because a process may fork meanwhile."""
    namespace, give_up = os.fstat(mounts), time.monotonic() + KILL_SECONDS
    while (members := _members_of(namespace)) and time.monotonic() < give_up:
        for pid in members:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(_POLL_SECONDS)


def _members_of(namespace: os.stat_result) -> set[int]:
    members = set()
    for thread in iglob("/proc/[0-9]*/task/*"):  # A process may outlive its first thread.
        with suppress(OSError):
            if os.path.samestat(os.stat(f"{thread}/ns/mnt"), namespace):
                members.add(int(thread.split("/")[2]))
    return members


def _unshare() -> list[str]:
    """Creates the pod's namespaces, and returns those that containers share, in the order to enter them."""
    wanted = syscalls.CLONE_NEWPID | syscalls.CLONE_NEWNS
    with suppress(PermissionError):
        syscalls.unshare(wanted)  # Root needs no user namespace, and would lose its rights in one.
        return ["pid"]
    syscalls.become(os.geteuid(), os.getegid(), wanted)
    return ["user", "pid"]


def _unshare_within(user: int, network: int, hostname: str) -> list[str]:
    """Like `_unshare`, for a confined pod, whose user namespace and network the hub has made."""
    for each in (user, network):
        syscalls.setns(each)
        os.close(each)
    syscalls.unshare(syscalls.CLONE_NEWPID | syscalls.CLONE_NEWNS | syscalls.CLONE_NEWUTS | syscalls.CLONE_NEWIPC)
    socket.sethostname(hostname[:64])
    return ["user", "net", "uts", "ipc", "pid"]


def mount_proc() -> None:
    # The machine's later mounts reach the pod, and none of the pod's reaches the machine.
    syscalls.mount(None, b"/", syscalls.MS_REC | syscalls.MS_SLAVE)
    # In a user namespace, these must be as on the machine's /proc.
    access_times = os.statvfs("/proc").f_flag & (syscalls.MS_NOATIME | syscalls.MS_NODIRATIME)
    syscalls.mount(b"proc", b"/proc", syscalls.MS_NOSUID | syscalls.MS_NODEV | syscalls.MS_NOEXEC | access_times)


def become(listener: int, stderr: int, hostname: str, from_hub: list[int]) -> None:
    """Turns a forked shim into the parent of the pod's PID 1, and never returns."""
    code = 1
    try:
        os.setsid()
        os.chdir("/")
        os.dup2(stderr, 2)
        signal.set_wakeup_fd(-1)
        for number in filter(lambda each: callable(signal.getsignal(each)), signal.valid_signals()):
            signal.signal(number, signal.SIG_DFL)  # A pod's signal reaches its process 1 only if that has a handler.
        for each in set(map(int, os.listdir("/proc/self/fd"))) - {0, 1, 2, listener, *from_hub}:
            with suppress(OSError):  # One was the listing's own.
                os.close(each)
        with open("/proc/self/comm", "w") as name:
            name.write("pause")
        code = _start(listener, hostname, from_hub)
    except OSError as error:
        print(error, file=sys.stderr, flush=True)
    finally:
        os._exit(code)


def _start(listener: int, hostname: str, from_hub: list[int]) -> int:
    """Forks the pod's PID 1. The parent returns once the child is ready, or prints the error to stderr."""
    is_ready, say_ready = os.pipe()
    try:
        shared = _unshare_within(from_hub[0], from_hub[1], hostname) if from_hub else _unshare()
        if child := os.fork():
            os.close(say_ready)
            return 0 if os.read(is_ready, 1) else os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        mount_proc()
    except OSError as error:
        print(error.strerror, file=sys.stderr, flush=True)
        return 1 if error.errno in _TRANSIENT_ERRORS else REFUSED
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel then reaps the pod's orphans.
    pause = Pause(socket.socket(fileno=listener), shared)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    os.write(say_ready, b".")
    # `select` refuses a descriptor above 1023, which a busy agent may have passed.
    pause.serve([socket.socket(fileno=os.dup(each)) for each in from_hub[2:]])
    os._exit(0)

"""The process that holds a cluster's private network, and does a CNI plugin's work in it: `hub CONTROL IP`.

It is root of a new user namespace, with a network that has no link to the machine's. Each pod has a network of its
own, joined to this one by a veth pair. Every address that is no pod's is local here, so it is refused at once unless a
Service listens on it. The agent asks for sockets over CONTROL, so that it never dials a pod's address itself.
When CONTROL closes, the hub exits, and every pod ends with it.
"""

import errno
import json
import os
import resource
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from . import pause, syscalls

GATEWAY = "169.254.1.1"
MESSAGE_BYTES = 4096


class Hub:
    def __init__(self, ip_program: str) -> None:
        syscalls.become(0, 0, syscalls.CLONE_NEWNET)
        _try_pid_namespace()
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]  # Each pod takes a descriptor until it is deleted.
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        self._ip_program = ip_program
        self._user, self._network = _own("user"), _own("net")
        # The other end stays open, so this one is readable only once this process has gone.
        self._lifeline, _ = (each.detach() for each in socket.socketpair())
        self._pods: dict[str, int] = {}  # Each network, by its address. The `hostNetwork` pods of a node share one.
        self._links = count(100)
        _set("ip_forward", 1)
        self._ip("link set lo up", f"address add {GATEWAY}/32 dev lo", "route add local default dev lo table main")

    def join(self, address: str) -> list[int]:
        """Makes the pod's network if it has none, and returns what its `pause` needs."""
        if address not in self._pods:
            index = next(self._links)
            with self._within(None):
                network = _own("net")
                _set("ip_unprivileged_port_start", 0)
                self._ip(
                    "link set lo up",
                    f"link add eth0 type veth peer name pod{index} index {index} netns /proc/self/fd/{self._network}",
                    f"address add {address}/32 dev eth0",
                    "link set eth0 up",
                    f"route add default via {GATEWAY} dev eth0 onlink",
                )
            self._ip(f"link set pod{index} up", f"route replace {address}/32 dev pod{index} src {GATEWAY}")
            self._pods[address] = network
        return [os.dup(each) for each in (self._user, self._pods[address], self._lifeline)]

    def leave(self, address: str) -> list[int]:
        if address in self._pods:
            os.close(self._pods.pop(address))  # The kernel then removes its link and route.
        return []

    def listen(self, address: str, port: int, kind: int) -> list[int]:
        with socket.socket(type=kind) as made:
            made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, kind == socket.SOCK_STREAM)
            made.setsockopt(socket.SOL_IP, 15, 1)  # IP_FREEBIND: no interface has the address.
            made.bind((address, port))
            if kind == socket.SOCK_STREAM:
                made.listen(socket.SOMAXCONN)
            return [made.detach()]

    def connect(self, address: str, port: int, source: str) -> list[int]:
        """Starts to connect, from within the pod that has the address `source`, if one is given."""
        with self._within(self._pods[source] if source else self._network), socket.socket() as made:
            made.setblocking(False)
            if (error := made.connect_ex((address, port))) not in (0, errno.EINPROGRESS):
                raise OSError(error, os.strerror(error))
            return [made.detach()]

    @contextmanager
    def _within(self, network: int | None) -> Iterator[None]:
        if network is None:
            syscalls.unshare(syscalls.CLONE_NEWNET)
        else:
            syscalls.setns(network)
        try:
            yield
        finally:
            syscalls.setns(self._network)

    def _ip(self, *commands: str) -> None:
        batch = [self._ip_program, "-batch", "-"]
        done = subprocess.run(
            batch, input="\n".join(commands), capture_output=True, text=True, pass_fds=[self._network]
        )
        if done.returncode:
            raise OSError(errno.EIO, f"ip: {' '.join(done.stderr.split())}")


def _own(namespace: str) -> int:
    return os.open(f"/proc/self/ns/{namespace}", os.O_RDONLY)


def _set(name: str, value: int) -> None:
    with open(f"/proc/sys/net/ipv4/{name}", "w") as file:
        file.write(str(value))


def _try_pid_namespace() -> None:
    """Most containers give a user namespace, and then refuse it a new /proc."""
    if not (child := os.fork()):
        try:
            syscalls.unshare(syscalls.CLONE_NEWPID | syscalls.CLONE_NEWNS)
            if first := os.fork():
                os._exit(os.waitstatus_to_exitcode(os.waitpid(first, 0)[1]))
            pause.mount_proc()
        except OSError as error:
            os._exit(error.errno or 1)
        os._exit(0)
    if number := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        raise OSError(number, f"a new /proc: {os.strerror(number)}")


def main(control: str, ip_program: str) -> None:
    """Answers each request, a JSON list of a method and its arguments, with descriptors or [errno, message]."""
    agent, hub = socket.socket(fileno=int(control)), None
    while request := agent.recv(MESSAGE_BYTES):
        method, *arguments = json.loads(request)
        try:
            hub = hub or Hub(ip_program)
            given, failure = [] if method == "start" else getattr(hub, method)(*arguments), []
        except (OSError, KeyError, OverflowError) as error:
            given, failure = [], [getattr(error, "errno", errno.ECONNREFUSED), getattr(error, "strerror", "refused")]
        socket.send_fds(agent, [json.dumps(failure).encode()], given)
        for each in given:
            os.close(each)

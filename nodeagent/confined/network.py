"""The agent's handle on the private network. Every socket in it is made by the `hub` process."""

import asyncio
import errno
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from ipaddress import IPv4Address

from minikube_py.api.rules.pods import CANNOT_CONFINE

from ..cri import CreateContainerError
from ..process.commands import until_ready
from ..process.standalone import hub, launcher
from ..process.support import REMEDY

_ANSWER_SECONDS = 60
_RETRY_SECONDS = 10
_PACKAGES = {"bwrap": "bubblewrap", "ip": "iproute2"}


def cannot_confine(why: str) -> CreateContainerError:
    return CreateContainerError(why, CANNOT_CONFINE, _RETRY_SECONDS)


def program(name: str) -> str:
    if sys.platform != "linux":
        raise cannot_confine(
            "a PodBehavior's `run` needs Linux's namespaces: use Linux, or `runtimeClassName: process`"
        )
    if found := shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"])):
        return found
    raise cannot_confine(f"a PodBehavior's `run` needs the program {name}: install the package {_PACKAGES[name]}")


class PrivateNetwork:
    def __init__(self) -> None:
        self.addresses: dict[str, str] = {}  # Of the pods that have joined, by their UIDs.
        self.on_join: Callable[[str], None] = lambda address: None
        self._one_request = threading.Lock()
        ip_program = program("bwrap") and program("ip")
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._control.settimeout(_ANSWER_SECONDS)
        with theirs:
            self._hub = subprocess.Popen(
                launcher.command("hub", theirs.fileno(), ip_program),
                env={},
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    async def start(self) -> None:
        try:
            await asyncio.to_thread(self._ask, "start")
        except OSError as error:
            raise cannot_confine(f"the kernel refuses the pod its namespaces ({error.strerror}). {REMEDY}") from None

    async def until_lost(self) -> None:
        """Returns if the hub is killed. It prints nothing, so its output is readable only at its end."""
        assert self._hub.stdout
        loop = asyncio.get_running_loop()
        await until_ready(self._hub.stdout.fileno(), loop.add_reader, loop.remove_reader)

    async def join(self, uid: str, address: str) -> list[int]:
        """Gives the pod its network. Returns descriptors for its shim, which the caller closes."""
        descriptors = await asyncio.to_thread(self._ask, "join", str(IPv4Address(address)))
        if self.addresses.get(uid) != address:
            self.addresses[uid] = address
            self.on_join(address)
        return descriptors

    def leave(self, uid: str) -> None:
        if (address := self.addresses.pop(uid, None)) and address not in self.addresses.values():
            self._ask("leave", address)

    def listen(self, address: str, port: int, kind: int = socket.SOCK_STREAM) -> socket.socket:
        return self._socket("listen", str(IPv4Address(address)), port, kind)

    async def connect(self, address: str, port: int, *, source: str = "") -> socket.socket:
        made, loop = self._socket("connect", str(IPv4Address(address)), port, source), asyncio.get_running_loop()
        try:
            await until_ready(made.fileno(), loop.add_writer, loop.remove_writer)
            if number := made.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                raise OSError(number, os.strerror(number))
        except BaseException:
            made.close()
            raise
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return made

    def close(self) -> None:
        self._hub.kill()
        self._hub.communicate()
        with self._one_request:  # A thread may still be waiting on it.
            self._control.close()

    def _socket(self, *request: object) -> socket.socket:
        made = socket.socket(fileno=self._ask(*request)[0])
        made.setblocking(False)
        return made

    def _ask(self, *request: object) -> list[int]:
        with self._one_request:
            self._control.send(json.dumps(request).encode())
            answer, descriptors, flags, _ = socket.recv_fds(self._control, hub.MESSAGE_BYTES, 3)
        for each in descriptors:
            os.set_inheritable(each, False)
        if not answer or flags & socket.MSG_CTRUNC:
            raise OSError(errno.ENETDOWN, "the cluster's private network did not answer")
        if failure := json.loads(answer):
            raise OSError(*failure)
        return descriptors

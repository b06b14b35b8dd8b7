"""Serves dial requests: connects to a pod's TCP port, and streams the bytes both ways."""

import asyncio
import os
import resource
import socket
from collections.abc import AsyncGenerator
from contextlib import suppress
from math import inf
from time import monotonic

from minikube_py.api import Unavailable
from minikube_py.api.kubelet import CLOSE, STDIN, STDOUT, DialRequest
from minikube_py.api.meta.errors import TooManyRequests
from minikube_py.runtime import Clock
from minikube_py.runtime.tasks import beside

from ..pod.record import PodRecord
from ..pod.workers import PodWorkers
from .connection import Input

MOST_CONNECTIONS = 2048
START_SECONDS = 2  # How long a container counts as having only just started.
_REDIAL_SECONDS = 0.02
_READ_BYTES = 128 * 1024


class DialHandler:
    def __init__(self, workers: PodWorkers, clock: Clock) -> None:
        self._workers = workers
        self._clock = clock
        self._open = 0

    async def run(self, request: DialRequest, frames: Input) -> AsyncGenerator[bytes, None]:
        if self._open >= _most_connections():
            raise TooManyRequests(f"the node agent already has {self._open} connections to pods")
        loop = asyncio.get_running_loop()
        self._open += 1
        try:
            # A reset ends the response early, and is no error: kubectl would stop forwarding altogether.
            with await self._connect(request) as connection, suppress(OSError):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                yield b""
                async with beside(_pass_input(frames, connection, input_ended := asyncio.Event())):
                    while data := await loop.sock_recv(connection, _READ_BYTES):
                        yield bytes([STDOUT]) + data
                    yield bytes([CLOSE, STDOUT])
                    await input_ended.wait()
        finally:
            self._open -= 1

    async def _connect(self, request: DialRequest) -> socket.socket:
        pod = self._workers.find(request.pod, request.uid)
        if (record := self._workers.records.get(request.uid)) is None or not record.ip:
            raise Unavailable(f"the pod {pod.metadata.name} is not running")
        give_up = monotonic() + (self._start_remaining(record) if request.is_patient else 0)
        try:
            while monotonic() < give_up:
                with suppress(ConnectionRefusedError):
                    return await record.runtime.connect(pod, request.port, at_loopback=request.at_loopback)
                await asyncio.sleep(_REDIAL_SECONDS)
            return await record.runtime.connect(pod, request.port, at_loopback=request.at_loopback)
        except OSError as error:
            host = "127.0.0.1" if request.at_loopback else record.ip
            why = os.strerror(error.errno).lower() if error.errno else error
            raise Unavailable(f"dial tcp {host}:{request.port}: connect: {why}") from None

    def _start_remaining(self, record: PodRecord) -> float:
        starts = [each.run.started for each in record.containers.values() if each.run and each.run.started]
        return min(max(starts, default=-inf) - self._clock.now(), 0) + START_SECONDS


async def _pass_input(frames: Input, connection: socket.socket, ended: asyncio.Event) -> None:
    with suppress(OSError):  # The pod has closed the connection. What it sent before can still be read.
        async for frame in frames:
            if frame[0] != STDIN:
                break
            await asyncio.get_running_loop().sock_sendall(connection, frame[1:])
        connection.shutdown(socket.SHUT_WR)
    ended.set()


def _most_connections() -> int:
    """The limit on connections, which leaves half of the process's files for running pods."""
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return MOST_CONNECTIONS if files == resource.RLIM_INFINITY else min(MOST_CONNECTIONS, files // 2)

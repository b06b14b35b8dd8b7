"""Serves and joins non-blocking sockets, which may belong to another network namespace."""

import asyncio
import socket
import struct
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from tempfile import TemporaryDirectory

from minikube_py.runtime.tasks import beside

from .commands import until_ready

_READ_BYTES = 256 * 1024
_RESET = struct.pack("ii", 1, 0)


async def serve(
    listener: socket.socket, handle: Callable[[socket.socket], Awaitable[None]], tasks: asyncio.TaskGroup
) -> None:
    """Accepts until it is cancelled. The connections belong to `tasks`, and outlive it. One that fails is reset."""

    async def converse(client: socket.socket) -> None:
        with client:
            try:
                client.setblocking(False)
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                await handle(client)
            except OSError:
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET)

    loop = asyncio.get_running_loop()
    with listener:
        while True:
            try:
                tasks.create_task(converse(listener.accept()[0]))
            except BlockingIOError:
                await until_ready(listener.fileno(), loop.add_reader, loop.remove_reader)
            except OSError:
                await asyncio.sleep(0.1)  # Out of descriptors, until some connection ends.


async def relay(one: socket.socket, other: socket.socket) -> None:
    """Copies both ways until both have ended. Raises OSError if either breaks."""
    try:
        async with asyncio.TaskGroup() as both:
            both.create_task(_copy(one, other))
            both.create_task(_copy(other, one))
    except* OSError as errors:
        raise errors.exceptions[0] from None


@asynccontextmanager
async def at_a_path(connection: socket.socket) -> AsyncIterator[str]:
    """Offers a connection as a Unix socket, for a library that insists on dialling for itself."""

    async def pass_on() -> None:
        with suppress(OSError), (await asyncio.get_running_loop().sock_accept(listener))[0] as client:
            listener.close()
            await relay(client, connection)

    with connection, TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path := f"{folder}/s")
        listener.listen()
        listener.setblocking(False)
        async with beside(pass_on()):
            yield path


async def _copy(source: socket.socket, target: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    while data := await loop.sock_recv(source, _READ_BYTES):
        await loop.sock_sendall(target, data)
        await asyncio.sleep(0)  # Neither call waits while there is data, and other work must have its turn.
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)

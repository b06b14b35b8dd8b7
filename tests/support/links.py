"""What may stand between a client and a server on loopback: a link that can die in silence, and a proxy."""

import asyncio
from contextlib import asynccontextmanager, suppress


class Link:
    """Forwards to one port. As a proxy it notes the CONNECT request, and never dials the name in it."""

    def __init__(self, port, is_proxy):
        self.address = ""
        self.heard = []
        self._port = port
        self._is_proxy = is_proxy
        self._generation = 0
        self._writers = []

    def go_silent(self):
        """The connections that are open stay open, and carry nothing more. New ones work."""
        self._generation += 1

    def close(self):
        for writer in self._writers:
            writer.transport.abort()

    async def serve(self, reader, writer):
        if self._is_proxy:
            self.heard.append((await reader.readuntil(b"\r\n\r\n")).decode())
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
        self._writers += [writer, far_writer]
        await asyncio.gather(self._pump(reader, far_writer), self._pump(far_reader, writer))

    async def _pump(self, reader, writer):
        generation = self._generation
        with suppress(OSError):
            while (data := await reader.read(65536)) and generation == self._generation:
                writer.write(data)
        if generation == self._generation:
            writer.close()


@asynccontextmanager
async def link_to(address, *, is_proxy=False):
    link = Link(int(address.rpartition(":")[2]), is_proxy)
    async with await asyncio.start_server(link.serve, "127.0.0.1", 0) as server:
        link.address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        try:
            yield link
        finally:
            link.close()

"""Reading and writing descriptors that do not block, pipes and terminals alike."""

import asyncio
import os
from contextlib import suppress

PIECE_BYTES = 64 * 1024


async def read(descriptor: int) -> bytes:
    """Empty at the end, which a terminal reports as an error."""
    loop = asyncio.get_running_loop()
    while True:
        try:
            return os.read(descriptor, PIECE_BYTES)
        except BlockingIOError:
            loop.add_reader(descriptor, (ready := asyncio.Event()).set)
        except OSError:
            return b""
        try:
            await ready.wait()
        finally:
            loop.remove_reader(descriptor)


async def write(descriptor: int, data: bytes) -> None:
    """What nobody is there to read is dropped."""
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while data:
            try:
                data = data[os.write(descriptor, data) :]
            except BlockingIOError:
                loop.add_writer(descriptor, (ready := asyncio.Event()).set)
                try:
                    await ready.wait()
                finally:
                    loop.remove_writer(descriptor)

"""Preallocates space at the end of the store's file, since LMDB needs new pages even to free old ones."""

import asyncio
import os
from concurrent.futures import Executor
from contextlib import suppress
from mmap import PAGESIZE

import lmdb

RESERVE_BYTES = 1024 * 1024  # On a full disk, deletions may use half of it, and compaction all.
_GROWTH_BYTES = 256 * 1024
_MAX_AHEAD_BYTES = 4 * 1024 * 1024
_MIN_MAP_BYTES = 64 * 1024 * 1024


def map_bytes(file_bytes: int) -> int:
    """The address space to map for a file of that size. It grows by doubling, since `ulimit -v` may bound it."""
    return max(_MIN_MAP_BYTES, 2 << file_bytes.bit_length())


class Preallocator:
    def __init__(self, env: lmdb.Environment, descriptor: int, thread: Executor) -> None:
        self.is_short = False  # Whether the disk refused the last growth that was needed.
        self._env = env
        self._thread = thread
        self._descriptor = descriptor
        self._page_bytes = env.stat()["psize"]
        self._file_bytes = os.fstat(descriptor).st_size
        self._limit = env.info()["map_size"]

    async def reserve(self, size: int, *, keep_free: int) -> None:
        """Grows the file for a transaction of `size` bytes, or else keeps LMDB out of the last `keep_free` bytes."""
        wanted = (self._env.info()["last_pgno"] + 1) * self._page_bytes + 2 * size + RESERVE_BYTES
        if self._file_bytes < wanted:
            # Grow ahead, or each batch of a burst would wait for the file to grow.
            ahead = _GROWTH_BYTES + min(8 * size, _MAX_AHEAD_BYTES)
            await asyncio.get_running_loop().run_in_executor(self._thread, self._grow, wanted + ahead)
        self.is_short = self._file_bytes < wanted
        if self.is_short:
            limit = max(self._file_bytes - keep_free, PAGESIZE) // PAGESIZE * PAGESIZE
        else:
            limit = map_bytes(self._file_bytes)
        if limit != self._limit:
            self._env.set_mapsize(limit)
            self._limit = limit

    def _grow(self, size: int) -> None:
        self._file_bytes = os.fstat(self._descriptor).st_size
        with suppress(OSError):
            while self._file_bytes < size:
                self._file_bytes += os.pwrite(self._descriptor, bytes(_GROWTH_BYTES), self._file_bytes)

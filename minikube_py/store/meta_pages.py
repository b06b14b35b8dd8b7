"""Checks the commit numbers in LMDB's two meta pages, which have no checksum.

LMDB uses the meta page with the higher number, so a damaged number would silently undo the last commit. The number can
be checked against that page's free list, where each commit files the pages that it frees under its own number.
"""

import mmap
import os
from pathlib import Path
from struct import Struct
from typing import NamedTuple

from lmdb.verify import verify

# The layout of LMDB 0.9 on a 64-bit machine.
_META = Struct("=40xI2xH32xQ56xQ")  # The page size, the depth and top page of the free list's tree, and the number.
_NUMBER = Struct("=Q")
_NO_PAGE = 2**64 - 1
_PAGE = Struct("=12xH")  # Where the page's table of nodes ends.
_TABLE_ENTRY = Struct("=H")
_BRANCH_NODE = Struct("=HHH")  # The child's page, in 16-bit parts from the lowest.
_LEAF_NODE = Struct("=8xQ")  # The key.


class _MetaPage(NamedTuple):
    number_at: int
    number: int
    commit: int | None  # The number according to the page's free list.


def check(path: Path) -> list[str]:
    """Returns the meta pages' problems, for a file that has passed `verify`. May raise `struct.error`."""
    older, newer = sorted(_meta_pages(path), key=lambda meta: meta.number)
    if older.commit == older.number + 2 == newer.number + 1 and newer.commit == newer.number:
        _restore_if_whole(path, older)
        return []
    return ["a root page has the wrong commit number" for meta in (older, newer) if meta.number != meta.commit]


def _restore_if_whole(path: Path, meta: _MetaPage) -> None:
    """Restores a commit number that is two too low, if the commit's pages are intact.

    LMDB itself lowers the number by two when writing a meta page fails, and damage can look the same. Refusing would
    reject a sound store, and ignoring it could lose an acknowledged commit. So the commit is kept, unless LMDB has also
    discarded its new pages, which damage to the number does not do.
    """
    with path.open("r+b", buffering=0) as file:
        os.pwrite(file.fileno(), _NUMBER.pack(meta.number + 2), meta.number_at)
        if verify(str(path), subdir=False):  # type: ignore[no-untyped-call]
            os.pwrite(file.fileno(), _NUMBER.pack(meta.number), meta.number_at)
        os.fsync(file.fileno())


def _meta_pages(path: Path) -> list[_MetaPage]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        page_bytes, pages = _META.unpack_from(data)[0], []
        for start in (0, page_bytes):
            _, depth, top, number = _META.unpack_from(data, start)
            is_first = top == _NO_PAGE and number <= 1  # The first commit has nothing to free.
            commit = number if is_first else _last_key(data, page_bytes, depth, top)
            pages.append(_MetaPage(start + _META.size - _NUMBER.size, number, commit))
        return pages


def _last_key(data: mmap.mmap, page_bytes: int, depth: int, page: int) -> int | None:
    for level in range(1, depth + 1):
        if (start := page * page_bytes) >= len(data):
            break
        table_end = start + _PAGE.unpack_from(data, start)[0]
        node = start + _TABLE_ENTRY.unpack_from(data, table_end - _TABLE_ENTRY.size)[0]
        if level == depth:
            return int(_LEAF_NODE.unpack_from(data, node)[0])
        low, middle, high = _BRANCH_NODE.unpack_from(data, node)
        page = low | middle << 16 | high << 32
    return None

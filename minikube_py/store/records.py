"""The disk store's format, and reading a file that may be damaged."""

import os
import struct
from pathlib import Path
from zlib import crc32

import lmdb
import msgspec
from lmdb.verify import VerifyError, verify

from minikube_py.store import meta_pages
from minikube_py.store.contract import FORMAT_VERSION, CommittedWrite, Snapshot, StoreError, Write

# Revisions start at 1, which leaves the first key for the header.
HEADER_KEY = bytes(8)
_CHECKSUM_BYTES = 4

_encode = msgspec.msgpack.Encoder().encode
_decode_write = msgspec.msgpack.Decoder(Write).decode


class Damaged(StoreError):
    def __init__(self, path: Path, why: object) -> None:
        super().__init__(
            f"cannot open the store {path}: it is damaged, or is no store ({why}). It has not been changed. "
            "Put a copy in its place, or move it away to start with an empty cluster."
        )


class _Format(msgspec.Struct):
    """The part of the header that all formats share, so that an older mkp can report a newer format."""

    format: int


class _Header(_Format):
    compacted: int
    checksum: int


def header(compacted: int) -> bytes:
    return _encode(_Header(FORMAT_VERSION, compacted, crc32(compacted.to_bytes(8))))


def record(key: bytes, write: Write) -> bytes:
    data = _encode(write)
    return data + _checksum(key, data)


def check_structure(path: Path) -> None:
    """Validates the file's pages without LMDB, which trusts them and would crash on a damaged one."""
    if not os.path.getsize(path):
        raise Damaged(path, "the file is empty")
    try:
        problems = verify(str(path), subdir=False) or meta_pages.check(path)  # type: ignore[no-untyped-call]
    except (VerifyError, struct.error) as error:
        raise Damaged(path, error) from None
    if problems:
        raise Damaged(path, problems[0])


def read(path: Path, transaction: "lmdb.Transaction[bytes]") -> Snapshot:
    compacted = _compacted(path, transaction.get(HEADER_KEY) or b"")
    changes: list[CommittedWrite] = []
    last = compacted
    for key, value in transaction.cursor():
        if key == HEADER_KEY:
            continue
        revision, data = int.from_bytes(key), value[:-_CHECKSUM_BYTES]
        if value[-_CHECKSUM_BYTES:] != _checksum(key, data):
            raise Damaged(path, f"revision {revision} does not match its checksum")
        if revision > compacted and revision != (last := last + 1):
            raise Damaged(path, f"revision {last} is missing")
        changes.append(CommittedWrite(revision, _decode_write(data)))
    return Snapshot(compacted, changes)


def _compacted(path: Path, data: bytes) -> int:
    try:
        if (found := msgspec.msgpack.decode(data, type=_Format).format) != FORMAT_VERSION:
            raise StoreError(
                f"the store {path} has format {found}, and this mkp reads format {FORMAT_VERSION}: upgrade mkp"
            )
        compacted = msgspec.msgpack.decode(data, type=_Header).compacted
    except ValueError:
        raise Damaged(path, "its header cannot be read") from None
    if compacted < 0 or data != header(compacted):
        raise Damaged(path, "its header does not match its checksum")
    return compacted


def _checksum(key: bytes, data: bytes) -> bytes:
    return crc32(data, crc32(key)).to_bytes(_CHECKSUM_BYTES)

"""The stored format in etcd: its keys and values.

Every write also updates the head key, in the same transaction. So the head's revision is the cluster's newest, even if
other programs use that etcd, and the head's version counts the writes, which reveals a missed one.
"""

from collections.abc import Sequence
from typing import Any

import msgspec
from aetcd.rpc import rpc_pb2 as pb

from minikube_py.store.contract import Guard, Write


class Head(msgspec.Struct, frozen=True, array_like=True):
    write_id: bytes  # Lets a server recognize its own write in the feed if etcd's response was lost.
    deletion: Write | None = None  # Kept here, since a deleted key has no value to hold it.


_encode = msgspec.msgpack.Encoder().encode
decode_head = msgspec.msgpack.Decoder(Head).decode
decode_write = msgspec.msgpack.Decoder(Write).decode


class Layout:
    def __init__(self, prefix: str) -> None:
        # No prefix has an @, so one cluster's keys are never among those of another.
        self.start, self.end = f"{prefix}/@".encode(), f"{prefix}/A".encode()
        self.format = self.start + b"format"
        self.compacted = self.start + b"compacted"
        self.owner = self.start + b"owner"
        self.folders, self.folders_end = self.start + b"folders/", self.start + b"folders0"
        self.head = self.start + b"data"  # The values follow it, as `data/KEY`.
        self.data_end = self.head + b"0"
        self.head_request = pb.RangeRequest(key=self.head, keys_only=True)

    def transaction(self, write: Write, guards: Sequence[Guard], write_id: bytes) -> Any:
        """The Txn for a write. On a failed comparison it reads the head, so that the feed can catch up to there."""
        key = self._data_key(write.key)
        change = delete(key) if write.deletes else put(key, _encode(write))
        return pb.TxnRequest(
            compare=[is_at(key, write.previous), *(is_at(self._data_key(other), at) for other, at in guards)],
            success=[change, put(self.head, _encode(Head(write_id, write if write.deletes else None)))],
            failure=[pb.RequestOp(request_range=self.head_request)],
        )

    def _data_key(self, key: str) -> bytes:
        return b"%b/%b" % (self.head, key.encode())


def put_number(key: bytes, number: int, previous: int) -> Any:
    return pb.TxnRequest(compare=[is_at(key, previous)], success=[put(key, b"%d" % number)])


def revision_of(reply: Any) -> int:
    """The revision of the single key in a range response, or 0 if the key is absent."""
    return int(reply.kvs[0].mod_revision) if reply.kvs else 0


def is_at(key: bytes, revision: int, end: bytes = b"") -> Any:
    return pb.Compare(key=key, range_end=end, target=pb.Compare.MOD, result=pb.Compare.EQUAL, mod_revision=revision)


def delete(key: bytes, end: bytes = b"") -> Any:
    return pb.RequestOp(request_delete_range=pb.DeleteRangeRequest(key=key, range_end=end))


def put(key: bytes, value: bytes) -> Any:
    return pb.RequestOp(request_put=pb.PutRequest(key=key, value=value))

"""The connections to etcd's members. One is in use at a time, until it fails."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

import grpc
from aetcd.rpc import rpc_pb2_grpc as stubs

from minikube_py.store.contract import StoreError
from minikube_py.store.etcd.address import Address, Tls

# A member without a leader then refuses at once, and ends its watches, instead of falling silent.
NEEDS_LEADER = (("hasleader", "true"),)
READ_SECONDS = 2.0
WRITE_SECONDS = 5.0
PAUSE_SECONDS = 0.05

_RETRY_FOR_SECONDS = 4.0  # Outlasts an election, at etcd's default timing.
_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    # TCP doubles its wait for as long as packets are lost, so a connection would stay silent long after a partition.
    # One that is silent is dropped, and a new one is tried afresh.
    ("grpc.keepalive_time_ms", 10_000),  # etcd allows a ping every 5 s.
    ("grpc.keepalive_timeout_ms", 5_000),
    ("grpc.min_reconnect_backoff_ms", 4_000),  # In spite of its name, how long one try to connect may take.
]


class Compacted(StoreError):
    """etcd no longer has the revision that was asked for."""


class Member:
    def __init__(self, address: str, tls: Tls | None) -> None:
        self.address = address
        target = f"dns:///{address}"  # Or a host named `unix` would be taken for a scheme.
        if tls is None:
            self.channel = grpc.aio.insecure_channel(target, _OPTIONS)
        else:
            credentials = grpc.ssl_channel_credentials(tls.authority, tls.key, tls.certificate)
            self.channel = grpc.aio.secure_channel(target, credentials, _OPTIONS)
        self.kv = stubs.KVStub(self.channel)
        self.watches = stubs.WatchStub(self.channel)

    @property
    def is_connected(self) -> bool:
        return self.channel.get_state() == grpc.ChannelConnectivity.READY


class Members:
    def __init__(self, address: Address, tls: Tls | None) -> None:
        self._all = [Member(each, tls) for each in address.members]
        self.current = self._all[0]
        self.are_reachable = True  # According to the last read.
        self.on_leaving: Callable[[], object] = lambda: None

    def leave(self, member: Member) -> None:
        """Switches to the next member, unless another task has already left this one."""
        if member is self.current:
            self.current = self._all[(self._all.index(member) + 1) % len(self._all)]
            self.on_leaving()

    async def read(self, request: Any, seconds: float = READ_SECONDS) -> Any:
        """A linearizable range read, retried across members. While etcd is unreachable, each is tried only once."""
        give_up, tries = time.monotonic() + _RETRY_FOR_SECONDS * self.are_reachable, 0
        while True:
            member = self.current
            try:
                reply = await member.kv.Range(request, timeout=seconds, metadata=NEEDS_LEADER)
            except grpc.aio.AioRpcError as error:
                if error.code() == grpc.StatusCode.OUT_OF_RANGE:
                    raise Compacted(error.details()) from None
                if error.code() == grpc.StatusCode.PERMISSION_DENIED:
                    raise StoreError(f"etcd refuses to be read: {error.details()}") from None
                self.leave(member)
                if (tries := tries + 1) >= len(self._all):
                    if time.monotonic() >= give_up:
                        self.are_reachable = False
                        why = f"{member.address}: {error.details()}"
                        raise StoreError(f"etcd cannot be reached, or has lost its quorum ({why})") from None
                    await asyncio.sleep(PAUSE_SECONDS)
            else:
                self.are_reachable = True
                return reply

    async def ask(self, method: str, request: Any) -> Any:
        """Calls the current member once, without retrying."""
        try:
            return await getattr(self.current.kv, method)(request, timeout=WRITE_SECONDS, metadata=NEEDS_LEADER)
        except grpc.aio.AioRpcError as error:
            kind = Compacted if error.code() == grpc.StatusCode.OUT_OF_RANGE else StoreError
            raise kind(f"etcd failed: {error.details()}") from None

    async def aclose(self) -> None:
        for member in self._all:
            await member.channel.close()

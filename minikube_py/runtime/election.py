"""Leader election, as in client-go: of several processes, only the one that holds a Lease does the work.

All times are this process's own: a lease has run out once it has been seen unchanged for its duration, whatever its
holder's clock says.
"""

import asyncio
import logging
import socket
from collections.abc import Callable, Coroutine
from contextlib import suppress
from random import Random
from secrets import token_hex
from time import monotonic
from typing import Any

from msgspec.structs import replace

from minikube_py.api.messages import WRITE_VERBS, Request, Response
from minikube_py.api.meta.errors import AlreadyExists, ApiError, Conflict, Unreachable
from minikube_py.api.meta.resources import Key
from minikube_py.api.types.coordination_v1 import Lease, LeaseSpec
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.client import Client, Transport
from minikube_py.client.transport import TransportWrapper
from minikube_py.runtime.backoff import Backoff
from minikube_py.runtime.clock import Clock
from minikube_py.runtime.tasks import beside

log = logging.getLogger(__name__)

LEASE_SECONDS = 15


class Election:
    def __init__(self, transport: Transport, lease: Key, *, seat: str = "", seconds: int = LEASE_SECONDS) -> None:
        """`seat` names a slot, such as a folder, that runs one candidate at a time: a successor there need not wait."""
        self.identity = f"{seat or socket.gethostname()}_{token_hex(6)}"
        self._client = Client(transport, namespace=lease.namespace, agent="leader-election")
        self._lease = lease
        self._seat = seat
        self._seconds = seconds
        self._observed: Lease | None = None
        self._observed_at = 0.0  # When `_observed` was first seen.
        self._safe_until = 0.0
        self._renewed = asyncio.Event()

    async def run(
        self, work: Callable[[Transport], Coroutine[Any, Any, None]], on_standby: Callable[[], object] = lambda: None
    ) -> None:
        """Until cancelled, runs `work` afresh for each term. Its transport writes only while the lease is held."""
        try:
            while True:
                while not await self._acquire_or_renew():
                    on_standby()
                    await asyncio.sleep(self._seconds / 15)
                log.info("leading, as %s", self.identity)
                async with beside(work(_FencedTransport(self._client.transport, self))):
                    await self._renew_until_lost()
                log.warning("lost the lease %s to another process", self._lease)
        finally:
            await self._release()

    async def fence(self) -> str:
        """Waits until it is safe to write, and returns a fencing token. mkp's server checks that, for a late write."""
        while monotonic() >= self._safe_until:
            self._renewed.clear()
            await self._renewed.wait()
        return f"{self._lease}/{self.identity}"

    async def _renew_until_lost(self) -> None:
        """Renews the lease. While the server is down the term goes on, since nobody else can begin one."""
        while True:
            await asyncio.sleep(self._seconds / 3)
            transitions = self._observed and self._observed.spec.lease_transitions
            if not await self._acquire_or_renew() or transitions != (
                self._observed and self._observed.spec.lease_transitions
            ):
                return

    async def _acquire_or_renew(self) -> bool:
        """Takes or renews the lease. False if another holds it."""
        backoff = Backoff(Random(), longest=0.25)
        while True:
            try:
                async with asyncio.timeout(self._seconds / 3):
                    return await self._try_acquire_or_renew()
            except (ApiError, TimeoutError) as error:
                is_usual = isinstance(error, Unreachable | Conflict | AlreadyExists | TimeoutError)
                log.log(logging.DEBUG if is_usual else logging.WARNING, "the lease %s: %s", self._lease, error)
                await asyncio.sleep(backoff.next())

    async def _try_acquire_or_renew(self) -> bool:
        began, found = monotonic(), await self._client.find(Lease, self._lease.name)
        if found != self._observed:
            self._observed, self._observed_at = found, monotonic()
        was, now = found.spec if found else LeaseSpec(), Clock().micro_timestamp()
        if was.holder_identity == self.identity:
            spec = replace(was, renew_time=now)
        elif self._is_free(was):
            spec = LeaseSpec(
                holder_identity=self.identity,
                lease_duration_seconds=self._seconds,
                acquire_time=now,
                renew_time=now,
                lease_transitions=(was.lease_transitions or 0) + 1 if found else 0,
            )
        else:
            self._safe_until = 0.0
            return False
        if found:
            self._observed = await self._client.update(replace(found, spec=spec))
        else:
            self._observed = await self._client.create(Lease(metadata=ObjectMeta(name=self._lease.name), spec=spec))
        self._safe_until = began + self._seconds * 2 / 3
        self._renewed.set()
        return True

    def _is_free(self, spec: LeaseSpec) -> bool:
        holder = spec.holder_identity
        is_predecessor = bool(self._seat) and (holder or "").rpartition("_")[0] == self._seat
        return not holder or is_predecessor or monotonic() >= self._observed_at + (spec.lease_duration_seconds or 0)

    async def _release(self) -> None:
        if (held := self._observed) and held.spec.holder_identity == self.identity:
            with suppress(ApiError, TimeoutError):
                async with asyncio.timeout(1):
                    await self._client.update(replace(held, spec=replace(held.spec, holder_identity="")))


class _FencedTransport(TransportWrapper):
    def __init__(self, inner: Transport, election: Election) -> None:
        super().__init__(inner)
        self._election = election

    async def send(self, request: Request) -> Response:
        if request.verb in WRITE_VERBS:
            request = replace(request, fence=await self._election.fence())
        return await self._inner.send(request)

    async def close(self) -> None:
        """Does nothing, since the connection outlasts the term."""

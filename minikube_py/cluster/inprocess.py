"""A whole cluster on one event loop, which detects when it is idle and can then jump its clock to the next timer."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from math import inf
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import monotonic

from msgspec import structs

from minikube_py.api.messages import Request
from minikube_py.apiserver.bootstrap.prepared import PreparedObjects
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.settings import Settings
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client, Connection
from minikube_py.client.discovery import Discovery
from minikube_py.client.transport import EventStream
from minikube_py.cluster.discoveries import discovery_of
from minikube_py.cluster.lazy_manager import LazyManager
from minikube_py.cluster.routines import OWN_INFORMER, RoutineSkipper
from minikube_py.runtime import JumpingClock, Manager

# A commit wakes a watch, which wakes a controller, in as many turns of the loop.
_TURNS_TO_PROPAGATE = 4


class _ComponentTransport(LocalTransport):
    def watch(self, request: Request) -> EventStream:
        """A watch with no timeout is never cut off here, so it needs no bookmarks to resume from."""
        if not (request.timeout_seconds or request.send_initial_events):
            request = structs.replace(request, allow_watch_bookmarks=False, agent=request.agent or OWN_INFORMER)
        return super().watch(request)


class InProcessCluster:
    def __init__(self, server: ApiServer, clock: JumpingClock, *managers: Manager) -> None:
        self.server = server
        self.clock = clock
        self.managers = list(managers)  # Add your own, so that `settle` waits for it too.
        self.client = Client(LocalTransport(server))
        self._routines = RoutineSkipper(server, clock)

    async def discovery(self) -> Discovery:
        return await discovery_of(self.server, self.client)

    async def settle(self, patience: float = inf) -> None:
        """Returns when no work is left before the next timer fires."""
        give_up = monotonic() + patience
        while True:
            await self._until_idle(give_up - monotonic())
            retrying = any(each.is_about_to_retry for manager in self.managers for each in manager.controllers)
            if not retrying or (deadline := self.clock.next_deadline()) is None:
                return
            self.clock.jump_to(deadline)

    async def advance(self, seconds: float, patience: float = inf) -> None:
        """Advances cluster time. Each timer fires at its due time, and its work finishes before the next fires.

        Rounds of a `Routine` that nobody could observe are left out.
        Raises `TimeoutError` if the work of one moment takes more than `patience` seconds of real time.
        """
        end = self.clock.now() + seconds
        await self._until_idle(patience)
        while (deadline := self._routines.next_deadline(end)) <= end:
            self.clock.jump_to(deadline)
            await self._until_idle(patience)
        self.clock.jump_to(end)
        await self.settle(patience)

    def forget(self) -> None:
        """Frees what a stopped cluster holds. It is full of reference cycles, so many would otherwise pile up."""
        storage, built_in = self.server.storage, self.managers[0]  # The user may still look at the other managers.
        storage.forget()
        built_in._forget()
        # A test still holds the cluster. What it no longer leads to is collected while young, which is much cheaper.
        for part in (self.server, built_in):
            vars(part).clear()
        self.server.storage = storage
        self.clock._forget()

    async def _until_idle(self, patience: float) -> None:
        quiet_turns, revision, give_up = 0, self.server.storage.revision, monotonic() + patience
        while quiet_turns < _TURNS_TO_PROPAGATE:
            await asyncio.sleep(0)
            await self.server.storage.flushed()
            if monotonic() > give_up:
                raise TimeoutError
            is_quiet = (
                revision == self.server.storage.revision
                and not self.server.requests_in_flight
                and all(manager.is_idle for manager in self.managers)
            )
            quiet_turns = quiet_turns + 1 if is_quiet else 0
            revision = self.server.storage.revision


@asynccontextmanager
async def in_process_cluster(
    *,
    nodes: int = 3,
    controllers: str = "*",
    node_agent: bool = True,
    seed: int | None = None,
    clock: JumpingClock | None = None,
    settings: Settings | None = None,
    root_ca: str = "",
    root_key: bytes = b"",
    allow_processes: bool = False,
    private_paths: Sequence[Path] = (),
    prepared: PreparedObjects | None = None,
) -> AsyncIterator[InProcessCluster]:
    """Runs a fresh, settled cluster in memory. Settling never waits for a pod's process or its probes.

    `prepared` has the objects that an earlier start has made, so that this one need not.
    """
    clock, random = clock or JumpingClock(), Random(seed)
    if allow_processes and not root_key:
        from minikube_py.cluster.certificates import make_authority

        certificate, root_key = make_authority()
        root_ca = certificate.decode()
    settings = replace(settings or Settings(), client_ca=root_ca)
    new_server = partial(ApiServer.from_prepared, prepared) if prepared else ApiServer.in_memory
    async with new_server(settings, clock, random).running() as server, AsyncExitStack() as stack:
        manager = LazyManager(server, _ComponentTransport(server), clock=clock, random=random)
        import_module("minikube_py.controllers").install(manager, controllers, root_ca=root_ca, root_key=root_key)
        if node_agent:
            options = await _for_processes(server, root_ca, root_key, stack) if allow_processes else {}
            transport_as = partial(LocalTransport.with_token, server)
            options |= {"transport_as": transport_as, "private_paths": private_paths}
            import_module("minikube_py.nodeagent").install(manager, nodes, **options)
        async with manager.running():
            cluster = InProcessCluster(server, clock, manager)
            await cluster.settle()
            yield cluster


async def _for_processes(server: ApiServer, root_ca: str, root_key: bytes, stack: AsyncExitStack) -> dict[str, object]:
    """The node agent's options for process pods, which need a folder and an HTTPS port."""
    from minikube_py.apiserver.transports.rest.listener import serve_https
    from minikube_py.cluster.certificates import Pair, make_server_certificate

    authority = Pair(root_ca.encode(), root_key)
    listener = serve_https(
        server, port=0, authority=authority.certificate, **make_server_certificate(authority)._asdict()
    )
    address = f"https://127.0.0.1:{await stack.enter_async_context(listener)}"
    return {
        "allow_processes": True,
        "pods_folder": Path(stack.enter_context(TemporaryDirectory(prefix="mkp-pods-"))),
        "connection": Connection(server=address, is_mkp=True, ca=authority.certificate),
    }

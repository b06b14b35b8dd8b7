"""The manager, as in controller-runtime: it holds a process's informers, controllers and recorders, and runs them."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import Context
from random import Random
from typing import Any, Self, TypeVar

from minikube_py.api.messages import Request
from minikube_py.api.meta.objects import ObjectT, PartialObject
from minikube_py.api.meta.resources import Resource, group_of, qualified
from minikube_py.client import Client, Transport
from minikube_py.client.discovery import Discovery
from minikube_py.client.failover import FailoverTransport
from minikube_py.runtime.clock import Clock
from minikube_py.runtime.controller import Controller, Reconciler
from minikube_py.runtime.events import Recorder
from minikube_py.runtime.informer import Informer
from minikube_py.runtime.queue import K, WorkQueue
from minikube_py.runtime.tasks import beside
from minikube_py.runtime.writes import RetryingTransport

T = TypeVar("T")


class Manager:
    """Creates and runs the parts of controllers. `run` fills the caches, calls the start hooks, then reconciles."""

    def __init__(self, transport: Transport, *, clock: Clock | None = None, random: Random | None = None) -> None:
        self.clock = clock or Clock()
        self.random = random or Random()
        self.controllers: list[Controller[Any]] = []
        self._direct = transport
        self._retrying = RetryingTransport(transport, self._informer_of, self.clock, self.random)
        self._informers: dict[str, Informer[Any]] = {}
        self._informer_tasks: dict[str, asyncio.Future[Any]] = {}
        self._recorders: list[Recorder] = []
        self._busy: set[object] = set()  # The queues and recorders that have work.
        self._start_hooks: list[Callable[[], Awaitable[object]]] = []
        self._shared: dict[Callable[[Manager], Any], Any] = {}
        self._tasks: asyncio.TaskGroup | None = None
        self._started = asyncio.Event()

    @property
    def is_idle(self) -> bool:
        return not self._busy

    @contextmanager
    def working(self) -> Iterator[None]:
        """Marks the manager as busy during work that is done outside any controller."""
        self._busy.add(token := object())
        try:
            yield
        finally:
            self._busy.remove(token)

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Starts a task that ends with the manager, which must be running. If the task fails, so does the manager."""
        assert self._tasks is not None
        return self._tasks.create_task(work, context=Context())

    def client(self, agent: str, field_manager: str = "") -> Client:
        """A client whose requests are retried while the server is down."""
        return Client(self._retrying, agent=agent, field_manager=field_manager)

    def client_of_each_server(self, agent: str) -> list[Client]:
        """One client for each API server, without failover, for requests that concern that server alone."""
        servers = self._direct.servers if isinstance(self._direct, FailoverTransport) else [self._direct]
        retrying = (RetryingTransport(each, self._informer_of, self.clock, self.random) for each in servers)
        return [Client(each, agent=agent) for each in retrying]

    def recorder(self, component: str, field_manager: str = "") -> Recorder:
        recorder = Recorder(self.client(component, field_manager), self.clock, component, self._busy)
        self._recorders.append(recorder)
        return recorder

    def informer(self, kind: type[ObjectT]) -> Informer[ObjectT]:
        """The process's one informer of that resource."""
        informer = self._informer(kind.RESOURCE, kind)
        if informer.kind is PartialObject and kind.RESOURCE.full_name not in self._informer_tasks:
            informer.kind = kind  # It has read nothing yet, and whole objects serve a reader of metadata too.
        if informer.kind is not kind:
            raise TypeError(f"{kind.RESOURCE.full_name} are cached as {informer.kind}, not as {kind}")
        return informer

    def metadata_informer(self, resource: Resource) -> Informer[Any]:
        """Any resource's informer, for a caller that reads only metadata. It may be asked for while running."""
        return self._informer(resource, PartialObject)

    def drop_informer(self, resource: Resource) -> None:
        """Stops the informer of a resource that is no longer served, unless a controller asked for it by type."""
        if self._informers[resource.full_name].kind is PartialObject:
            del self._informers[resource.full_name]
            self._informer_tasks.pop(resource.full_name).cancel()

    def controller(
        self, name: str, reconcile: Reconciler[K], *, workers: int = 64, priority: Callable[[K], int] | None = None
    ) -> Controller[K]:
        made = Controller(name, reconcile, WorkQueue(self.clock, priority, self._busy), workers)
        self.controllers.append(made)
        return made

    def run_beside(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Runs `work` for as long as the manager runs, starting when the caches are full."""

        async def start() -> None:
            self.spawn(work())

        self.on_start(start)

    def on_start(self, hook: Callable[[], Awaitable[object]]) -> None:
        self._start_hooks.append(hook)

    def shared(self, make: Callable[["Manager"], T]) -> T:
        """The result of `make(manager)`, which is computed once and shared by all callers."""
        if make not in self._shared:
            self._shared[make] = make(self)
        part: T = self._shared[make]
        return part

    async def run(self) -> None:
        """Runs everything until cancelled."""
        async with asyncio.TaskGroup() as self._tasks:
            for informer in self._informers.values():
                self._start_informer(informer)
            for informer in list(self._informers.values()):
                await informer.synced.wait()
            await asyncio.gather(*(hook() for hook in self._start_hooks))
            for recorder in self._recorders:
                self._start_worker(recorder, recorder.run)
            for controller in self.controllers:
                self._start_worker(controller.queue, controller.run)
            self._started.set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        """Runs for the length of the block, which begins once the controllers have. A crash ends the block."""
        async with beside(self.run()):
            await self._started.wait()
            yield self

    async def _discover(self, client: Client, groups: set[str] | None) -> Discovery:
        return await Discovery.load(client, groups)

    def _start_informer(self, informer: Informer[Any]) -> None:
        self._informer_tasks[informer.resource.full_name] = self.spawn(informer.run())

    def _start_worker(self, part: object, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Starts the task that does the work of a queue or a recorder."""
        self.spawn(work())

    def _forget(self) -> None:
        """Frees the caches and controllers of a manager that has stopped for good."""
        for informer in self._informers.values():
            informer._forget()
        for parts in (self._informers, self._informer_tasks, self._shared, self._start_hooks, self.controllers):
            parts.clear()

    def _informer(self, resource: Resource, kind: type[Any]) -> Informer[Any]:
        if (name := resource.full_name) not in self._informers:
            self._informers[name] = Informer(self._direct, resource, kind, self.clock, self.random)
            self._informers[name].is_optional = resource.group == "mkp.local"  # Real Kubernetes does not serve it.
            if self._tasks is not None:
                self._start_informer(self._informers[name])
        return self._informers[name]

    def _informer_of(self, request: Request) -> Informer[Any] | None:
        return self._informers.get(qualified(request.resource, group_of(request.api_version)))

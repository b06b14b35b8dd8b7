"""What both sorts of operator share: starting, killing and restarting, and a record of their calls."""

import asyncio
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from minikube_py.api.messages import WRITE_VERBS, Request, Response
from minikube_py.api.meta.errors import ApiError, Unreachable
from minikube_py.api.meta.resources import group_of, qualified
from minikube_py.apiserver.auth.credentials import Credentials
from minikube_py.apiserver.auth.user import User
from minikube_py.client.transport import EventStream
from minikube_py.cluster.inprocess import InProcessCluster
from minikube_py.testing.faults import ServerWrapper
from minikube_py.testing.privileges import Privileges

__tracebackhide__ = True

LOCKS = frozenset({"leases.coordination.k8s.io", "clusterkopfpeerings.kopf.dev", "kopfpeerings.kopf.dev"})
# What is written all the time, or only for people to read. Such a write is no sign of work left to do.
ROUTINE = LOCKS | {"events", "events.events.k8s.io"}


class OperatorExited(AssertionError):
    """An operator's program ended by itself. The text has its exit code and its last output."""


def resource_of(request: Request) -> str:
    return request.path or qualified(request.resource, group_of(request.api_version))


@dataclass
class WatchStream:
    """A watch, as a transport sees it."""

    batches: Callable[[], EventStream]


class Operator(ABC):
    """An operator of a test, through all its restarts. Its methods are called on the cluster's event loop."""

    is_program: bool

    def __init__(self, name: str, cluster: InProcessCluster, server: ServerWrapper) -> None:
        self.name = name
        self.cluster = cluster
        self.server = server  # Where its calls go.
        self.privileges = Privileges(cluster.server.storage)
        self.failure: Exception | None = None  # Why it ended by itself.
        self.will_restart: Callable[[Exception], bool] = lambda failure: False
        self.is_up = False
        self._changed = asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []

    def launch(self) -> None:
        self.endpoint = Endpoint(self)
        self._tasks.append(asyncio.create_task(self._supervise(self.endpoint)))

    def kill(self) -> None:
        """Ends it as SIGKILL would: from this moment, none of its calls gets through."""
        if not self.endpoint.is_closed:
            self.endpoint.is_closed, self.is_up = True, False
            self._tasks[-1].cancel()

    async def stop(self) -> None:
        self.will_restart = lambda failure: False
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def until_up(self) -> None:
        """Waits until it has started, or raises why it never will."""
        while not self.is_up:
            if self.failure:
                raise self.failure
            self._changed.clear()
            await self._changed.wait()

    def report(self) -> list[str]:
        return [f"{self.name} has crashed: {self.failure!r}"] if self.failure else []

    @abstractmethod
    def when_dead(self) -> BaseException:
        """What a call raises once its maker has been killed."""

    @abstractmethod
    async def _run(self, endpoint: "Endpoint") -> None:
        """Runs it once, until cancelled or until it fails."""

    def _mark_up(self) -> None:
        self.is_up = True
        self._changed.set()

    async def _supervise(self, endpoint: "Endpoint") -> None:
        try:
            await self._run(endpoint)
        except Exception as failure:
            if not endpoint.is_closed:
                endpoint.is_closed, self.is_up = True, False
                self.failure = None if self.will_restart(failure) else failure
                self._changed.set()


class Endpoint(ServerWrapper):
    """The API server as one run of an operator reaches it. It counts what shows that the operator is at work."""

    def __init__(self, operator: Operator) -> None:
        super().__init__(operator.server)
        self.is_closed = False
        self.has_called = False
        self.in_flight = 0
        self.watches = Counter[str]()
        self.activity = 0  # Goes up with each change that it makes or is sent, and each call that is not a repeat.
        self.to_retry: set[tuple[str, str, str]] = set()  # Calls whose last try met a passing failure.
        self._operator = operator
        self._storage = operator.cluster.server.storage
        self._since_change: set[tuple[str, ...]] = set()

    async def identify(self, credentials: Credentials) -> User:
        user: User = await self._server.identify(credentials)
        self._operator.privileges.note_identity(user, credentials)
        return user

    async def handle(self, user: User, request: Request, media_type: str = "") -> Response:
        self._begin(request)
        revision, response, call = self._storage.revision, None, (request.verb, resource_of(request), request.name)
        self.to_retry.discard(call)
        self.in_flight += 1
        try:
            answer: Response = await self._server.handle(user, request, media_type)
            response = answer
        except ApiError as error:
            self._refuse_if_closed()
            if isinstance(error, Unreachable) or error.code == 429 or error.code >= 500:
                self.to_retry.add(call)
            raise
        finally:
            self.in_flight -= 1
            self._operator.privileges.note(user, request, response)
            if request.verb in WRITE_VERBS and self._storage.revision != revision:
                self._note_change(request)
        self._refuse_if_closed()
        return answer

    def watch(self, user: User, request: Request, **options: Any) -> WatchStream:
        self._begin(request)
        self._operator.privileges.note(user, request)
        watch, resource = self._server.watch(user, request, **options), resource_of(request)

        async def batches() -> EventStream:
            self.watches[resource] += 1
            try:
                async with aclosing(watch.batches()) as stream:
                    async for batch in stream:
                        self._refuse_if_closed()
                        if any(kind != "BOOKMARK" for kind, _ in batch):
                            self._note_change(request)
                        yield batch
            finally:
                self.watches -= Counter([resource])

        return WatchStream(batches)

    def _begin(self, request: Request) -> None:
        self._refuse_if_closed()
        self.has_called = True
        call = (request.verb, resource := resource_of(request), request.namespace, request.name, request.subresource)
        if call not in self._since_change and resource not in ROUTINE:
            self._since_change.add(call)
            self.activity += 1

    def _note_change(self, request: Request) -> None:
        if resource_of(request) not in ROUTINE:
            self._since_change.clear()
            self.activity += 1

    def _refuse_if_closed(self) -> None:
        if self.is_closed:
            raise self._operator.when_dead()

"""A connection to a real server that counts what passes, and that a test can slow down or cut."""

import asyncio
from collections import Counter
from contextlib import aclosing, asynccontextmanager, contextmanager
from random import Random

from minikube_py.api.meta.errors import Unreachable
from minikube_py.apiserver.auth.user import ADMIN
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.runtime import Manager


class Wire:
    def __init__(self, server):
        self.answered = Counter()  # By verb and resource.
        self.refused = 0
        self.loses_reply = lambda request: False
        self.error_for = lambda request: None
        self._held = set()
        self._watches = []
        self._moved = asyncio.Event()
        self.connect(server)

    def connect(self, server):
        self._server = server

    def cut(self):
        self._server = None
        for watch in self._watches:
            watch.end()

    @contextmanager
    def holding(self, resource):
        """Its watch events arrive only after the block."""
        self._held.add(resource)
        try:
            yield
        finally:
            self._held.remove(resource)
            self._moved.set()
            self._moved.clear()

    async def send(self, request):
        self._check()
        if error := self.error_for(request):
            raise error
        response = await LocalTransport(self._server).send(request)
        if self.loses_reply(request):
            raise Unreachable("the reply was lost")
        self.answered[request.verb, request.resource] += 1
        return response

    async def watch(self, request):
        self._check()
        self.answered["watch", request.resource] += 1
        self._watches.append(watch := self._server.watch(ADMIN, request))
        try:
            async with aclosing(watch.batches()) as batches:
                async for batch in batches:
                    while request.resource in self._held:
                        await self._moved.wait()
                    self._check()
                    yield batch
        finally:
            self._watches.remove(watch)

    def stream(self, request):
        self._check()
        return LocalTransport(self._server).stream(request)

    async def close(self):
        self.cut()

    def _check(self):
        if self._server is None:
            self.refused += 1
            raise Unreachable("the connection is cut")


@asynccontextmanager
async def component(cluster, install, *, clock=None):
    """Runs `install(manager)` beside an in-process cluster, as another process would, and gives its wire."""
    wire = Wire(cluster.server)
    manager = Manager(wire, clock=clock or cluster.clock, random=Random(cluster.server.storage.revision))
    install(manager)
    async with manager.running():
        cluster.managers.append(manager)
        try:
            await cluster.settle()
            yield wire
        finally:
            cluster.managers.remove(manager)


async def until(holds):
    """For a condition that nothing announces."""
    async with asyncio.timeout(30):
        while not holds():
            await asyncio.sleep(0)


async def let_others_run():
    """For when something is held up on purpose, so that the cluster cannot settle."""
    for _ in range(300):
        await asyncio.sleep(0)

"""Clients that contend for a few keys, list and watch them, and carry on through whatever happens to the server."""

import asyncio
from contextlib import asynccontextmanager, suppress
from itertools import count
from time import monotonic

from minikube_py.api import ObjectMeta
from minikube_py.api.meta.errors import Expired
from minikube_py.api.types.core_v1 import Namespace
from minikube_py.client import connect
from tests.checkers.history import REFUSED, UNKNOWN, Selector, Watch
from tests.checkers.recorder import FAILURES, PATIENCE, Recorder

DOORS = ("rpc", "https")
COLORS = ("red", "blue")
CONTENDED_KEYS = 5
# The keys in `kept` are written once, so no later write can hide the loss of one.
NAMESPACES = ("contended", "kept")


class Load:
    def __init__(self, kubeconfigs, random, now=monotonic):
        """There is one kubeconfig for each API server."""
        self._kubeconfigs, self._random = kubeconfigs, random
        self._recorder = Recorder(now)
        self._generation = 0
        self._kept = count()
        self._is_over = False
        self.history = self._recorder.history

    def change_keys(self):
        """A write of unknown outcome stays open for ever, and many on one key would make it slow to check."""
        self._generation += 1

    async def progress(self, writes):
        """Waits until that many more writes have been acknowledged."""
        start = len(self.history.operations)
        async with asyncio.timeout(90):
            while sum(each.is_acknowledged_write for each in self.history.operations[start:]) < writes:
                await asyncio.sleep(0.05)

    @asynccontextmanager
    async def running(self):
        async with connect(self._kubeconfigs[0]) as client:
            for name in NAMESPACES:
                await client.create(Namespace(metadata=ObjectMeta(name=name)))
        roles = [*[self._contend] * 3, self._keep, self._list, self._watch, self._watch, self._watch_from_the_edge]
        async with asyncio.TaskGroup() as tasks:
            for role in roles:
                for door in DOORS:
                    tasks.create_task(self._play(role, door))
            yield self
            self._is_over = True
        await self.list_everything()

    async def list_everything(self):
        async with connect(self._kubeconfigs[0]) as client:
            self.history.final = await self._recorder.list(client, Selector())

    async def _play(self, role, door):
        """Repeats a role's step, with a new connection now and then and after each failure."""
        memory = {}
        while not self._is_over:
            async with connect(self._random.choice(self._kubeconfigs), transport=door, agent="load") as client:
                try:
                    # A read goes first, or each write to a dead server would stay in doubt.
                    await asyncio.wait_for(client.get(Namespace, "default"), PATIENCE)
                    for _ in range(self._random.randint(20, 200)):
                        if not self._is_over:
                            await role(client, memory)
                            await asyncio.sleep(self._random.uniform(0, 0.02))
                except (*FAILURES, _WriteFailed):
                    await asyncio.sleep(0.25)

    async def _contend(self, client, last_seen):
        key = f"contended/{self._random.randrange(CONTENDED_KEYS)}-{self._generation}"
        verb = self._random.choice(["get", "update", "update", "patch", "delete", "create"])
        if verb == "get" or key not in last_seen:
            last_seen[key] = await self._recorder.get(client, key)
        elif verb in ("patch", "create") or last_seen[key] is None:
            await self._write(client, "patch" if verb == "patch" else "create", key)
            del last_seen[key]
        else:
            await self._write(client, verb, key, last_seen.pop(key))

    async def _keep(self, client, _):
        await self._write(client, "create", f"kept/{next(self._kept)}")
        await asyncio.sleep(0.02)

    async def _write(self, client, verb, key, over=None):
        operation = await self._recorder.write(client, verb, key, self._random.choice(COLORS), over)
        if operation.outcome in (UNKNOWN, REFUSED):
            raise _WriteFailed

    async def _list(self, client, _):
        limit, pause = self._random.randint(1, 3) * (self._generation + 1), self._random.choice([0, 0.02, 0.2])
        with suppress(Expired):
            self.history.listings.append(await self._recorder.list(client, self._selector(), limit, 0, pause))
        await asyncio.sleep(0.1)

    async def _watch(self, client, memory):
        """At times it stays away for long enough that its place may be compacted."""
        if "watch" not in memory or memory["watch"].expired:
            memory["watch"] = self._begin_watch(await self._recorder.list(client, self._selector()))
        await self._recorder.follow(client, memory["watch"], self._random.choice([1, 20, 1000]))
        await asyncio.sleep(self._random.choice([0, 0, 0, self._random.uniform(0, 2)]))

    async def _watch_from_the_edge(self, client, _):
        """Finds the oldest revision that can still be listed, and watches from there."""
        selector = self._selector()
        oldest = await self._recorder.list(client, selector)
        too_old = max(oldest.revision - 1024, 0)
        while oldest.revision - too_old > 1:
            middle = (too_old + oldest.revision) // 2
            try:
                oldest = await self._recorder.list(client, selector, exactly_at=middle)
            except Expired:
                too_old = middle
        await self._recorder.follow(client, self._begin_watch(oldest), 50)
        await asyncio.sleep(0.5)

    def _begin_watch(self, listing):
        self.history.watches.append(watch := Watch(listing))
        return watch

    def _selector(self):
        return Selector("contended/", self._random.choice(["", *COLORS]))


class _WriteFailed(Exception):
    pass

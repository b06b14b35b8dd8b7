"""What goes wrong: all the time, on the wires and in the store, and in sudden blows."""

import asyncio
from contextlib import aclosing, suppress

from minikube_py.api import ApiError, Request, Unreachable, encode
from minikube_py.store.contract import StoreError
from tests.support.wire import Wire

_WRITES = ("create", "update", "patch", "delete", "deletecollection")
# The most that a seed may have of each, as a share of the requests, watch batches or commits.
_HIGHEST_RATES = {
    "delayed request": 0.15,
    "lost request": 0.05,
    "delayed reply": 0.15,
    "lost reply": 0.1,
    "conflict": 0.1,
    "late watch event": 0.3,
    "broken watch": 0.05,
    "slow commit": 0.8,
    "failed commit": 0.08,
}
_CACHED = (
    *("pods", "pods", "pods", "nodes", "replicasets", "deployments", "statefulsets", "daemonsets", "jobs", "jobs"),
    *("cronjobs", "controllerrevisions", "services", "endpoints", "endpointslices", "persistentvolumeclaims"),
    *("persistentvolumes", "resourcequotas", "namespaces", "configmaps", "watchers", "interceptions", "leases"),
)


class Weather:
    """Each seed has only some of the faults, since together they would hide each other."""

    def __init__(self, random, clock, tally):
        self.random = random
        self.rates = {}
        self.clock = clock
        self._tally = tally

    def turn_bad(self):
        self.rates = {
            name: most * self.random.random() for name, most in _HIGHEST_RATES.items() if self.random.random() < 0.6
        }

    def brings(self, fault):
        if happens := fault in self.rates and self.random.random() < self.rates[fault]:
            self._tally[fault] += 1
        return happens

    async def delay(self, fault):
        if self.brings(fault):
            await self.clock.sleep(self.random.choice((0.01, 0.1, 1, 8)) * self.random.random())


class Fuse:
    """Once it is lit, it kills its process just after one of its next writes, the worst moment there is."""

    def __init__(self, kill):
        self.writes_left = 0
        self._kill = kill

    def burn(self):
        self.writes_left -= 1
        if self.writes_left == 0:
            self._kill()


class FaultyWire(Wire):
    """The connection of one life of one process."""

    def __init__(self, server, weather, fuse):
        super().__init__(server)
        self.is_killed = False
        self._weather = weather
        self._fuse = fuse
        self._late_until = {}  # By resource.

    async def send(self, request):
        await self._weather.delay("delayed request")
        if self.is_killed:
            raise asyncio.CancelledError  # A killed process does not get to run its `finally` blocks.
        if self._weather.brings("lost request"):
            raise Unreachable("the request was lost")
        is_write = request.verb in _WRITES and request.resource != "events"
        if is_write and request.name and self._weather.brings("conflict"):
            await self._meddle(request)
        try:
            outcome = await super().send(request)
        except ApiError as error:
            outcome = error
        if is_write:
            self._fuse.burn()
        await self._weather.delay("delayed reply")
        if self._weather.brings("lost reply"):
            # A connection that loses replies is apt to be late with the news of those writes too.
            self._late_until[request.resource] = self._weather.clock.now() + self._weather.random.choice((0, 0.5, 5))
            raise Unreachable("the reply was lost")
        if isinstance(outcome, ApiError):
            raise outcome
        return outcome

    async def watch(self, request):
        async with aclosing(super().watch(request)) as batches:
            async for batch in batches:
                await self._weather.delay("late watch event")
                if (left := self._late_until.get(request.resource, 0) - self._weather.clock.now()) > 0:
                    await self._weather.clock.sleep(left)
                if self._weather.brings("broken watch"):
                    raise Unreachable("the watch broke")
                yield batch

    def end_watches(self):
        for watch in self._watches:
            watch.end()

    def is_holding(self, resource):
        return resource in self._held

    async def _meddle(self, request):
        """Somebody else writes first, so the conflict is a real one."""
        patch = {"metadata": {"annotations": {"meddled": str(self._weather.random.getrandbits(16))}}}
        where = {name: getattr(request, name) for name in ("api_version", "resource", "namespace", "name")}
        with suppress(ApiError):
            await super().send(Request(verb="patch", patch_type="merge", body=encode(patch), agent="meddler", **where))


class FaultyStore:
    """One life of the API server's hold on the store. It shows `observe` each change before the server sees it."""

    def __init__(self, store, weather, fuse, observe):
        self.is_killed = False
        self.is_serving = False
        self._store = store
        self._weather = weather
        self._fuse = fuse
        self._observe = observe

    @property
    def is_up(self):
        return self.is_serving and not self.is_killed

    def __getattr__(self, name):
        return getattr(self._store, name)

    async def open(self, feed):
        def both(changes):
            for change in changes:
                self._observe(*change)
            feed(changes)

        return await self._store.open(both)

    async def commit(self, write, guards):
        # Other requests overtake this one, though the clock stands still.
        for _ in range(self._weather.random.randint(1, 6) if self._weather.brings("slow commit") else 0):
            await asyncio.sleep(0)
        if self.is_killed or (self.is_serving and self._weather.brings("failed commit")):
            raise StoreError("the commit failed")
        revision = await self._store.commit(write, guards)
        if self.is_serving:
            self._fuse.burn()
        return revision


async def crash(world, random):
    process, writes = random.choice(world.processes), random.choice((0, 1, 2, 3, 5, 8, 13))
    process.downtime = random.choice((0.05, 0.05, 1, 10, 70))
    if writes:
        process.fuse.writes_left = writes
    else:
        process.kill()


async def stale_cache(world, random):
    process, resource = random.choice((world.controllers, world.controllers, world.agent)), random.choice(_CACHED)
    seconds, wire = random.choice((1, 5, 20, 60)), process.wire
    if not wire.is_holding(resource):
        world.note(f"fault: the {process.name} hears nothing of {resource} for {seconds}s")
        with wire.holding(resource):
            await world.clock.sleep(seconds)


async def expired_watches(world, random):
    """Those that are behind lose their place."""
    storage = world.api.server.storage
    revision = max(storage.revision - random.choice((0, 0, 5, 20)), storage.compacted)
    world.note(f"fault: the log is compacted to {revision}")
    with suppress(StoreError):
        await storage.compact(revision)


async def dropped_watches(world, random):
    process = random.choice((world.controllers, world.agent))
    world.note(f"fault: the watches of the {process.name} end")
    process.wire.end_watches()


BLOWS = {crash: 4, stale_cache: 8, expired_watches: 2, dropped_watches: 1}

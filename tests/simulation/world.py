"""Three processes that can each be killed, over one store that outlives them."""

import asyncio
from random import Random

from minikube_py import controllers, nodeagent
from minikube_py.api import Key, Unreachable
from minikube_py.apiserver.server import ApiServer
from minikube_py.client import Client
from minikube_py.runtime import Manager
from minikube_py.store.memory import MemoryStore
from tests.simulation.faults import FaultyStore, FaultyWire, Fuse, Weather
from tests.simulation.invariants import Invariants
from tests.simulation.record import Record, Violation, require
from tests.support.wire import Wire

NODES = 3


class World:
    def __init__(self, seed, clock):
        self.seed = seed
        self.clock = clock
        self.record = Record()
        self.invariants = Invariants(self.record)
        self.weather = Weather(self.random("weather"), clock, self.record.tally)
        self.failure = None
        self.failed = asyncio.Event()
        self.api = _ApiProcess(self)
        self.controllers = _ManagerProcess(self, "controller-manager", controllers.install)
        self.agent = _ManagerProcess(self, "node agent", lambda manager: nodeagent.install(manager, NODES))
        self.processes = [self.api, self.controllers, self.agent]
        self.user = Client(Wire(self.api), agent="user")

    def random(self, purpose):
        return Random(f"{self.seed} {purpose}")

    def note(self, text):
        self.record.story.append((self.clock.now(), text))

    def fail(self, why):
        """Only the first failure counts: the rest may follow from it."""
        if self.failure is None:
            self.failure = why
            self.note(f"FAILED: {why}")
            self.failed.set()

    def observe(self, revision, write):
        try:
            if self.failure is None and (change := self.record.absorb(revision, write)):
                self.invariants.check(change)
        except Violation as violation:
            self.fail(str(violation))

    def calm_down(self):
        self.weather.rates = {}
        for process in self.processes:
            process.fuse.writes_left = 0


class _Process:
    def __init__(self, world, name):
        self.name = name
        self.downtime = 0.05
        self.fuse = Fuse(self.kill)
        self._world = world
        self._random = world.random(name)
        self._killed = asyncio.Event()

    async def keep_running(self):
        while True:
            self._killed.clear()
            await self._live()
            await self._world.clock.sleep(self.downtime)
            self._world.note(f"the {self.name} starts again")

    def kill(self):
        if not self._killed.is_set():
            self._world.note(f"fault: the {self.name} is killed")
            self._world.record.tally[f"killed {self.name}"] += 1
            self._killed.set()
            self._cut_off()


class _ManagerProcess(_Process):
    def __init__(self, world, name, install):
        super().__init__(world, name)
        self.wire = self.manager = None
        self._install = install

    async def _live(self):
        self.wire = FaultyWire(self._world.api, self._world.weather, self.fuse)
        self.manager = Manager(self.wire, clock=self._world.clock, random=self._random)
        self._install(self.manager)
        async with asyncio.TaskGroup() as tasks:
            running = tasks.create_task(self.manager.run())
            try:
                await self._killed.wait()
            finally:
                self._cut_off()
                running.cancel()

    def _cut_off(self):
        self.wire.is_killed = True
        self.wire.cut()


class _ApiProcess(_Process):
    """It is also the door by which wires reach whichever server is up."""

    def __init__(self, world):
        super().__init__(world, "API server")
        self.server = None
        self._disk = MemoryStore()
        self._store = None
        self._watches = []

    @property
    def is_up(self):
        return self._store.is_up

    async def handle(self, user, request):
        store = self._store
        _check_up(store)
        # A request goes on though its caller dies.
        handling = asyncio.create_task(self.server.handle(user, request))
        handling.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            return await asyncio.shield(handling)
        finally:
            _check_up(store)

    def watch(self, user, request):
        _check_up(self._store)
        self._watches.append(watch := self.server.watch(user, request))
        return watch

    async def _live(self):
        world = self._world
        self._store = FaultyStore(self._disk, world.weather, self.fuse, world.observe)
        self.server = ApiServer(self._store, clock=world.clock, random=self._random)
        async with self.server.running():
            self._check_nothing_is_lost()
            self._store.is_serving = True
            await self._killed.wait()

    def _check_nothing_is_lost(self):
        for key, revision in self._world.record.revisions.items():
            resource, *name = key.split("/", 2)
            entry = self.server.storage.watch_cache(resource).get(Key(*name))
            require(entry and entry.revision == revision, f"revision {revision} of {key} is lost in a restart")

    def _cut_off(self):
        self._store.is_killed = True
        while self._watches:
            self._watches.pop().end()


def _check_up(store):
    if not store.is_up:
        raise Unreachable("the server is down")

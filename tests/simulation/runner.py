"""One seed's run: a calm start, a storm of actions and faults, and then the wait for convergence and quiet."""

import asyncio
import logging
import traceback
from collections import Counter
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from minikube_py.api import ApiError
from minikube_py.runtime import JumpingClock
from tests.simulation import trace
from tests.simulation.actions import Users
from tests.simulation.convergence import shortcomings
from tests.simulation.faults import BLOWS
from tests.simulation.loop import SimulatedLoop, Spinning
from tests.simulation.record import Violation, require
from tests.simulation.world import World

START = 1_800_000_000.0
STEPS = 35
# Lease renewals make quiet time dear, so only one seed in twenty outwaits even the slowest timers.
QUIET_SECONDS, LONG_QUIET_SECONDS = 70, 700
PATIENCE_SECONDS = 1800  # A Job's back-off alone may be ten minutes.


class Outcome(NamedTuple):
    seed: int
    failure: str | None
    digest: str  # Of the whole log.
    tally: Counter
    trace: list[str]

    @property
    def report(self):
        return f"seed {self.seed}: {self.failure}\n  replay: python -m tests.simulation --trace {self.seed}"


def simulate(seed, *, traced=False):
    clock = JumpingClock(frozen_at=START)
    world = World(seed, clock)
    with _hearing_complaints(world), asyncio.Runner(loop_factory=partial(SimulatedLoop, clock)) as runner:
        runner.get_loop().set_exception_handler(partial(_note_mishap, world))
        try:
            runner.run(_run(world))
        except Spinning as error:
            world.fail(str(error))
        record = world.record
        lines = list(trace.lines(record.story, START)) if traced else []
        return Outcome(seed, world.failure, record.digest, record.tally.copy(), lines)


async def _run(world):
    def start(work):
        task = asyncio.create_task(work)
        task.add_done_callback(partial(_note_crash, world))
        return task

    living = start(_live(world, start))
    await asyncio.wait([living, asyncio.create_task(world.failed.wait())], return_when=asyncio.FIRST_COMPLETED)


async def _live(world, start):
    users, clock = Users(world), world.clock
    start(world.api.keep_running())
    await clock.sleep(0.1)
    await users.move_in()
    start(world.controllers.keep_running())
    start(world.agent.keep_running())
    await clock.sleep(1)
    for kind in users.kinds:
        await _attempt(world, users.create(kind))
    await clock.sleep(5)

    under_way = await _storm(world, users, start)
    world.note("the faults stop")
    world.calm_down()
    for task in under_way:
        task.cancel()
    while not world.api.is_up:
        await clock.sleep(1)
    await users.leave()
    await _converge(world)


async def _storm(world, users, start):
    random, under_way = world.random("storm"), []
    world.weather.turn_bad()
    blows = {partial(blow, world, random): weight for blow, weight in BLOWS.items() if random.random() < 0.7}
    choices = users.actions | blows
    for act in random.choices(list(choices), list(choices.values()), k=STEPS):
        world.record.tally[getattr(act, "func", act).__name__] += 1
        under_way.append(start(_attempt(world, act())))
        if pause := random.choices((0, 0.02, 1, 10, 60, 400), (20, 20, 30, 25, 3, 0.3))[0]:
            await world.clock.sleep(pause * random.random())
    await world.clock.sleep(1)
    return under_way


async def _attempt(world, action):
    try:
        await action
    except ApiError as error:
        world.note(f"user: {action.__name__} is refused: {error}")


async def _converge(world):
    clock, record = world.clock, world.record
    quiet = QUIET_SECONDS if world.seed % 20 else LONG_QUIET_SECONDS
    give_up = clock.now() + PATIENCE_SECONDS
    while True:
        await clock.sleep(max(record.last_work + quiet - clock.now(), 0) or quiet)
        await clock.sleep(0.001)  # For the work of this moment to end.
        is_quiet = record.last_work + quiet <= clock.now()
        if is_quiet or clock.now() > give_up:
            complaints = [*shortcomings(world), *_troubles(world)] + ["it never goes quiet"] * (not is_quiet)
            if not complaints:
                return
            require(clock.now() <= give_up, "; ".join(complaints))


def _troubles(world):
    for process in (world.controllers, world.agent):
        for controller in process.manager.controllers:
            yield from (f"{controller.name} fails on {key}: {error}" for key, error in controller.errors.items())
            yield from (f"{controller.name} is stuck on {key}" for key in sorted(map(str, controller.queue.busy_keys)))


def _note_crash(world, task):
    if not task.cancelled() and (error := task.exception()):
        world.fail(str(error) if isinstance(error, Violation) else "".join(traceback.format_exception(error)))


def _note_mishap(world, loop, context):
    """Those of abandoned tasks are told only when memory is collected, which no seed replays."""
    if "handle" in context:
        world.fail("".join(traceback.format_exception(context["exception"])))


@contextmanager
def _hearing_complaints(world):
    """Whatever is logged with a traceback is a bug, however well it is survived."""

    class Listener(logging.Handler):
        def emit(self, record):
            if record.exc_info or record.levelno >= logging.ERROR:
                world.fail(self.format(record))
            else:
                world.note(f"log: {record.getMessage()}")

    root = logging.getLogger()
    handlers, root.handlers = root.handlers, [Listener(logging.WARNING)]
    try:
        yield
    finally:
        root.handlers = handlers

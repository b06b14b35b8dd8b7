"""One run of an explored test, on the cluster's event loop: the outage that its fault causes, and the recovery.

A test's waits were written for an operator that nobody hurts. So each wait of a run without a fault leaves a
checkpoint, and after a fault the same wait goes on until the cluster has caught up with it, or the time for recovery
is spent. A back-off is thus waited out, while a timer that has nothing to do with the fault is not fired early.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from time import monotonic
from typing import NamedTuple

from minikube_py.runtime import Clock, JumpingClock, Manager
from minikube_py.runtime.clock import Timer
from minikube_py.runtime.writes import current_writes
from minikube_py.testing.explore.saboteur import Saboteur
from minikube_py.testing.explore.state import Comparer, Difference, State, latest_change
from minikube_py.testing.explore.trial import Call, Trial
from minikube_py.testing.host import ClusterThread
from minikube_py.testing.operators.inprocess import InProcessOperator
from minikube_py.testing.operators.operator import Operator

RECOVERY_SECONDS = 610.0  # Of the cluster's time: two of the runtime's longest back-offs, or a resync.
PROGRAM_RECOVERY_SECONDS = 10.0  # Of real time.
PROGRAM_BACKOFF_SECONDS = 75.0  # While a program may be backing off or waiting for a lock. kopf takes 60.

_UNWATCHED_OUTAGE_SECONDS = 0.25  # An outage lasts until the test waits, or this long if it waits by other means.
_UNNOTICED_HOLD_SECONDS = 1.0  # In case the test goes on to wait by other means.
_HOLD_SECONDS = 0.1  # Of the cluster's time, so that quick retries see the stale cache.
_HOLD_SECONDS_IN_ADVANCE = 10.0
_PROGRAM_HOLD_SECONDS = 1.2
_LONGEST_STALL_SEARCH_SECONDS = 3.0
_STALLED_SECONDS = 0.002
_STALLED_TURNS = 8
_STEP_SECONDS = 0.01
_POLL_SECONDS = 0.1
_PROGRAM_LINGER_SECONDS = 2.0
_MOST_RESTARTS = 5

Wait = tuple[str, int]  # The nth call of `settle`, `advance` or `wait_for`, or the end of the test.
END: Wait = ("end", 0)


class Checkpoint(NamedTuple):
    state: State
    watches: frozenset[tuple[str, str]]  # Each operator's name with each resource that it watches.
    seconds: float  # How long the wait took.


@dataclass
class Outcome:
    """What a run leaves when its cluster has gone."""

    trial: Trial | None = None
    calls: list[Call] = field(default_factory=list)
    checkpoints: dict[Wait, list[Checkpoint]] = field(default_factory=dict)  # Of a run without a fault.
    has_operator: bool = False
    has_program: bool = False
    has_struck: bool = False
    was_held_across_waits: bool = False
    is_restless: bool = False  # It did not settle, without a fault.
    differences: list[Difference] = field(default_factory=list)
    error: str = ""  # The test's own failure.
    output: list[str] = field(default_factory=list)  # That of its programs, if it failed.

    @property
    def has_failed(self) -> bool:
        return bool(self.error or self.differences)


@dataclass
class Script:
    """What a run is to do. `recovery` is in seconds, and None for the defaults."""

    comparer: Comparer
    trial: Trial | None = None
    clean: Sequence[Outcome] = ()
    recovery: float | None = None
    seed: int = 0
    holds_across_waits: bool = True
    real_seconds: float = 0  # More time after that, for an operator in the process that sleeps on no clock of ours.

    def checkpoints(self, wait: Wait) -> list[Checkpoint]:
        return [each for outcome in self.clean for each in outcome.checkpoints.get(wait, ())]


class Run:
    def __init__(self, host: ClusterThread, script: Script, outcome: Outcome) -> None:
        self.script, self.outcome = script, outcome
        self._test_waits = asyncio.Event()
        self._host, self._cluster, self._storage = host, host.cluster, host.cluster.server.storage
        self._start = self._storage.revision
        self._saboteurs: list[Saboteur] = []
        self._clocks: list[_ReportingClock] = []
        self._victim: Saboteur | None = None
        self._interruptions: list[asyncio.Task[None]] = []
        self._restarts = Counter[str]()
        self._spent = 0.0  # Of the time for recovery.
        self._ahead = 0.0  # How far recovery has put the clock ahead of the test's plan.
        self._advance_ends = 0.0
        self._is_recovering = False
        self._not_awaited: set[tuple[str, ...]] = set()  # Differences that time has not healed, or will not.
        self._wait: Wait | None = None  # The one that the test is in.
        self._unnoticed_hold: asyncio.Task[None] | None = None  # While there is one, the task that ends it.
        # It runs nothing, and only keeps the cluster from counting as idle during an interruption.
        self._pending = Manager(self._cluster.client.transport)
        self._cluster.managers.append(self._pending)

    def adopt(self, operator: Operator) -> None:
        self.outcome.has_operator = True
        self.outcome.has_program |= operator.is_program
        operator.server = saboteur = Saboteur(operator, self.outcome.calls, self.script.trial, self._on_fault)
        operator.will_restart = lambda failure: self._on_exit(operator, failure)
        if isinstance(operator, InProcessOperator):
            operator.clock = _ReportingClock(self._cluster.clock, lambda end: self._on_sleep(operator, end))
            self._clocks.append(operator.clock)
        self._saboteurs.append(saboteur)

    async def close(self) -> None:
        """Ends the fault, so that the fixtures are torn down in peace."""
        self.outcome.calls = list(self.outcome.calls)  # The saboteurs go on logging to the original.
        self.outcome.output = [line for each in self._host.programs for line in each.report()]
        for saboteur in self._saboteurs:
            saboteur.trial = None
            saboteur.released.set()
        self._is_recovering = False
        self._test_waits.set()

    # Waits.

    def begin_wait(self, wait: Wait) -> None:
        self._wait, self._spent = wait, 0.0
        if wait[0] != "advance":  # That must first note how far it goes.
            self._let_outage_end()

    def _let_outage_end(self) -> None:
        self._test_waits.set()
        self._resume_hold(may_go_on=True)

    def end_wait(self) -> None:
        self._wait = None
        self._test_waits.clear()

    @property
    def is_interrupted(self) -> bool:
        return not all(each.done() for each in self._interruptions)

    async def settle(self, patience: float) -> None:
        seen = None
        while seen != (seen := len(self._interruptions)):
            if self.is_interrupted:
                async with asyncio.timeout(patience):
                    await asyncio.wait(self._interruptions)
            await self._host.settle(patience)
        if self._victim and (failure := self._victim.operator.failure):
            raise failure

    async def advance(self, seconds: float, patience: float) -> None:
        repaid = min(seconds, self._ahead)
        self._ahead -= repaid
        self._advance_ends = self._cluster.clock.now() + seconds - repaid
        self._let_outage_end()
        if self._host.programs:
            await self.settle(patience)
        await self._cluster.advance(seconds - repaid, patience)
        await self.settle(patience)

    async def checkpoint(self, wait: Wait, seconds: float, patience: float) -> None:
        """Ends a wait: without a fault by noting the state, and after one by catching up with what was noted."""
        if not self.script.trial:
            self.outcome.checkpoints.setdefault(wait, []).append(Checkpoint(self._state(), self._watches(), seconds))
        elif self._victim and (expected := self.script.checkpoints(wait)):
            differences = await self._catch_up(expected, is_end=wait == END, patience=patience)
            # The first lasting difference is the nearest to the cause, but only one at the end fails the trial.
            if wait == END or not (differences and self.outcome.differences):
                self.outcome.differences = differences

    async def _catch_up(self, expected: Sequence[Checkpoint], *, is_end: bool, patience: float) -> list[Difference]:
        seen, differences = None, list[Difference]()
        while True:
            if seen != (seen := latest_change(self._storage)):
                differences = await self.compare(expected)
            if differences and not is_end:  # Midway, two runs without a fault may differ too.
                unsteady = self.script.comparer.differences(expected[0].state, expected[-1].state)
                self._not_awaited |= {each.place for each in unsteady}
            unwatched = min((each.watches - self._watches() for each in expected), key=len)
            awaited = {*(each.place for each in differences), *unwatched} - self._not_awaited
            if not awaited:
                self._is_recovering = False
                return differences
            if not await self.give_time(patience):
                self._not_awaited |= awaited
                return differences

    async def linger(self, patience: float) -> None:
        """Lets a run without a fault finish what it had put off, since a restarted operator may do that at once."""
        if self._host.programs:
            await asyncio.sleep(_PROGRAM_LINGER_SECONDS)
        if any(each.last_deadline > each.now() for each in self._clocks):
            await self._cluster.advance(self.script.recovery or RECOVERY_SECONDS, patience)
        await self.settle(patience)
        await self.checkpoint(END, 0, patience)

    async def give_time(self, patience: float) -> bool:
        """Gives the hurt operator a little more time to recover. False if it has had all."""
        if not self._victim:
            return False
        if self._unnoticed_hold:
            self._resume_hold(may_go_on=False)
            await self.settle(patience)
            return True
        left = self._time_for_recovery(self._victim) - self._spent
        if left + self.script.real_seconds <= 0:
            self._ahead = 0.0
            return False
        if self._victim.operator.is_program or left <= 0:
            began = monotonic()
            await asyncio.sleep(_POLL_SECONDS)
            await self.settle(patience)
            self._spent += min(monotonic() - began, 1.0)  # What a busy machine adds is not the operator's.
        else:
            clock = self._cluster.clock
            step = max(0.001, min((clock.next_deadline() or 0) - clock.now(), left))
            self._spent += step
            self._ahead += step
            await self._cluster.advance(step, patience)
        return True

    async def compare(self, expected: Sequence[Checkpoint]) -> list[Difference]:
        """How the cluster differs from the first of those, or nothing if it equals any."""
        state = self._state()
        found = (self.script.comparer.differences(each.state, state) for each in expected)
        return first if (first := next(found, [])) and all(found) else []

    def _time_for_recovery(self, victim: Saboteur) -> float:
        if self.script.recovery is not None:
            return self.script.recovery
        if not victim.operator.is_program:
            return RECOVERY_SECONDS
        fault = victim.trial and victim.trial.fault
        may_back_off = fault in ("refuse", "lose") and not victim.has_retried
        may_wait_for_lock = victim.uses_lock and self._restarts[victim.operator.name]
        return PROGRAM_BACKOFF_SECONDS if may_back_off or may_wait_for_lock else PROGRAM_RECOVERY_SECONDS

    def _state(self) -> State:
        return State.of(self._storage, self._start)

    def _watches(self) -> frozenset[tuple[str, str]]:
        return frozenset((each.name, resource) for each in self._host.operators for resource in each.endpoint.watches)

    # Interruptions: what a fault sets off in the background.

    def _on_fault(self, victim: Saboteur) -> None:
        assert victim.trial
        self._victim, self._is_recovering, self.outcome.has_struck = victim, True, True
        if victim.trial.fault == "kill":
            victim.operator.kill()
            self._interrupt(victim.operator, self._restart(victim.operator))
        elif victim.trial.point.verb == "watch":
            self._interrupt(victim.operator, self._hold(victim, may_go_on=self.script.holds_across_waits))

    def _on_exit(self, operator: Operator, failure: Exception) -> bool:
        """An operator that a fault makes exit is restarted, as its pod would be."""
        if not self._victim or not self._victim.trial or self._restarts[operator.name] >= _MOST_RESTARTS:
            return False
        self.outcome.calls.append(Call(operator.name, f"ends by itself: {str(failure).partition(', but')[0]}"))
        self._interrupt(operator, self._restart(operator))
        return True

    def _on_sleep(self, operator: Operator, end: float) -> None:
        """A reconciler that sleeps keeps the cluster from settling, so a back-off within one is jumped over."""
        if self._is_recovering and self._spent < (self.script.recovery or RECOVERY_SECONDS):
            self._interrupt(operator, self._skip_sleep(end))

    def _interrupt(self, operator: Operator, work: Coroutine[None, None, None]) -> None:
        busy = ExitStack()
        if not operator.is_program:  # Waiting for a busy cluster takes a processor, and a program is slow.
            busy.enter_context(self._pending.working())
        task = self._host.spawn(work)
        task.add_done_callback(lambda _: busy.close())
        self._interruptions.append(task)

    async def _restart(self, operator: Operator) -> None:
        self._restarts[operator.name] += 1
        await self._until_test_waits()
        await self._until_stalled()
        self.outcome.calls.append(Call(operator.name, "is restarted"))
        operator.launch()
        with suppress(Exception):  # The next wait raises it.
            await operator.until_up()

    async def _hold(self, victim: Saboteur, *, may_go_on: bool) -> None:
        await self._until_test_waits()
        if programs := [each for each in self._host.programs if each is victim.operator]:
            with suppress(Exception):
                await asyncio.wait_for(programs[0].until_quiet(_PROGRAM_HOLD_SECONDS), _LONGEST_STALL_SEARCH_SECONDS)
        else:
            now = self._cluster.clock.now()
            in_advance = min((self._advance_ends - now) / 2, _HOLD_SECONDS_IN_ADVANCE)
            await self._run_clock_to(now + max(_HOLD_SECONDS, in_advance))
        if may_go_on and await self._is_unnoticed():
            self.outcome.was_held_across_waits = True
            self._unnoticed_hold = self._host.spawn(self._end_hold_later())
        else:
            self.outcome.calls.append(Call(victim.operator.name, "has its watch released"))
            victim.released.set()

    async def _is_unnoticed(self) -> bool:
        """Whether this wait can end as it does without a fault. Then the hold goes on, into the test's next step."""
        if not self._wait or self._wait[0] in ("advance", "end"):
            return False
        expected = self.script.checkpoints(self._wait)
        is_idle = all(each.is_idle for each in self._cluster.managers if each is not self._pending)
        return is_idle and bool(expected) and not await self.compare(expected)

    async def _end_hold_later(self) -> None:
        await _pause(_UNNOTICED_HOLD_SECONDS)
        self._resume_hold(may_go_on=False)

    def _resume_hold(self, *, may_go_on: bool) -> None:
        if self._unnoticed_hold and self._victim and self._victim.trial:
            self._unnoticed_hold.cancel()
            self._unnoticed_hold, self._is_recovering = None, True
            self._interrupt(self._victim.operator, self._hold(self._victim, may_go_on=may_go_on))

    async def _skip_sleep(self, end: float) -> None:
        await self._until_test_waits()
        self._spent += max(0, end - self._cluster.clock.now())
        await self._run_clock_to(end)

    async def _run_clock_to(self, end: float) -> None:
        """Fires the timers up to then, although the operator may be busy all the while."""
        clock = self._cluster.clock
        await self._until_stalled()
        while (deadline := clock.next_deadline()) is not None and deadline <= end + 0.001:
            self._ahead += max(0, deadline - max(clock.now(), self._advance_ends))
            clock.jump_to(deadline)
            await self._until_stalled()

    async def _until_test_waits(self) -> None:
        await _pause(_UNWATCHED_OUTAGE_SECONDS, until=self._test_waits)

    async def _until_stalled(self) -> None:
        """Waits until nothing moves. A reconciler may be busy yet, waiting for its cache or for the clock."""
        built_in, *operators = (each for each in self._cluster.managers if each is not self._pending)
        give_up, seen, turns, since = monotonic() + _LONGEST_STALL_SEARCH_SECONDS, None, 0, 0.0
        while monotonic() < give_up:
            await asyncio.sleep(0)
            if seen != (seen := (self._storage.revision, len(self.outcome.calls))) or not built_in.is_idle:
                turns, since = 0, monotonic()
            turns += 1
            is_idle = all(each.is_idle for each in operators)
            if turns > _STALLED_TURNS and (is_idle or monotonic() > since + _STALLED_SECONDS):
                return


async def _pause(seconds: float, until: asyncio.Event | None = None) -> None:
    """Waits in many short steps, so that it stretches when a busy machine slows the test down."""
    for _ in range(round(seconds / _STEP_SECONDS)):
        with suppress(TimeoutError):
            async with asyncio.timeout(_STEP_SECONDS):
                await (until or asyncio.Event()).wait()
                return


class _ReportingClock(Clock):
    """The cluster's clock, which also notes an operator's timers, and reports when a reconciler goes to sleep."""

    def __init__(self, clock: JumpingClock, on_sleep: Callable[[float], None]) -> None:
        self.last_deadline = 0.0
        self._clock, self._on_sleep = clock, on_sleep

    def now(self) -> float:
        return self._clock.now()

    def call_later(self, delay: float, callback: Callable[[], object]) -> Timer:
        self.last_deadline = max(self.last_deadline, self.now() + delay)
        return self._clock.call_later(delay, callback)

    async def sleep(self, seconds: float) -> None:
        if current_writes.get() is not None:
            self._on_sleep(self.now() + seconds)
        await super().sleep(seconds)

"""Limits on an evaluation: Kubernetes' on its cost, and our own on its time and memory."""

from collections.abc import Callable
from threading import local
from time import thread_time
from typing import TypeVar

from minikube_py.api.cel.errors import Interrupted, OverBudget

R = TypeVar("R")

EXPRESSION_COST = 1_000_000
REQUEST_COST = 10_000_000
MATCH_CONDITIONS_COST = 2_500_000
OUT_OF_BUDGET = "validation failed due to running out of cost budget, no further validation rules will be run"

STEPS = 15_000_000
EXPRESSION_STEPS = 2_500_000
CHARACTERS_A_STEP = 10
CPU_SECONDS = 5.0

_STEPS_BETWEEN_CLOCK_READS = 2_000
_BRIEF_STEPS = 20_000
_CANCELLED = "operation cancelled: actual cost limit exceeded"


class _Brief(local):
    steps_left: int | None = None


_brief = _Brief()


def briefly(work: Callable[[], R]) -> R:
    """Runs `work`, and raises `Interrupted` once its CEL has taken more than about 10 ms' worth of steps."""
    outer, _brief.steps_left = _brief.steps_left, _BRIEF_STEPS
    try:
        return work()
    finally:
        _brief.steps_left = outer


def count_as_work(steps: int) -> None:
    """Counts towards the limit of `briefly`, if that is in force."""
    if (left := _brief.steps_left) is not None:
        if steps > left:
            raise Interrupted
        _brief.steps_left = left - steps


class Budget:
    """The cost and the steps that remain. Pass one budget to several evaluations to bound them together.

    Cost is charged at Kubernetes' prices, and gives its verdicts. It leaves some work free, so steps are counted too:
    a step is one node of the expression, one item of a list or ten characters. What a function builds is paid for
    first, so steps bound memory too. Some steps are slower than others, so the processor time is also watched,
    from the first reading of the clock: use a budget in one go, on one thread.
    """

    def __init__(self, steps: int = STEPS, seconds: float = CPU_SECONDS, *, cost: int = REQUEST_COST) -> None:
        self._cost = cost
        self.charged = 0  # To the running expression. Add a small price to it: the next `charge` or `end` checks it.
        self._enclosing: list[int] = []  # What those that wait for it have been charged, as for a policy's variable.
        self._steps = steps
        self._floor = 0  # The running evaluation may not take the steps below this.
        self._seconds = seconds
        self._next_clock_read = max(steps - _STEPS_BETWEEN_CLOCK_READS, 0)
        self._clock: float | None = None

    def begin(self, steps: int = 0, cost: int = 0) -> None:
        """Starts an evaluation, which has limits of its own, with what it takes in any case. `end` must follow."""
        if self._cost < 0:
            raise OverBudget(OUT_OF_BUDGET)
        if not self._enclosing:
            self._floor = self._steps - EXPRESSION_STEPS if self._steps > EXPRESSION_STEPS else 0
        if self._steps < self._floor or self._seconds < 0:
            raise OverBudget(_CANCELLED)
        self.spend(steps)
        self._enclosing.append(self.charged)
        self.charged = cost

    def end(self) -> None:
        charged, self.charged = self.charged, self._enclosing.pop()
        self._cost -= charged
        if self._cost < 0:
            raise OverBudget(OUT_OF_BUDGET)
        if charged > EXPRESSION_COST:
            raise OverBudget(_CANCELLED)

    @property
    def left(self) -> tuple[int, int]:
        """The cost and the steps that remain, between evaluations."""
        return self._cost, self._steps

    def deduct(self, cost: int, steps: int) -> bool:
        """Pays for evaluations that need not be run again. Returns False, and pays nothing, if it cannot."""
        if cost > self._cost or steps > self._steps:
            return False
        self._cost -= cost
        self._steps -= steps
        self._next_clock_read = max(self._next_clock_read - steps, 0)
        return True

    def charge(self, cost: int) -> None:
        self.charged += cost
        if self.charged > EXPRESSION_COST:
            raise OverBudget(_CANCELLED)

    def risk(self, steps: int) -> None:
        """Comes before work that is usually quick, but may take this many steps. The clock then has the last word."""
        if steps > self._steps - self._floor:
            self.spend(steps)
        elif steps > _STEPS_BETWEEN_CLOCK_READS:
            count_as_work(steps)
            self._check()
        else:
            self.spend(steps)

    def spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < self._next_clock_read:
            count_as_work(self._next_clock_read - self._steps + _STEPS_BETWEEN_CLOCK_READS)
            self._next_clock_read = max(self._steps - _STEPS_BETWEEN_CLOCK_READS, 0)
            self._check()

    def spend_on_text(self, characters: int) -> None:
        self.spend(characters // CHARACTERS_A_STEP)

    def _check(self) -> None:
        before, self._clock = self._clock, thread_time()
        self._seconds -= 0 if before is None else self._clock - before
        if self._steps < self._floor or self._seconds < 0:
            raise OverBudget(_CANCELLED)

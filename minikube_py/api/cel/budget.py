"""Limits on the time and memory of an evaluation, like Kubernetes' CEL cost budget."""

from collections.abc import Callable
from contextvars import ContextVar
from time import thread_time
from typing import TypeVar

from minikube_py.api.cel.errors import Interrupted, OverBudget

R = TypeVar("R")

STEPS = 1_000_000
CHARACTERS_A_STEP = 10
CPU_SECONDS = 0.5

_STEPS_BETWEEN_CLOCK_READS = 2_000
_BRIEF_STEPS = 20_000

_brief_steps_left = ContextVar[int | None]("brief_steps_left", default=None)


def briefly(work: Callable[[], R]) -> R:
    """Runs `work`, and raises `Interrupted` once its CEL has taken more than about 10 ms' worth of steps."""
    token = _brief_steps_left.set(_BRIEF_STEPS)
    try:
        return work()
    finally:
        _brief_steps_left.reset(token)


def count_as_work(steps: int) -> None:
    """Counts towards the limit of `briefly`, if that is in force."""
    if (left := _brief_steps_left.get()) is not None:
        if steps > left:
            raise Interrupted
        _brief_steps_left.set(left - steps)


class Budget:
    """The evaluation steps that remain. Pass one budget to several evaluations to bound them together.

    A step is one node of the expression, one item of a list or ten characters. What a function builds is paid for
    first, so steps bound memory too. Some steps are slower than others, so the processor time is also watched.
    """

    def __init__(self, steps: int = STEPS, seconds: float = CPU_SECONDS) -> None:
        self._steps = steps
        self._seconds = seconds
        self._next_clock_read = max(steps - _STEPS_BETWEEN_CLOCK_READS, 0)
        self._clock = 0.0
        self._evaluations = 0

    def __enter__(self) -> None:
        """Starts counting time. Time between evaluations is not counted, since the caller may do other work then."""
        self._stop_if_spent()
        if not self._evaluations:
            self._clock = thread_time()
        self._evaluations += 1

    def __exit__(self, *_: object) -> None:
        self._evaluations -= 1
        self._read_clock()

    def spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < self._next_clock_read:
            count_as_work(self._next_clock_read - self._steps + _STEPS_BETWEEN_CLOCK_READS)
            self._next_clock_read = max(self._steps - _STEPS_BETWEEN_CLOCK_READS, 0)
            self._read_clock()
            self._stop_if_spent()

    def spend_on_text(self, characters: int) -> None:
        self.spend(characters // CHARACTERS_A_STEP)

    def _stop_if_spent(self) -> None:
        if self._steps < 0 or self._seconds < 0:
            raise OverBudget("operation cancelled: actual cost limit exceeded")

    def _read_clock(self) -> None:
        before, self._clock = self._clock, thread_time()
        self._seconds -= self._clock - before

"""The `Cluster` that an explored test gets. Each of its waits ends an outage, and allows for the recovery."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from time import monotonic
from typing import Any, Self, TypeVar

from minikube_py.actions.targets import Target
from minikube_py.api.meta.errors import NotFound
from minikube_py.testing.cluster import Cluster, ClusterTimeout, Duration, Objects
from minikube_py.testing.explore.run import END, Outcome, Run, Script, Wait
from minikube_py.testing.operators.operator import Operator

T = TypeVar("T")

__tracebackhide__ = True


class ExploredCluster(Cluster):
    def __init__(self, script: Script, outcome: Outcome, **settings: Any) -> None:
        settings.setdefault("seed", script.seed)
        super().__init__(**settings)
        self._script, self._outcome = script, outcome
        self._run: Run | None = None  # From the cluster's start to the end of the test, without the teardown.
        self._waits = Counter[str]()
        self._depth = 0

    def __enter__(self) -> Self:
        super().__enter__()

        async def begin() -> Run:
            return Run(self._thread, self._script, self._outcome)

        self._run = self._thread.run(begin)
        return self

    def finish(self, *, has_passed: bool) -> None:
        """Takes or compares the final state, once the test's function has returned."""
        if not (run := self._run):
            return
        try:
            if has_passed and self._outcome.has_operator:
                with self._waiting("end"):
                    self._conclude(END, monotonic())
                    if not (self._script.trial or self._outcome.is_restless):
                        self._thread.run(run.close)
                        with suppress(ClusterTimeout):
                            self._run_with_timeout(run.linger, None, "")
        finally:
            self._run = None
            self._thread.run(run.close)

    def settle(self, *, timeout: Duration | None = None) -> None:
        with self._waiting("settle") as wait:
            super().settle(timeout=timeout)
            self._checkpoint(wait)

    def advance(self, duration: Duration, *, timeout: Duration | None = None) -> None:
        with self._waiting("advance") as wait:
            super().advance(duration, timeout=timeout)
            self._checkpoint(wait)

    def start_operator(self, *arguments: Any, **options: Any) -> None:
        with self._waiting("start") as wait:
            super().start_operator(*arguments, **options)
            self._conclude(wait, monotonic())

    async def _launch(self, operator: Operator, patience: float) -> None:
        if self._run:
            self._run.adopt(operator)
        await super()._launch(operator, patience)

    async def _settle(self, patience: float) -> None:
        await (self._run.settle if self._run else super()._settle)(patience)

    async def _advance(self, seconds: float, patience: float) -> None:
        await (self._run.advance if self._run else super()._advance)(seconds, patience)

    def _fetch(self, target: Target) -> Objects:
        if self._run and self._run.is_interrupted:
            with self._waiting("read"):
                super().settle()
        return super()._fetch(target)

    def _wait_until(self, check: Callable[[], T], what: str, timeout: float) -> T:
        with self._waiting("wait_for") as wait:
            began, run, expected = monotonic(), self._run, self._script.checkpoints(wait) if wait else []
            if not (run and expected):  # As when the test counts on a time-out.
                found = super()._wait_until(check, what, timeout)
            else:
                try:
                    found = self._wait_through_fault(run, check, what, timeout, expected[0].seconds)
                except ClusterTimeout:
                    self._outcome.differences = self._outcome.differences or self._thread.run(
                        partial(run.compare, expected)
                    )
                    raise
            self._conclude(wait, began)
            if self._outcome.has_struck:
                with suppress(NotFound, LookupError):
                    found = check() or found  # The rest of the object may have caught up meanwhile.
            return found

    def _wait_through_fault(self, run: Run, check: Callable[[], T], what: str, timeout: float, usual: float) -> T:
        def checked() -> T | bool:
            return self._outcome.has_struck or check()

        if (found := super()._wait_until(checked, what, timeout)) and not self._outcome.has_struck:
            return found  # type: ignore[return-value]
        while True:
            with suppress(NotFound, LookupError):
                if found := check():
                    return found
            super().settle()
            if not self._thread.run(partial(run.give_time, self.timeout)):
                # What it waits for may take real time, besides the operator's recovery.
                return super()._wait_until(check, what, min(timeout, 0.5 + 3 * usual))

    def _conclude(self, wait: Wait | None, began: float) -> None:
        """Settles after a wait that does not, so that it ends in the same state in every run."""
        seconds = monotonic() - began
        if not (wait and self._outcome.has_operator) or (self._script.trial and not self._script.checkpoints(wait)):
            return
        try:
            super().settle()
        except ClusterTimeout:
            # Midway the test has not asked for quiet, and its own fault may keep the operator busy.
            if self._script.trial and wait == END:
                raise
            self._outcome.is_restless = wait == END
        else:
            self._checkpoint(wait, seconds)

    def _checkpoint(self, wait: Wait | None, seconds: float = 0) -> None:
        if wait and self._run and self._outcome.has_operator:
            self._run_with_timeout(partial(self._run.checkpoint, wait, seconds), None, "the cluster did not settle")

    @contextmanager
    def _waiting(self, kind: str) -> Iterator[Wait | None]:
        """Tells the run that the test waits. It yields the wait's number, unless it is part of another wait."""
        run, wait = self._run, None
        self._depth += 1
        if run and self._depth == 1:
            wait = kind, self._waits[kind]
            self._waits[kind] += 1
            self._thread.call_soon(partial(run.begin_wait, wait))
        try:
            yield wait
        finally:
            self._depth -= 1
            if run and self._run and not self._depth:
                self._thread.call_soon(run.end_wait)

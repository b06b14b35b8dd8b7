"""Runs a container's probes and hooks, and puts the verdicts in its `Run`."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from minikube_py.api import replace
from minikube_py.api.types.core_v1 import ExecAction, Lifecycle, LifecycleHandler, Probe
from minikube_py.runtime import Clock

from ..cri import AnyContainer, Run
from .checks import Execute, failure_of
from .environment import expand

# Until its first success, a probe is tried this often too, so that a process is ready as soon as it can be.
_EAGER_SECONDS = 1


class Prober:
    def __init__(
        self, container: AnyContainer, run: Run, execute: Execute, clock: Clock, changed: Callable[[], None]
    ) -> None:
        self._container = container
        self._hooks = container.lifecycle or Lifecycle()
        self._run = run
        self._execute = execute
        self._clock = clock
        self._changed = changed

    async def watch(self) -> None:
        """Until cancelled. A run that is taken up after a restart of the agent does not start up again."""
        container, run = self._container, self._run
        if not run.has_started_up:
            if not await self._hook("PostStart", self._hooks.post_start):
                self._condemn("postStart hook")
                return
            if container.startup_probe and not await self._first_verdict("Startup", container.startup_probe):
                self._condemn("startup probe")
                return
            run.has_started_up = True
        run.is_ready = run.is_ready or container.readiness_probe is None
        self._changed()
        await asyncio.gather(self._watch_readiness(), self._watch_liveness())

    async def before_stop(self) -> None:
        await self._hook("PreStop", self._hooks.pre_stop)

    async def _watch_readiness(self) -> None:
        if probe := self._container.readiness_probe:
            async for is_ready in self._verdicts("Readiness", probe):
                if is_ready != self._run.is_ready:
                    self._run.is_ready = is_ready
                    self._changed()

    async def _watch_liveness(self) -> None:
        if probe := self._container.liveness_probe:
            async with aclosing(self._verdicts("Liveness", probe)) as verdicts:
                async for is_alive in verdicts:
                    if self._run.asked_to_stop is not None:
                        return
                    if not is_alive:
                        self._condemn("liveness probe")
                        return

    async def _first_verdict(self, kind: str, probe: Probe) -> bool:
        async with aclosing(self._verdicts(kind, probe)) as verdicts:
            return await anext(verdicts)

    async def _verdicts(self, kind: str, probe: Probe) -> AsyncGenerator[bool, None]:
        """The result of each try that has come out the same often enough in a row."""
        if probe.exec:
            literal = {each.name: each.value for each in self._container.env}  # All that the kubelet expands here.
            probe = replace(probe, exec=ExecAction(command=tuple(expand(each, literal) for each in probe.exec.command)))
        if (delay := (self._run.started or 0) + probe.initial_delay_seconds - self._clock.now()) > 0:
            await self._clock.sleep(delay)
        passed, streak, is_eager = False, 0, kind == "Readiness"
        while True:
            began = self._clock.now()
            failure = await failure_of(probe, self._container, self._execute, probe.timeout_seconds)
            passed, streak = failure is None, streak + 1 if passed == (failure is None) else 1
            is_eager = is_eager and not passed and began < (self._run.started or 0) + probe.period_seconds
            if failure is not None:
                self._complain("Unhealthy", f"{kind} probe failed: {failure}")
            if streak >= (probe.success_threshold if passed else probe.failure_threshold):
                yield passed
            period = _EAGER_SECONDS if is_eager else probe.period_seconds
            await self._clock.sleep(max(began + period - self._clock.now(), 0))

    async def _hook(self, kind: str, hook: LifecycleHandler | None) -> bool:
        if hook is None:
            return True
        if hook.sleep:
            await self._clock.sleep(hook.sleep.seconds)
        elif await failure_of(hook, self._container, self._execute, None) is not None:
            self._complain(f"Failed{kind}Hook", f"{kind}Hook failed")
            return False
        return True

    def _complain(self, reason: str, message: str) -> None:
        self._run.complaints += ((reason, message),)
        self._changed()

    def _condemn(self, check: str) -> None:
        self._run.failed_check = check
        self._changed()

"""The simulated container runtime. Nothing runs: a container's state follows from its `Behavior` and the clock."""

from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from functools import lru_cache
from hashlib import sha256
from math import inf

from minikube_py.api.rules.pod_behaviors import seconds
from minikube_py.api.rules.pods import is_sidecar, nothing_to_run
from minikube_py.api.types.core_v1 import Container, Pod, Probe
from minikube_py.runtime import Clock

from .addresses import PodNetwork
from .behaviors import Behavior, Behaviors
from .cri import AnyContainer, Command, ContainerRun, ImagePull, LogLine, LogSource, Termination, containers_of

_KILLED, _INTERRUPTED = 137, 143  # By SIGKILL and by SIGTERM.


class SimulatedRuntime:
    def __init__(self, clock: Clock, behaviors: Behaviors, network: PodNetwork) -> None:
        self._clock = clock
        self._behaviors = behaviors
        self._network = network
        # How often each `exit` rule has fired, by pod UID and then by (container, rule UID).
        self._exits: dict[str, Counter[tuple[str, str]]] = {}

    async def create_sandbox(self, pod: Pod, host_ip: str) -> str:
        return self._network.join(pod, host_ip)

    async def remove_sandbox(self, uid: str) -> None:
        self._network.leave(uid)
        self._exits.pop(uid, None)

    def recover(self, pod: Pod, runs: dict[str, list[ContainerRun]]) -> None:
        self._network.rejoin(pod)
        for container, _ in containers_of(pod):
            behavior = self._behaviors.of(pod, container)
            for run in runs[container.name]:
                _print(run, behavior, run.started or 0.0)
            if behavior.exit and (ended := [run.number + 1 for run in runs[container.name] if run.termination]):
                self._exits.setdefault(pod.metadata.uid, Counter())[container.name, behavior.exit_rule] = max(ended)

    async def pull_image(self, pod: Pod, container: AnyContainer) -> ImagePull:
        behavior, now = self._behaviors.of(pod, container), self._clock.now()
        return ImagePull(container.image, now, None if behavior.pull_time or behavior.pull_error else now)

    async def create_container(self, pod: Pod, container: AnyContainer, number: int) -> ContainerRun:
        identity = _digest(f"{pod.metadata.uid}/{container.name}/{number}")
        return ContainerRun(f"mkp://{identity}", container.image, _image_id(container.image), number)

    async def start_container(self, pod: Pod, container: AnyContainer, run: ContainerRun) -> None:
        run.started = self._clock.now()

    async def stop_container(self, pod: Pod, container: AnyContainer, run: ContainerRun, deadline: float) -> None:
        run.asked_to_stop, run.killed_at = run.asked_to_stop or self._clock.now(), deadline

    def observe(self, pod: Pod, container: AnyContainer, target: ImagePull | ContainerRun) -> float:
        behavior, now = self._behaviors.of(pod, container), self._clock.now()
        if isinstance(target, ImagePull):
            return _observe_pull(target, behavior, now)
        run = target
        if run.started is None or run.termination:
            return inf
        _print(run, behavior, now)
        ready_at, failing_from = run.started + behavior.ready_after, run.started + behavior.unhealthy_after
        unready_at = failing_from + _time_to_notice(container.readiness_probe)
        dead_at = failing_from + _time_to_notice(container.liveness_probe)
        if run.is_ready and now >= unready_at:
            run.warnings += (("Unhealthy", "Readiness probe failed"),)
        if now >= dead_at and not run.failed_check and run.asked_to_stop is None:
            run.failed_check = "liveness probe"
            run.warnings += (("Unhealthy", "Liveness probe failed"),)
        run.is_ready = ready_at <= now < unready_at

        by_itself, is_scripted = self._natural_termination(pod, container, run.started, behavior)
        termination = min(by_itself, _forced_termination(pod, container, run, behavior), key=lambda each: each.time)
        if termination.time > now:
            return min([each for each in (ready_at, unready_at, dead_at, termination.time) if each > now])
        run.termination = termination._replace(time=now)
        if is_scripted and termination is by_itself:
            self._exits.setdefault(pod.metadata.uid, Counter())[container.name, behavior.exit_rule] += 1
        return inf

    def open_log(self, pod: Pod, container: AnyContainer, run: ContainerRun) -> LogSource:
        seen = 0

        async def fresh() -> Sequence[LogLine]:
            nonlocal seen
            lines, seen = run.log[seen:], len(run.log)
            return lines

        return fresh

    def execute(
        self, pod: Pod, container: str, command: Sequence[str], *, tty: bool
    ) -> AbstractAsyncContextManager[Command]:
        raise nothing_to_run(pod)

    def _natural_termination(
        self, pod: Pod, container: AnyContainer, started: float, behavior: Behavior
    ) -> tuple[Termination, bool]:
        """How the container exits unless it is stopped, and whether an `exit` rule causes that."""
        if scripted := behavior.exit:
            so_far = self._exits.get(pod.metadata.uid, Counter())[container.name, behavior.exit_rule]
            if scripted.times is None or so_far < scripted.times:
                return _termination(scripted.code, started + seconds(scripted.after), scripted.reason), True
        return _termination(0, started if _is_meant_to_finish(pod, container) else inf), False


def _observe_pull(pull: ImagePull, behavior: Behavior, now: float) -> float:
    if now < pull.began + behavior.pull_time:
        return pull.began + behavior.pull_time
    pull.ended = now
    if behavior.pull_error:
        pull.error = f'failed to pull image "{pull.image}": the PodBehavior "{behavior.pull_error}" sets pullError'
    return inf


def _forced_termination(pod: Pod, container: AnyContainer, run: ContainerRun, behavior: Behavior) -> Termination:
    if run.asked_to_stop is None:
        return _termination(0, inf)
    if (stopped := run.asked_to_stop + behavior.stop_time) > run.killed_at and behavior.stop_time:
        return _termination(_KILLED, run.killed_at)
    if run.failed_check:
        return _termination(_KILLED, stopped)
    return _termination(_INTERRUPTED if _is_meant_to_finish(pod, container) else 0, stopped)


def _termination(code: int, time: float, reason: str = "") -> Termination:
    return Termination(code, reason or ("Error" if code else "Completed"), time)


def _is_meant_to_finish(pod: Pod, container: AnyContainer) -> bool:
    if any(each is container for each in pod.spec.init_containers):
        return isinstance(container, Container) and not is_sidecar(container)
    return pod.spec.restart_policy != "Always" and isinstance(container, Container)


def _time_to_notice(probe: Probe | None) -> float:
    """The seconds that a probe takes to reach its failure threshold once the container is unhealthy."""
    return probe.failure_threshold * probe.period_seconds if probe else inf


def _print(run: ContainerRun, behavior: Behavior, now: float) -> None:
    """Appends the behavior's log lines that the run has not printed yet."""
    if behavior.logs:
        printed, lines = tuple(line.text for line in run.log), behavior.logs
        overlap = next((size for size in range(len(lines), 0, -1) if printed[-size:] == lines[:size]), 0)
        run.log += tuple(LogLine(now, text) for text in lines[overlap:])


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()


@lru_cache(maxsize=256)
def _image_id(image: str) -> str:
    return f"sha256:{_digest(image)}"

"""The simulated runtime. A container's state follows from its `Behavior`, its played command and the clock."""

import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import lru_cache, partial
from hashlib import sha256
from math import inf

from minikube_py.api import BadRequest, Unavailable
from minikube_py.api.meta.objects import controller_of
from minikube_py.api.rules.pod_behaviors import fits, seconds
from minikube_py.api.rules.pod_commands import PLAYED_SCHEME, SIMULATED_SCHEME
from minikube_py.api.rules.pods import is_finished, is_sidecar, why_simulated
from minikube_py.api.types.core_v1 import Container, Pod, Probe
from minikube_py.runtime import Manager
from minikube_py.runtime.tasks import beside

from ..addresses import PodNetwork
from ..behaviors import Behavior, Behaviors
from ..cri import (
    AnyContainer,
    Command,
    ContainerRun,
    ImagePull,
    LogLine,
    LogSource,
    RuntimeListener,
    Termination,
    containers_of,
)
from ..volumes import Files
from .attach import Conversation, Watching
from .containers import SimulatedContainer, SimulatedPod
from .creations import Creations, TransportAs
from .exec import SimulatedCommand
from .plays import Plays, keep_files
from .surroundings import SurroundingsReader

_KILLED, _INTERRUPTED = 137, 143  # By SIGKILL and by SIGTERM.


class SimulatedRuntime:
    def __init__(
        self,
        manager: Manager,
        behaviors: Behaviors,
        network: PodNetwork,
        listener: RuntimeListener,
        transport_as: TransportAs | None,
    ) -> None:
        self._clock = manager.clock
        self._behaviors = behaviors
        self._network = network
        self._listener = listener
        self._pods: dict[str, SimulatedPod] = {}  # By UID.
        self._reader = SurroundingsReader(manager, network)
        self._plays = Plays(manager, self._pods, self._reader, listener)
        self._creations = Creations(manager, self._pods, behaviors, transport_as, listener)

    async def create_sandbox(self, pod: Pod, host_ip: str) -> str:
        self._pods.setdefault(pod.metadata.uid, SimulatedPod())
        return self._network.join(pod, host_ip)

    async def remove_sandbox(self, uid: str) -> None:
        self._network.leave(uid)
        for container in self._pods.pop(uid, SimulatedPod()).latest():
            container.end_execs()
        self._plays.forget(uid)

    def recover(self, pod: Pod, runs: dict[str, list[ContainerRun]]) -> None:
        self._network.rejoin(pod)
        state = self._pods[pod.metadata.uid] = SimulatedPod()
        for spec, _ in containers_of(pod):
            behavior = self._behaviors.of(pod, spec)
            state.runs[spec.name] = [SimulatedContainer(spec, run) for run in runs[spec.name]]
            for container in state.runs[spec.name]:
                _print(container, behavior, container.run.started or 0.0)
                if container.is_played and not is_finished(pod):
                    self._plays.refresh(pod.key)
            if behavior.exit and (ended := [run.number + 1 for run in runs[spec.name] if run.termination]):
                state.exits[spec.name, behavior.exit_rule] = max(ended)

    async def pull_image(self, pod: Pod, container: AnyContainer) -> ImagePull:
        behavior, now = self._behaviors.of(pod, container), self._clock.now()
        return ImagePull(container.image, now, None if behavior.pull_time or behavior.pull_error else now)

    async def create_container(self, pod: Pod, container: AnyContainer, number: int) -> ContainerRun:
        state, run = self._pods[pod.metadata.uid], ContainerRun("", container.image, _image_id(container.image), number)
        made = SimulatedContainer(container, run)
        await self._reader.remember_start(pod, made)
        await self._plays.rehearse(pod, state, made)
        scheme = PLAYED_SCHEME if made.script else SIMULATED_SCHEME
        run.id = scheme + _digest(f"{pod.metadata.uid}/{container.name}/{number}")
        state.runs[container.name] = [made, *state.runs.get(container.name, ())[:1]]
        return run

    async def start_container(self, pod: Pod, container: AnyContainer, run: ContainerRun) -> None:
        simulated = self._pods[pod.metadata.uid].find(container.name, run)
        if self._behaviors.rules:
            await self._creations.at_start(pod, simulated)
        run.started = self._clock.now()
        self._plays.started(pod, simulated)

    async def stop_container(self, pod: Pod, container: AnyContainer, run: ContainerRun, deadline: float) -> None:
        run.asked_to_stop, run.killed_at = run.asked_to_stop or self._clock.now(), deadline

    def observe(self, pod: Pod, container: AnyContainer, target: ImagePull | ContainerRun) -> float:
        behavior, now = self._behaviors.of(pod, container), self._clock.now()
        if isinstance(target, ImagePull):
            return _observe_pull(target, behavior, now)
        run, state = target, self._pods[pod.metadata.uid]
        if run.started is None or run.termination:
            return inf
        _print(simulated := state.runs[container.name][0], behavior, now)
        ready_at, failing_from = run.started + behavior.ready_after, run.started + behavior.unhealthy_after
        unready_at = failing_from + _time_to_notice(container.readiness_probe)
        dead_at = failing_from + _time_to_notice(container.liveness_probe)
        if run.is_ready and now >= unready_at:
            run.warnings += (("Unhealthy", "Readiness probe failed"),)
        if now >= dead_at and not run.failed_check and run.asked_to_stop is None:
            run.failed_check = "liveness probe"
            run.warnings += (("Unhealthy", "Liveness probe failed"),)
        run.is_ready = ready_at <= now < unready_at

        scripted = _scripted_termination(state, container, run.started, behavior)
        by_itself = scripted or _natural_termination(pod, container, simulated, run.started)
        if simulated.failure:
            by_itself = Termination(1, "Error", now, simulated.failure)
        elif simulated.exit_code is not None:
            by_itself = _termination(simulated.exit_code, now)
        termination = min(by_itself, _forced_termination(pod, container, run, behavior), key=lambda each: each.time)
        if termination.time > now:
            return min([each for each in (ready_at, unready_at, dead_at, termination.time) if each > now])
        if termination is scripted:
            rule = container.name, behavior.exit_rule
            state.exits[rule] = state.exits.get(rule, 0) + 1
            if not termination.code:  # It counts as done, so the containers after it expect its files.
                keep_files(state, simulated)
        elif termination is by_itself and not simulated.failure and simulated.exit_code is None:
            termination = termination._replace(message=keep_files(state, simulated))
        run.termination = termination._replace(time=now)
        simulated.end_execs()
        return inf

    def open_log(self, pod: Pod, container: AnyContainer, run: ContainerRun, tail: int | None = None) -> LogSource:
        simulated, seen = self._pods[pod.metadata.uid].find(container.name, run), 0
        played = self._plays.log_of(pod, simulated, tail)

        async def fresh() -> Sequence[LogLine]:
            nonlocal seen
            lines, seen = simulated.scripted_log[seen:], len(simulated.scripted_log)
            is_scripted = seen or self._behaviors.of(pod, container).logs is not None
            return await played() if simulated.is_played and not is_scripted else lines

        return fresh

    @asynccontextmanager
    async def execute(self, pod: Pod, container: str, command: Sequence[str], *, tty: bool) -> AsyncIterator[Command]:
        simulated, line = self._pods[pod.metadata.uid].runs[container][0], " ".join(command)
        answers = (each for rule in self._behaviors.matching(pod, simulated.spec) for each in rule.spec.exec or ())
        answer = next((each for each in answers if fits(line, each.command)), None)
        running = self._command_in(pod, simulated, tty=tty)
        async with beside(running.run(command, answer, simulated.ended)):
            yield running

    @asynccontextmanager
    async def attach(self, pod: Pod, container: str, *, stdin: bool) -> AsyncIterator[Command]:
        uid = pod.metadata.uid
        simulated = self._pods[uid].runs[container][0]
        ended = simulated.ended  # It may end during the next lines.
        await (log := self.open_log(pod, simulated.spec, simulated.run, tail=0))()  # Skips what was printed before.
        script = simulated.script
        # Silence would pass for a real program's, so a client that can get nothing is told why.
        if script is None or not (script.outcome.wants_input or await self._plays.will_print(simulated, script)):
            raise BadRequest(why_simulated(pod))
        if not (stdin and simulated.spec.stdin and script.outcome.wants_input) or simulated.is_in_conversation:
            yield Watching(simulated, log, self._listener, uid, stdin=stdin)
            return
        running = self._command_in(pod, simulated, tty=simulated.spec.tty)
        conversation = Conversation(simulated, running, self._clock, partial(self._listener.notify_followers, uid))
        simulated.is_in_conversation = True
        try:
            async with beside(running.run(script.command, None, ended)):
                yield conversation
        finally:
            simulated.is_in_conversation = False
            if conversation.ends_input:  # Even if the client only went away.
                simulated.exit_code = simulated.exit_code or 0
            self._listener.changed(pod.key)

    def _command_in(self, pod: Pod, container: SimulatedContainer, *, tty: bool) -> SimulatedCommand:
        place = pod, self._pods[pod.metadata.uid], container
        look, keep = partial(self._plays.as_it_is_now, *place), partial(self._plays.keep, *place)
        return SimulatedCommand(self._clock, look, keep, tty=tty)

    def written_volumes(self, pod: Pod) -> Mapping[str, Files]:
        return self._pods[pod.metadata.uid].volumes

    async def connect(self, pod: Pod, port: int, *, at_loopback: bool) -> socket.socket:
        raise Unavailable(why_simulated(pod))


def _scripted_termination(
    state: SimulatedPod, container: AnyContainer, started: float, behavior: Behavior
) -> Termination | None:
    if (rule := behavior.exit) is None:
        return None
    is_spent = rule.times is not None and state.exits.get((container.name, behavior.exit_rule), 0) >= rule.times
    return None if is_spent else _termination(rule.code, started + seconds(rule.after), rule.reason)


def _natural_termination(
    pod: Pod, container: AnyContainer, simulated: SimulatedContainer, started: float
) -> Termination:
    if not simulated.is_played:
        return _termination(0, started if _is_meant_to_finish(pod, container) else inf)
    if simulated.script is None or (outcome := simulated.script.outcome).status is None:
        return _termination(0, inf)
    return _termination(outcome.status, started + outcome.time / 1000)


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
    is_cut_short = run.id.startswith(PLAYED_SCHEME) or _is_meant_to_finish(pod, container)
    return _termination(_INTERRUPTED if is_cut_short else 0, stopped)


def _termination(code: int, time: float, reason: str = "") -> Termination:
    return Termination(code, reason or ("Error" if code else "Completed"), time)


def _is_meant_to_finish(pod: Pod, container: AnyContainer) -> bool:
    """Whether a container whose command is not played ends at once. Any other is taken for a server."""
    if not isinstance(container, Container):
        return False
    if any(each is container for each in pod.spec.init_containers):
        return not is_sidecar(container)
    if pod.spec.restart_policy == "Always":
        return False
    probes = container.readiness_probe or container.liveness_probe or container.startup_probe
    is_in_job = (owner := controller_of(pod)) is not None and owner.kind == "Job"
    is_hook = "helm.sh/hook" in pod.metadata.annotations  # Helm waits for such a pod to end.
    return is_in_job or is_hook or bool((container.command or container.args) and not (container.ports or probes))


def _time_to_notice(probe: Probe | None) -> float:
    """The seconds that a probe takes to reach its failure threshold once the container is unhealthy."""
    return probe.failure_threshold * probe.period_seconds if probe else inf


def _print(container: SimulatedContainer, behavior: Behavior, now: float) -> None:
    """Appends the behavior's log lines that the run has not printed yet."""
    if behavior.logs:
        printed, lines = tuple(line.text for line in container.scripted_log), behavior.logs
        overlap = next((size for size in range(len(lines), 0, -1) if printed[-size:] == lines[:size]), 0)
        container.scripted_log += tuple(LogLine(now, text) for text in lines[overlap:])


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()


@lru_cache(maxsize=256)
def _image_id(image: str) -> str:
    return f"sha256:{_digest(image)}"

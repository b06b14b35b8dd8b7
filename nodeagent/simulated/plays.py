"""Plays containers' commands. A play is worked out ahead, so a container needs one timer: for its end."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from math import inf

from minikube_py.api import Key
from minikube_py.api.kubelet import STDERR
from minikube_py.api.rules.pod_commands import command_of
from minikube_py.api.shell.files import File
from minikube_py.api.shell.player import Play, may_be_playable, play, uses_files, why_unplayable
from minikube_py.api.shell.process import Surroundings
from minikube_py.api.shell.tree import Unplayable
from minikube_py.api.types.core_v1 import Pod
from minikube_py.runtime import Manager

from ..cri import CreateContainerError, LogLine, RuntimeListener
from ..environment import expand_all
from ..source_watch import SourceWatch
from .containers import Script, SimulatedContainer, SimulatedPod
from .surroundings import SurroundingsReader, store

_LONGEST_HISTORY = 100  # Versions of a container's files. Past that, old log lines show the oldest one kept.
_LEAST_WAKE_SECONDS = 0.2  # The shortest wait between two updates of a followed log.
_DAY = 24 * 3600 * 1000  # In milliseconds, as a play counts.


class Plays:
    def __init__(
        self, manager: Manager, pods: Mapping[str, SimulatedPod], reader: SurroundingsReader, listener: RuntimeListener
    ) -> None:
        self._clock = manager.clock
        self._states = pods
        self._reader = reader
        self._listener = listener
        self._pods = manager.informer(Pod)
        self._controller = manager.controller("played-commands", self._reconcile)
        self.refresh = self._controller.enqueue
        self._sources = SourceWatch(manager, self.refresh)
        self.forget = self._sources.forget

    async def rehearse(self, pod: Pod, state: SimulatedPod, container: SimulatedContainer) -> None:
        """Plays the command ahead to learn how it ends. Sets `container.script`, unless it cannot be played."""
        spec = container.spec
        if not may_be_playable(command := command_of(spec)):
            return
        variables = await self._reader.variables(pod, container)
        command = expand_all(command, variables)
        if why_unplayable(command):
            return
        with suppress(Unplayable):
            if files := uses_files(command):
                self._sources.follow(pod, spec)
            surroundings = await self._reader.read(pod, state, container, files=files)
            surroundings = surroundings._replace(stdin=None if spec.stdin or spec.tty else "")
            container.script = Script(command, surroundings, (await play(command, surroundings))._replace(output=()))

    async def until_now(self, container: SimulatedContainer, since: float = 0, tail: int | None = None) -> Play | None:
        if (script := container.script) is None:
            return None
        ended = container.run.termination
        until = container.elapsed(ended.time if ended else self._clock.now())
        if ended and ended.code == script.outcome.status and script.outcome.time <= until + 1000:
            until = int(script.outcome.time)  # A status has its times in whole seconds.
        surroundings = script.surroundings._replace(started=container.run.started or 0.0)
        with suppress(Unplayable):
            return await play(script.command, surroundings, until=until, since=since, tail=tail)
        return None

    async def will_print(self, container: SimulatedContainer, script: Script) -> bool:
        """Whether more output comes before the play's end, or within a day if it has none."""
        now = container.elapsed(self._clock.now())
        until = now + _DAY if script.outcome.status is None else script.outcome.time
        with suppress(Unplayable):
            played = await play(script.command, script.surroundings, until=until, since=now, tail=1)
            return any(each.time > now for each in played.output)
        return False

    def log_of(
        self, pod: Pod, container: SimulatedContainer, tail: int | None
    ) -> Callable[[], Awaitable[Sequence[LogLine]]]:
        seen = -1

        async def fresh() -> Sequence[LogLine]:
            nonlocal seen, tail
            if container.script is None and (state := self._states.get(pod.metadata.uid)):
                # It may read what the containers before it wrote.
                earlier = takewhile(lambda each: each.spec.name != container.spec.name, state.latest())
                for each in (*earlier, container):
                    await self._restore(pod, state, each)
            asked_at = container.elapsed(self._clock.now())
            if (played := await self.until_now(container, max(seen, 0), tail)) is None:
                return ()
            output, tail = [each for each in played.output if each.time > seen], None
            seen = max(asked_at, output[-1].time if output else seen)
            if played.status is None and played.time < inf and container.run.is_running:
                delay = max((played.time - container.elapsed(self._clock.now())) / 1000, _LEAST_WAKE_SECONDS)
                self._wake_followers(pod, container, delay)
            start = container.run.started or 0.0
            return [line for each in output for line in log_lines(start + each.time / 1000, each.channel, each.text)]

        return fresh

    def _wake_followers(self, pod: Pod, container: SimulatedContainer, delay: float) -> None:
        """Keeps one timer for a container. Each wakes every follower, so a timer for each read would multiply."""

        def wake() -> None:
            container.log_wake = None
            self._listener.notify_followers(pod.metadata.uid)

        due = self._clock.now() + delay
        if container.log_wake:
            if container.log_wake[0] <= due:
                return
            container.log_wake[1].cancel()
        container.log_wake = due, self._clock.call_later(delay, wake)

    def started(self, pod: Pod, container: SimulatedContainer) -> None:
        """Looks at the files again if the play lasts: a change since the rehearsal found no running container."""
        if (script := container.script) and script.outcome.time and uses_files(script.command):
            self.refresh(pod.key)

    async def as_it_is_now(self, pod: Pod, state: SimulatedPod, container: SimulatedContainer) -> Surroundings:
        """What an exec in the container sees, with all that the pod's running plays have written so far."""
        state = replace(state, volumes={name: dict(files) for name, files in state.volumes.items()})
        own_files = dict(container.own_files or {})
        for each in state.latest():
            if each.script and each.script.outcome.written and each.run.is_running:
                played = await self.until_now(each)
                rest = store(state, each.spec, each.script.surroundings.variables, played.written if played else {})
                own_files |= rest if each is container else {}
        surroundings = await self._reader.read(pod, state, replace(container, own_files=own_files), files=True)
        return surroundings._replace(
            history=[(0, surroundings.history[0][1]._replace(unknown=frozenset(), image_paths=()))]
        )

    def keep(
        self,
        pod: Pod,
        state: SimulatedPod,
        container: SimulatedContainer,
        around: Surroundings,
        written: Mapping[str, File],
    ) -> None:
        """Keeps what an exec wrote, and shows it to the pod's plays."""
        if written:
            container.own_files = (container.own_files or {}) | store(state, container.spec, around.variables, written)
            self.refresh(pod.key)

    async def _reconcile(self, key: Key) -> None:
        """Rehearses again after a change of files, or a restart of the agent."""
        if (pod := self._pods.get(key)) is None or (state := self._states.get(pod.metadata.uid)) is None:
            return
        for container in state.latest():
            if container.script is None:
                await self._restore(pod, state, container)
            elif container.run.is_running and uses_files(container.script.command):
                await self._show_new_files(pod, state, container, container.script)
        self._listener.changed(key)

    async def _restore(self, pod: Pod, state: SimulatedPod, container: SimulatedContainer) -> None:
        """Rehearses a run that began before the agent restarted."""
        if container.script or not container.is_played:
            return
        with suppress(CreateContainerError):
            await self.rehearse(pod, state, container)
        container.has_lost_script = container.script is None
        if container.run.termination and container is state.runs[container.spec.name][0]:
            keep_files(state, container)

    async def _show_new_files(
        self, pod: Pod, state: SimulatedPod, container: SimulatedContainer, script: Script
    ) -> None:
        [(_, system)] = (await self._reader.read(pod, state, container, files=True)).history
        history = script.surroundings.history
        if system != history[-1][1]:
            # The change counts from the next millisecond, as this one's output may have been read already.
            history = [*history[-_LONGEST_HISTORY:], (container.elapsed(self._clock.now()) + 1, system)]
            surroundings = script.surroundings._replace(history=history)
            try:
                outcome = (await play(script.command, surroundings))._replace(output=())
            except Unplayable:  # With the old script, it would wait for these files for ever.
                container.script, container.has_lost_script = None, True
            else:
                container.script = Script(script.command, surroundings, outcome)


def keep_files(state: SimulatedPod, container: SimulatedContainer) -> str:
    """Leaves what an ended play wrote in the pod's volumes, and returns its termination message."""
    if (script := container.script) is None:
        return ""
    store(state, container.spec, script.surroundings.variables, script.outcome.written)
    message = script.outcome.written.get(container.spec.termination_message_path)
    return message.data.decode(errors="replace") if message else ""


def log_lines(time: float, channel: int, text: str) -> list[LogLine]:
    *whole, rest = text.split("\n")
    line = partial(LogLine, time, is_stderr=channel == STDERR)
    return [*map(line, whole), *[line(rest, ends_line=False)] * bool(rest)]

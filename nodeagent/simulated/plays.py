"""Plays containers' commands. A play is worked out ahead, so a container needs one timer: for its end."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf

from minikube_py.api import Key
from minikube_py.api.rules.pod_commands import command_of
from minikube_py.api.shell.files import File
from minikube_py.api.shell.player import Play, may_be_playable, play, uses_files, why_unplayable
from minikube_py.api.shell.process import Output, Surroundings
from minikube_py.api.shell.tree import Unplayable
from minikube_py.api.types.core_v1 import Pod
from minikube_py.runtime import Manager

from ..cri import LogLine, RuntimeListener
from ..environment import expand
from ..source_watch import SourceWatch
from .containers import Script, SimulatedContainer, SimulatedPod
from .surroundings import SurroundingsReader, store

_LONGEST_HISTORY = 100  # Of a container's files. Older lines of its log then show later contents.
_LEAST_WAKE_SECONDS = 0.2  # How often a followed log is played on, at most.


class Plays:
    def __init__(
        self, manager: Manager, pods: Mapping[str, SimulatedPod], reader: SurroundingsReader, listener: RuntimeListener
    ) -> None:
        self._manager, self._clock = manager, manager.clock
        self._states = pods
        self._reader = reader
        self._listener = listener
        self._pods = manager.informer(Pod)
        self._controller = manager.controller("played-commands", self._reconcile)
        self.refresh = self._controller.enqueue
        self._sources = SourceWatch(manager, self.refresh)
        self.forget = self._sources.forget

    async def rehearse(self, pod: Pod, state: SimulatedPod, container: SimulatedContainer) -> None:
        """Gives the container a script, if the whole of its command can be played."""
        spec = container.spec
        if not may_be_playable(command := command_of(spec)):
            return
        variables = await self._reader.variables(pod, container)
        command = tuple(expand(each, variables) for each in command)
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

    def log_of(
        self, pod: Pod, container: SimulatedContainer, tail: int | None
    ) -> Callable[[], Awaitable[Sequence[LogLine]]]:
        seen = -1

        async def fresh() -> Sequence[LogLine]:
            nonlocal seen, tail
            if container.script is None:  # The agent has restarted, and has not rehearsed it yet.
                await self.rehearse(pod, self._states.get(pod.metadata.uid) or SimulatedPod(), container)
            if (played := await self.until_now(container, max(seen, 0), tail)) is None:
                return ()
            output, tail = [each for each in played.output if each.time > seen], None
            seen = output[-1].time if output else seen
            if played.status is None and played.time < inf and container.run.is_running:
                delay = max((played.time - container.elapsed(self._clock.now())) / 1000, _LEAST_WAKE_SECONDS)
                self._clock.call_later(delay, lambda: self._listener.notify_followers(pod.metadata.uid))
            return [line for each in output for line in _lines(each, container.run.started or 0.0)]

        return fresh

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
        return surroundings._replace(history=[(0, surroundings.history[0][1]._replace(unknown=frozenset()))])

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
            if container.is_played and container.script is None:
                await self.rehearse(pod, state, container)
                if container.script and container.run.termination:
                    keep_files(state, container)
            elif container.script and container.run.is_running and uses_files(container.script.command):
                await self._show_new_files(pod, state, container, container.script)
        self._listener.changed(key)

    async def _show_new_files(
        self, pod: Pod, state: SimulatedPod, container: SimulatedContainer, script: Script
    ) -> None:
        [(_, system)] = (await self._reader.read(pod, state, container, files=True)).history
        history = script.surroundings.history
        if system != history[-1][1]:
            # What it did at this very moment has been seen already.
            history = [*history[-_LONGEST_HISTORY:], (container.elapsed(self._clock.now()) + 1, system)]
            surroundings = script.surroundings._replace(history=history)
            with suppress(Unplayable):
                outcome = (await play(script.command, surroundings))._replace(output=())
                container.script = Script(script.command, surroundings, outcome)


def keep_files(state: SimulatedPod, container: SimulatedContainer) -> str:
    """Leaves what an ended play wrote in the pod's volumes, and returns its termination message."""
    if (script := container.script) is None:
        return ""
    store(state, container.spec, script.surroundings.variables, script.outcome.written)
    message = script.outcome.written.get(container.spec.termination_message_path)
    return message.data.decode(errors="replace") if message else ""


def _lines(output: Output, started: float) -> list[LogLine]:
    time, (*whole, rest) = started + output.time / 1000, output.text.split("\n")
    return [*(LogLine(time, each) for each in whole), *[LogLine(time, rest, ends_line=False)] * bool(rest)]

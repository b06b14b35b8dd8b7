"""Plays containers' commands. A play is worked out ahead, so a container needs one timer: for its end."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf

from minikube_py.api import Key, Object
from minikube_py.api.rules.pod_commands import command_of
from minikube_py.api.rules.pod_dependencies import DependencyObject
from minikube_py.api.shell.files import File
from minikube_py.api.shell.player import Play, may_be_playable, play, uses_files
from minikube_py.api.shell.process import Output, Surroundings
from minikube_py.api.shell.tree import Unplayable
from minikube_py.api.types.core_v1 import Pod
from minikube_py.runtime import Manager

from ..cri import LogLine, RuntimeListener
from ..environment import expand
from ..pod_dependencies import Reference
from .containers import Script, SimulatedContainer, SimulatedPod
from .surroundings import SurroundingsReader, changing_sources, store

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
        # The pods whose plays read files, by UID, and by the namespace and source that those files come from.
        self._sources_of: dict[str, set[tuple[str, Reference]]] = {}
        self._readers: dict[tuple[str, Reference], dict[str, Key]] = {}
        self._watched: set[type[Object]] = set()
        self._pods.on_change(self._pod_changed)

    async def rehearse(self, pod: Pod, state: SimulatedPod, container: SimulatedContainer) -> None:
        """Gives the container a script, if the whole of its command can be played."""
        spec = container.spec
        if not may_be_playable(command := command_of(spec)):
            return
        variables = await self._reader.variables(pod, container)
        command = tuple(expand(each, variables) for each in command)
        with suppress(Unplayable):
            if files := uses_files(command):
                self._follow_files(pod, container)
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

    def forget(self, uid: str) -> None:
        for source in self._sources_of.pop(uid, ()):
            del self._readers[source][uid]
            if not self._readers[source]:
                del self._readers[source]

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

    def _follow_files(self, pod: Pod, container: SimulatedContainer) -> None:
        sources = self._sources_of.setdefault(pod.metadata.uid, set())
        for kind, name in changing_sources(pod, container.spec):
            sources.add(source := (pod.metadata.namespace, (kind, name)))
            self._readers.setdefault(source, {})[pod.metadata.uid] = pod.key
            if kind not in self._watched:
                self._watched.add(kind)
                self._manager.metadata_informer(kind.RESOURCE).on_change(partial(self._source_changed, kind))

    def _source_changed(self, kind: type[DependencyObject], old: Object | None, new: Object | None) -> None:
        for key in self._readers.get((new.metadata.namespace, (kind, new.metadata.name)), {}).values() if new else ():
            self.refresh(key)

    def _pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        if old and new and new.metadata.uid in self._sources_of:
            before, after = old.metadata, new.metadata
            if (before.labels, before.annotations) != (after.labels, after.annotations):
                self.refresh(new.key)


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

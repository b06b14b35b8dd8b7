"""Checks the ConfigMaps, Secrets and claims that a pod depends on, and wakes the pod when a missing one changes.

Reads are live, so a pod is never held by a stale cache. A kind is watched only once some pod has had to wait for it.
"""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from minikube_py.api import Key, Object
from minikube_py.api.rules.pod_dependencies import Dependency, DependencyObject
from minikube_py.api.types.core_v1 import ConfigMap, Pod, Secret
from minikube_py.runtime import Manager

from .nodes import AGENT

Reference = tuple[type[DependencyObject], str]  # An object in the pod's namespace, by kind and name.
Sources = Mapping[Reference, ConfigMap | Secret]  # Those that do not exist are left out.
_Target = tuple[type[DependencyObject], Key]


class DependencyReader:
    """Reads from the server. The pods that ask for one object in one turn of the event loop share one request."""

    def __init__(self, manager: Manager) -> None:
        self._client = manager.client(AGENT)
        self._unsent: dict[_Target, asyncio.Task[DependencyObject | None]] = {}
        self._starting: dict[Key, dict[Reference, DependencyObject | None]] = {}  # By the pod's key.

    @contextmanager
    def starting_container(self, pod: Pod) -> Iterator[None]:
        """Within the block, `sources_at_start` does not read again what has been read for the pod."""
        self._starting[pod.key] = {}
        try:
            yield
        finally:
            del self._starting[pod.key]

    async def read(self, pod: Pod, references: Iterable[Reference]) -> dict[Reference, DependencyObject | None]:
        distinct = list(dict.fromkeys(references))
        reads = (self._shared_read(kind, Key(pod.metadata.namespace, name)) for kind, name in distinct)
        found = dict(zip(distinct, await asyncio.gather(*reads), strict=True))
        self._starting.get(pod.key, {}).update(found)
        return found

    async def sources(self, pod: Pod, references: Iterable[Reference]) -> Sources:
        return _existing(await self.read(pod, references))

    async def sources_at_start(self, pod: Pod, references: Iterable[Reference]) -> Sources:
        """For what stays as it was when a container started, such as its variables."""
        wanted, known = list(references), self._starting.get(pod.key, {})
        found = {each: known[each] for each in wanted if each in known}
        return _existing(found | await self.read(pod, (each for each in wanted if each not in found)))

    async def _shared_read(self, kind: type[DependencyObject], key: Key) -> DependencyObject | None:
        while (shared := self._unsent.get((kind, key))) and not shared.done():
            await asyncio.wait([shared])
            if not shared.cancelled():  # It is cancelled with the caller that began it.
                return shared.result()
        read = self._unsent[kind, key] = asyncio.create_task(self._send(kind, key))
        return await read

    async def _send(self, kind: type[DependencyObject], key: Key) -> DependencyObject | None:
        del self._unsent[kind, key]  # For a pod that asks later, the answer might be too old.
        if key.name in ("", ".", "..") or "/" in key.name or "%" in key.name:
            return None  # Volume references are not validated, and such a name cannot be put in a URL.
        return await self._client.find(kind, key.name, key.namespace)


def _existing(found: Mapping[Reference, DependencyObject | None]) -> Sources:
    return {reference: each for reference, each in found.items() if isinstance(each, ConfigMap | Secret)}


class DependencyTracker:
    def __init__(self, manager: Manager, wake: Callable[[Key], None]) -> None:
        self._manager = manager
        self._reader = manager.shared(DependencyReader)
        self._wake = wake
        self._watched: set[type[DependencyObject]] = set()
        self._waiting: dict[_Target, set[Key]] = {}
        self._awaited_by: dict[Key, set[_Target]] = {}

    async def unmet(self, pod: Pod, required: Iterable[Dependency]) -> list[tuple[Dependency, str]]:
        """Returns each unmet dependency with the kubelet's message for it."""
        targets = {
            dependency: (dependency.kind, Key(pod.metadata.namespace, dependency.name)) for dependency in required
        }
        if not targets:
            return []
        distinct = list(dict.fromkeys(targets.values()))
        # Register before reading, so that no change is missed in between.
        for target in distinct:
            self._waiting.setdefault(target, set()).add(pod.key)
        self._awaited_by.setdefault(pod.key, set()).update(distinct)
        found = await self._reader.read(pod, ((kind, key.name) for kind, key in distinct))
        unmet = [(each, why) for each in targets if (why := each.problem(found[each.kind, each.name]))]
        for kind in {dependency.kind for dependency, _ in unmet} - self._watched:
            self._watched.add(kind)
            self._manager.metadata_informer(kind.RESOURCE).on_change(partial(self._changed, kind))
        return unmet

    def forget(self, pod: Key) -> None:
        for target in self._awaited_by.pop(pod, ()):
            self._waiting[target].discard(pod)
            if not self._waiting[target]:
                del self._waiting[target]

    def _changed(self, kind: type[DependencyObject], old: Object | None, new: Object | None) -> None:
        for pod in self._waiting.get((kind, new.key), ()) if new else ():
            self._wake(pod)

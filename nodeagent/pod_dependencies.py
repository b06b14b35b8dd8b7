"""Checks the ConfigMaps, Secrets and claims that a pod depends on, and wakes the pod when a missing one changes.

Reads are live, so a pod is never held by a stale cache. A kind is watched only once some pod has had to wait for it.
"""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from minikube_py.api import Key, Object
from minikube_py.api.rules.pod_dependencies import Dependency, DependencyObject
from minikube_py.api.types.core_v1 import ConfigMap, Pod, Secret
from minikube_py.client import Client
from minikube_py.runtime import Manager

from .nodes import AGENT

Reference = tuple[type[DependencyObject], str]  # An object in the pod's namespace, by kind and name.
Sources = Mapping[Reference, ConfigMap | Secret]  # Those that do not exist are left out.
_Target = tuple[type[DependencyObject], Key]


async def read_dependency(client: Client, kind: type[DependencyObject], key: Key) -> DependencyObject | None:
    if key.name in ("", ".", "..") or "/" in key.name or "%" in key.name:
        return None  # Volume references are not validated, and such a name cannot be put in a URL.
    return await client.find(kind, key.name, key.namespace)


async def read_sources(client: Client, pod: Pod, references: Iterable[Reference]) -> Sources:
    distinct = list(dict.fromkeys(references))
    reads = (read_dependency(client, kind, Key(pod.metadata.namespace, name)) for kind, name in distinct)
    found = zip(distinct, await asyncio.gather(*reads), strict=True)
    return {reference: each for reference, each in found if isinstance(each, ConfigMap | Secret)}


class DependencyTracker:
    def __init__(self, manager: Manager, wake: Callable[[Key], None]) -> None:
        self._manager = manager
        self._client = manager.client(AGENT)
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
        reads = (read_dependency(self._client, kind, key) for kind, key in distinct)
        found = dict(zip(distinct, await asyncio.gather(*reads), strict=True))
        unmet = [
            (dependency, why) for dependency, target in targets.items() if (why := dependency.problem(found[target]))
        ]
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

"""Tells when the files of a running pod may have changed: a ConfigMap, a Secret, or its own labels or annotations."""

from collections.abc import Callable
from functools import partial

from minikube_py.api import Key, Object
from minikube_py.api.rules.pod_dependencies import DependencyObject
from minikube_py.api.types.core_v1 import Pod
from minikube_py.runtime import Manager

from .cri import AnyContainer
from .volumes import named_in, volume_named

_Source = tuple[type[DependencyObject], Key]


class SourceWatch:
    def __init__(self, manager: Manager, changed: Callable[[Key], None]) -> None:
        self._manager = manager
        self._changed = changed
        self._sources_of: dict[str, set[_Source]] = {}  # By the pod's UID.
        self._readers: dict[_Source, dict[str, Key]] = {}
        self._watched: set[type[Object]] = set()

    def follow(self, pod: Pod, container: AnyContainer) -> None:
        """Call it before the files are read, so that no change is missed in between."""
        if Pod not in self._watched:
            self._watched.add(Pod)
            self._manager.informer(Pod).on_change(self._pod_changed)
        sources = self._sources_of.setdefault(pod.metadata.uid, set())
        for mount in container.volume_mounts:
            for kind, name in named_in(volume_named(pod, mount.name)):
                sources.add(source := (kind, Key(pod.metadata.namespace, name)))
                self._readers.setdefault(source, {})[pod.metadata.uid] = pod.key
                if kind not in self._watched:
                    self._watched.add(kind)
                    self._manager.metadata_informer(kind.RESOURCE).on_change(partial(self._source_changed, kind))

    def forget(self, uid: str) -> None:
        for source in self._sources_of.pop(uid, ()):
            del self._readers[source][uid]
            if not self._readers[source]:
                del self._readers[source]

    def _source_changed(self, kind: type[DependencyObject], old: Object | None, new: Object | None) -> None:
        for pod in self._readers.get((kind, new.key), {}).values() if new else ():
            self._changed(pod)

    def _pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        if old and new and new.metadata.uid in self._sources_of:
            before, after = old.metadata, new.metadata
            if (before.labels, before.annotations) != (after.labels, after.annotations):
                self._changed(new.key)

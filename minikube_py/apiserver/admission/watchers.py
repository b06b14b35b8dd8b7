"""Notes where in the log a Watcher begins, so that nothing is missed even if no controller runs yet."""

from msgspec.structs import replace

from minikube_py.api.addons.watchers_v1 import Watcher, WatcherStatus
from minikube_py.apiserver.registry.admission import Attributes, OnCreate
from minikube_py.apiserver.registry.registry import Registry


class WatcherStart(OnCreate):
    kinds = (Watcher,)

    def __init__(self, registry: Registry) -> None:
        self._storage = registry.storage

    async def validate(self, attrs: Attributes) -> None:
        attrs.object = replace(attrs.object, status=WatcherStatus(since=self._storage.revision))

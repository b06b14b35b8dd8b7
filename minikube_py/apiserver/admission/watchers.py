"""Notes where in the log a Watcher begins, so that nothing is missed even if no controller runs yet."""

from msgspec.structs import replace

from minikube_py.api.addons.watchers_v1 import Watcher, WatcherStatus
from minikube_py.apiserver.admission.chain import Attempt, OnCreate
from minikube_py.apiserver.registry import Registry


class WatcherStart(OnCreate):
    kinds = (Watcher,)

    def __init__(self, registry: Registry) -> None:
        self._storage = registry.storage

    async def validate(self, attempt: Attempt) -> None:
        attempt.object = replace(attempt.object, status=WatcherStatus(since=self._storage.revision))

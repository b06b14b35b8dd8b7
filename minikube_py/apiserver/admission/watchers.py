"""Records the revision at which a Watcher starts, so that it misses nothing even if its controller starts later."""

from msgspec.structs import replace

from minikube_py.api.addons.watchers_v1 import Watcher, WatcherStatus
from minikube_py.apiserver.admission.plugin import BuiltinPlugin
from minikube_py.apiserver.registry.admission import Attributes


class WatcherStart(BuiltinPlugin):
    kinds = (Watcher,)

    async def validate(self, attrs: Attributes) -> None:
        attrs.object = replace(attrs.object, status=WatcherStatus(since=self._registry.storage.revision))

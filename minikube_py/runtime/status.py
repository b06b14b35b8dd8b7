"""The status writer, which coalesces an object's status updates while its pods start or are replaced."""

from typing import Any

from msgspec.structs import replace

from minikube_py.api.meta.objects import Object, ObjectT
from minikube_py.api.meta.resources import Key
from minikube_py.client import Client
from minikube_py.runtime.controller import Controller
from minikube_py.runtime.informer import Informer
from minikube_py.runtime.patches import save_changes

HOLD_SECONDS = 0.05


class StatusWriter:
    """Writes the statuses of one controller's objects.

    New pods are usually ready within milliseconds, so "created" and "ready" can share a write. After `hold`, a status
    that is not final stays here for up to `HOLD_SECONDS`. The key is then requeued, and that pass writes its status.
    """

    def __init__(self, client: Client, controller: Controller[Key], informer: Informer[Any]) -> None:
        self._client = client
        self._controller = controller
        self._informer = informer
        self._deadlines: dict[Key, float] = {}
        self._unwritten: dict[Key, Any] = {}
        informer.on_change(lambda old, new: self._drop(old.key) if old and new is None else None)

    def hold(self, obj: Object) -> None:
        """Announces that the object's status is about to change again."""
        if (cached := self._informer.last_known(obj.key)) and cached.metadata.uid == obj.metadata.uid:
            self._deadlines.setdefault(obj.key, self._controller.queue.clock.now() + HOLD_SECONDS)

    def current(self, obj: ObjectT) -> ObjectT:
        """The object with the status that was last saved, even if that has not been written yet."""
        return replace(obj, status=self._unwritten[obj.key]) if obj.key in self._unwritten else obj

    async def save(self, old: Object, new: Any, *, is_final: bool = True) -> None:
        """Writes the difference through the status subresource, unless the status is held and not final."""
        key = old.key
        if not is_final and (left := self._deadlines.get(key, 0) - self._controller.queue.clock.now()) > 0:
            self._unwritten[key] = new.status
            self._controller.put_off(key, left)
        else:
            self._drop(key)
            await save_changes(self._client, old, new, subresource="status")

    def _drop(self, key: Key) -> None:
        self._deadlines.pop(key, None)
        self._unwritten.pop(key, None)

"""States of objects, each decoded once however many feeds deliver it."""

from functools import cached_property
from weakref import WeakValueDictionary

from minikube_py.api import Resource, decode
from minikube_py.api.encoding.codec import parse
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import PartialObject
from minikube_py.runtime import Manager


class ObjectState:
    def __init__(self, resource: Resource, data: bytes) -> None:
        obj = decode(PartialObject, data)
        self.key, self.revision = obj.key, int(obj.metadata.resource_version)
        self._resource, self._data = resource, data

    @cached_property
    def json(self) -> Json:
        """The whole object. It is shared, so nobody may change it."""
        # A list's items need not name their type.
        whole: Json = {"apiVersion": self._resource.api_version, "kind": self._resource.kind} | parse(self._data)
        return whole


class ObjectStates:
    """The states that some feed still holds. Each holds those of its latest batch."""

    def __init__(self, _: Manager) -> None:
        self._held = WeakValueDictionary[tuple[str, str, bytes], ObjectState]()

    def of(self, resource: Resource, data: bytes) -> ObjectState:
        if (state := self._held.get(key := (resource.api_version, resource.kind, data))) is None:
            state = self._held[key] = ObjectState(resource, data)
        return state

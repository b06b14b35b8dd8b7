"""Finds a budget's expected number of pods, from the `replicas` of the pods' owners."""

from collections.abc import Callable, Iterable
from typing import Any

from minikube_py.api import Key, NotFound, controller_of
from minikube_py.api.meta.resources import group_of
from minikube_py.api.types.apps_v1 import Deployment, ReplicaSet, StatefulSet
from minikube_py.api.types.core_v1 import ReplicationController
from minikube_py.api.types.meta_v1 import OwnerReference
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery
from minikube_py.runtime import Informer, Manager, by_controller


class UnknownScale(Exception):
    """Says why a budget cannot know how many pods to expect."""


class MissingOwner(Exception):
    def __init__(self, owner: OwnerReference) -> None:
        self.owner = owner


class Scales:
    def __init__(self, manager: Manager, client: Client, on_resize: Callable[[str], None]) -> None:
        """`on_resize` gets the UID of each owner of pods that came or went, or whose expected size has changed."""
        self._client = client
        self._on_resize = on_resize
        self._owners: dict[tuple[str, str], Informer[Any]] = {
            (kind.RESOURCE.group, kind.RESOURCE.kind): manager.informer(kind)
            for kind in (Deployment, ReplicaSet, StatefulSet, ReplicationController)
        }
        self._replica_sets = manager.informer(ReplicaSet).index(by_controller)
        for informer in self._owners.values():
            informer.on_change(self._owner_changed)

    async def expected(self, namespace: str, owners: Iterable[OwnerReference]) -> int:
        """The sum of the owners' replicas. The ReplicaSets of one Deployment count as that Deployment."""
        return sum(dict([await self._scale(namespace, each) for each in owners]).values())

    def _owner_changed(self, old: Any, new: Any) -> None:
        if old is None or new is None or old.spec.replicas != new.spec.replicas:
            meta = (new or old).metadata
            for owner in (new or old, *self._replica_sets[meta.namespace, meta.uid]):
                self._on_resize(owner.metadata.uid)

    async def _scale(self, namespace: str, owner: OwnerReference) -> tuple[str, int]:
        """The UID of the object that decides this owner's replicas, and that number."""
        if (group_of(owner.api_version), owner.kind) not in self._owners:
            return owner.uid, await self._read_scale(namespace, owner)
        if (found := self._cached(namespace, owner)) is None:
            raise MissingOwner(owner)
        if isinstance(found, ReplicaSet) and (above := controller_of(found)) and above.kind == "Deployment":
            found = self._cached(namespace, above) or found
        return found.metadata.uid, found.spec.replicas or 0

    def _cached(self, namespace: str, owner: OwnerReference) -> Any:
        informer = self._owners.get((group_of(owner.api_version), owner.kind))
        found = informer.get(Key(namespace, owner.name)) if informer else None
        return found if found and found.metadata.uid == owner.uid else None

    async def _read_scale(self, namespace: str, owner: OwnerReference) -> int:
        discovery = await Discovery.load(self._client)
        if (resource := discovery.find_kind(owner.api_version, owner.kind, any_version=True)) is None:
            raise MissingOwner(owner)
        if not discovery.has_subresource(resource, "scale"):
            raise UnknownScale(f"{resource.full_name} does not implement the scale subresource")
        where = {"namespace": namespace if resource.namespaced else "", "name": owner.name}
        try:
            scale = (await self._client.send(resource.request("get", subresource="scale", **where))).json()
        except NotFound:
            raise MissingOwner(owner) from None
        return int(scale.get("spec", {}).get("replicas", 0))

"""The scheduler's picture of claims, volumes and classes, with the choices that it is still writing."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from minikube_py.api import Key
from minikube_py.api.rules.volumes import SELECTED_NODE, capacity_bytes, class_of, matches, waits_for_consumer
from minikube_py.api.types.core_v1 import PersistentVolume, PersistentVolumeClaim
from minikube_py.api.types.storage_v1 import StorageClass
from minikube_py.runtime import Manager

VOLUMES = "volumes"  # The topic of a change to any volume or class.


class ClaimTopic(NamedTuple):
    claim: Key


def _by_claim_or_class(volume: PersistentVolume) -> Iterable[Hashable]:
    claim = volume.spec.claim_ref
    return (Key(claim.namespace, claim.name) if claim else class_of(volume),)


class Storage:
    def __init__(self, manager: Manager, wake: Callable[[Hashable], None]) -> None:
        self.version = 0
        # Choices that the caches do not show yet, by the claim.
        self.promised_nodes: dict[Key, str] = {}
        self.promised_volumes: dict[Key, str] = {}
        self.claims = manager.informer(PersistentVolumeClaim)
        self.volumes = manager.informer(PersistentVolume)
        self._classes = manager.informer(StorageClass)
        self._volumes_for = self.volumes.index(_by_claim_or_class)
        self._wake = wake
        self.claims.on_change(self._claim_changed)
        self.volumes.on_change(self._volume_changed)
        self._classes.on_change(lambda *_: self.announce(VOLUMES))

    def announce(self, topic: Hashable) -> None:
        self.version += 1
        self._wake(topic)

    def waiting_class(self, claim: PersistentVolumeClaim) -> StorageClass | None:
        """The class of an unbound claim, if that leaves the choice of a volume to the scheduler."""
        found = None if claim.spec.volume_name else self._classes.get(Key("", class_of(claim)))
        return found if waits_for_consumer(found) else None

    def selected_node(self, claim: PersistentVolumeClaim) -> str:
        return claim.metadata.annotations.get(SELECTED_NODE) or self.promised_nodes.get(claim.key, "")

    def volumes_for(self, claim: PersistentVolumeClaim) -> list[PersistentVolume]:
        """The volume that is kept for the claim, or else the free ones that would do, the smallest first."""
        for volume in self._volumes_for[claim.key]:
            if matches(volume, claim):
                return [volume]
        if promised := self.volumes.get(Key("", self.promised_volumes.get(claim.key, ""))):
            return [promised]
        taken = set(self.promised_volumes.values())
        free = (each for each in self._volumes_for[class_of(claim)] if each.metadata.name not in taken)
        return sorted((each for each in free if matches(each, claim)), key=capacity_bytes)

    def _claim_changed(self, old: PersistentVolumeClaim | None, new: PersistentVolumeClaim | None) -> None:
        claim = new or old
        assert claim is not None
        self.announce(ClaimTopic(claim.key))

    def _volume_changed(self, old: PersistentVolume | None, new: PersistentVolume | None) -> None:
        self.announce(VOLUMES)
        for volume in (old, new):
            if volume and (claim := volume.spec.claim_ref):
                self.announce(ClaimTopic(Key(claim.namespace, claim.name)))

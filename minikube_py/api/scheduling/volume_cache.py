"""The claims, volumes and classes as the scheduler sees them, with the bindings that it is still writing."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from minikube_py.api import Key, Selector
from minikube_py.api.rules.volumes import (
    SELECTED_NODE,
    capacity_bytes,
    class_of,
    matches,
    requested_bytes,
    waits_for_consumer,
)
from minikube_py.api.types.core_v1 import PersistentVolume, PersistentVolumeClaim
from minikube_py.api.types.storage_v1 import CSIDriver, CSINode, CSIStorageCapacity, StorageClass

VOLUME_CHANGED = "volume changed"  # The cluster event for a change to any volume, class or CSI object.


class ClaimChanged(NamedTuple):
    """The cluster event for a change to one claim."""

    claim: Key


def by_claim_or_class(volume: PersistentVolume) -> Iterable[Hashable]:
    claim = volume.spec.claim_ref
    return (Key(claim.namespace, claim.name) if claim else class_of(volume),)


@dataclass
class VolumeCache:
    """Lookups that the owner supplies: the scheduler's read informers, and those of `mkp why` read lists."""

    claim: Callable[[Key], PersistentVolumeClaim | None]
    volume: Callable[[Key], PersistentVolume | None]
    storage_class: Callable[[Key], StorageClass | None]
    indexed_volumes: Callable[[Hashable], Iterable[PersistentVolume]]  # Indexed with `by_claim_or_class`.
    csi_node: Callable[[Key], CSINode | None]
    csi_driver: Callable[[Key], CSIDriver | None]
    capacities: Iterable[CSIStorageCapacity]
    version: int = 0  # Rises with every change.
    # The choices that the lookups do not show yet, by claim.
    assumed_nodes: dict[Key, str] = field(default_factory=dict)
    assumed_volumes: dict[Key, str] = field(default_factory=dict)

    def waiting_class(self, claim: PersistentVolumeClaim) -> StorageClass | None:
        """The class of an unbound claim, if that leaves the choice of a volume to the scheduler."""
        found = None if claim.spec.volume_name else self.storage_class(Key("", class_of(claim)))
        return found if waits_for_consumer(found) else None

    def selected_node(self, claim: PersistentVolumeClaim) -> str:
        return claim.metadata.annotations.get(SELECTED_NODE) or self.assumed_nodes.get(claim.key, "")

    def places_with_room(self, claim: PersistentVolumeClaim, kind: StorageClass) -> list[Selector]:
        """Selects the nodes on which the class has room for the claim: all, unless its driver reports capacities."""
        driver = self.csi_driver(Key("", kind.provisioner))
        if driver is None or not driver.spec.storage_capacity:
            return [Selector()]
        return [
            Selector.of(each.node_topology)
            for each in self.capacities
            if each.storage_class_name == kind.metadata.name
            if (size := each.maximum_volume_size or each.capacity) and size.value >= requested_bytes(claim)
        ]

    def volumes_for(self, claim: PersistentVolumeClaim) -> list[PersistentVolume]:
        """The volume that is reserved for the claim, or else the free volumes that match it, smallest first."""
        for volume in self.indexed_volumes(claim.key):
            if matches(volume, claim):
                return [volume]
        if assumed := self.volume(Key("", self.assumed_volumes.get(claim.key, ""))):
            return [assumed]
        taken = set(self.assumed_volumes.values())
        free = (each for each in self.indexed_volumes(class_of(claim)) if each.metadata.name not in taken)
        return sorted((each for each in free if matches(each, claim)), key=capacity_bytes)

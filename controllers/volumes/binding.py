"""The PersistentVolume controller's binder: it gives each claim a volume, and grows the volume with the claim.

A binding is two references. The volume's is written first, and only if the volume has not changed,
so two claims never get the same one.
"""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from minikube_py.api import AlreadyExists, ApiError, Conflict, Key, replace, with_metadata
from minikube_py.api.meta.objects import ObjectT
from minikube_py.api.rules import volumes
from minikube_py.api.rules.volumes import (
    BIND_COMPLETED,
    BOUND_BY_CONTROLLER,
    SELECTED_NODE,
    capacity_bytes,
    class_of,
    is_bound,
)
from minikube_py.api.types.core_v1 import ModifyVolumeStatus, Node, PersistentVolume, PersistentVolumeClaim
from minikube_py.api.types.storage_v1 import StorageClass, VolumeAttributesClass
from minikube_py.runtime import Manager, save_changes, save_status
from minikube_py.runtime.events import object_reference

from ..shared.base import Loop
from ..shared.groups import Groups
from .provisioning import source_of, unusable_source, volume_for


class ClaimBinder(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "persistentvolume-controller")
        self._claims = manager.informer(PersistentVolumeClaim)
        self._volumes = manager.informer(PersistentVolume)
        self._classes = manager.informer(StorageClass)
        self._attributes = manager.informer(VolumeAttributesClass)
        self._nodes = manager.informer(Node)
        self._waiting = self._claims.index(class_if_waiting)
        self._naming = self._claims.index(volume_of_claim)
        clones, attributed = self._claims.index(source_of), self._claims.index(volumes.attributes_classes)
        self._free = Groups[tuple[int, int, Key]]()  # By class, in the order in which claims prefer them.
        self._reserved = self._volumes.index(claim_of_volume)
        # Volumes that a pass is taking while the cache still shows them free. Other passes look further.
        self._being_taken: set[Key] = set()
        self._controller = manager.controller(self.name, self.reconcile)
        # By class, so that many volumes that come together wake the waiting claims once.
        self._offers = manager.controller(f"{self.name}-offers", self._wake_waiting)
        self._controller.watch(self._claims)
        self._controller.watch(self._classes, lambda changed: self._waiting_for(changed.metadata.name))
        self._controller.watch(self._claims, lambda source: [each.key for each in clones[source.key]])
        self._controller.watch(self._attributes, lambda changed: [each.key for each in attributed[changed.key.name]])
        self._volumes.on_change(self._volume_changed)

    def _waiting_for(self, storage_class: str) -> Iterable[Key]:
        return [claim.key for claim in self._waiting[storage_class]]

    def _volume_changed(self, old: PersistentVolume | None, new: PersistentVolume | None) -> None:
        for volume in filter(None, (old, new)):
            self._being_taken.discard(volume.key)
            is_free = volume is new and not volume.spec.claim_ref
            self._free.file(volumes.preference(volume), [class_of(volume)] if is_free else ())
            for key in (*claim_of_volume(volume), *(claim.key for claim in self._naming[volume.key])):
                self._controller.enqueue(key)
        if new and not new.spec.claim_ref:
            self._offers.enqueue(class_of(new))

    async def _wake_waiting(self, storage_class: str) -> None:
        """Wakes the claims in turn, for as long as there is a volume left for them."""
        for key in self._waiting_for(storage_class):
            if not any(self._untaken(storage_class)):
                return
            self._controller.enqueue(key)
            await asyncio.sleep(0)

    async def reconcile(self, key: Key) -> None:
        if (claim := self._claims.get(key)) is None:
            return
        if BIND_COMPLETED in claim.metadata.annotations:
            await self._keep_bound(claim)
        elif claim.is_deleting:
            return
        elif claim.spec.volume_name:
            await self._take_named(claim)
        else:
            await self._find_or_provision(claim)

    async def _find_or_provision(self, claim: PersistentVolumeClaim) -> None:
        storage_class = self._class(claim)
        is_delayed = volumes.waits_for_consumer(storage_class)
        # The scheduler chooses for a delayed claim, since only it knows where the pod can run.
        if volume := volumes.best_volume(claim, self._reserved[claim.key]) or (
            None if is_delayed else self._first_free(claim)
        ):
            await self._bind(claim, volume)
        elif is_delayed and SELECTED_NODE not in claim.metadata.annotations:
            self.events.normal(claim, "WaitForFirstConsumer", "waiting for first consumer to be created before binding")
        elif volumes.can_provision(claim, storage_class):
            await self._provision(claim, storage_class)
        elif storage_class:
            self.events.warning(claim, "ProvisioningFailed", f"no volume plugin matched name: {volumes.NO_PROVISIONER}")
        elif class_of(claim):
            why = f'storageclass.storage.k8s.io "{class_of(claim)}" not found'
            self.events.warning(claim, "ProvisioningFailed", why)
        else:
            why = "no persistent volumes available for this claim and no storage class is set"
            self.events.normal(claim, "FailedBinding", why)

    def _first_free(self, claim: PersistentVolumeClaim) -> PersistentVolume | None:
        return next((each for each in self._untaken(class_of(claim)) if volumes.matches(each, claim)), None)

    def _untaken(self, storage_class: str) -> Iterable[PersistentVolume]:
        keys = (key for _, _, key in self._free[storage_class] if key not in self._being_taken)
        return filter(None, map(self._volumes.get, keys))

    async def _provision(self, claim: PersistentVolumeClaim, storage_class: StorageClass | None) -> None:
        for key in source_of(claim):
            if why := unusable_source(self._claims.get(key), claim):
                self.events.warning(claim, "ProvisioningFailed", f'the data source "{key.name}" {why}')
                return
        node = None
        if name := claim.metadata.annotations.get(SELECTED_NODE):
            node = self._nodes.get(Key("", name))
            if node is None:  # Without the annotation, the scheduler chooses again.
                self.events.warning(claim, "ProvisioningFailed", f'the selected node "{name}" is not found')
                kept = {key: value for key, value in claim.metadata.annotations.items() if key != SELECTED_NODE}
                await save_changes(self.client, claim, with_metadata(claim, annotations=kept), guarded=True)
                return
        volume = volume_for(claim, storage_class, node)
        with self.warning_on_failure(claim, "ProvisioningFailed"), suppress(AlreadyExists):
            await self.client.write("create", volume)  # The next pass finds it reserved.
            message = f"Successfully provisioned volume {volume.metadata.name}"
            self.events.normal(claim, "ProvisioningSucceeded", message)

    async def _take_named(self, claim: PersistentVolumeClaim) -> None:
        name = claim.spec.volume_name
        if (volume := self._volumes.get(Key("", name))) is None:
            return
        if volumes.is_reserved_for(volume, claim):
            await self._bind(claim, volume)
        elif volume.spec.claim_ref:
            self.events.warning(claim, "FailedBinding", f'volume "{name}" already bound to a different claim.')
        elif why := volumes.mismatch(volume, claim):
            self.events.warning(claim, "VolumeMismatch", f'Cannot bind to requested volume "{name}": {why}')
        else:
            await self._bind(claim, volume)

    async def _keep_bound(self, claim: PersistentVolumeClaim) -> None:
        if not (name := claim.spec.volume_name):
            return await self._mark_lost(claim, "ClaimLost", "Bound claim has lost reference to PersistentVolume.")
        volume = self._volumes.get(Key("", name)) or await self.client.find(PersistentVolume, name)
        if volume is None:
            return await self._mark_lost(claim, "ClaimLost", "Bound claim has lost its PersistentVolume.")
        if volume.spec.claim_ref and not volumes.is_reserved_for(volume, claim):
            return await self._mark_lost(claim, "ClaimMisbound", "Two claims are bound to the same volume.")
        if claim.status.phase == "Bound" and volumes.requested_bytes(claim) > capacity_bytes(claim):
            return await self._expand(claim, volume)
        if claim.status.phase == "Bound" and _changes_attributes(claim):
            return await self._modify(claim, volume)
        return await self._bind(claim, volume)

    async def _bind(self, claim: PersistentVolumeClaim, volume: PersistentVolume) -> None:
        if not (volume.spec.claim_ref and volume.spec.claim_ref.uid):
            await self._take(volume, claim)
        await save_status(self.client, volume, phase="Bound")
        marks = (BIND_COMPLETED,) if claim.spec.volume_name else (BIND_COMPLETED, BOUND_BY_CONTROLLER)
        named = replace(claim, spec=replace(claim.spec, volume_name=volume.metadata.name))
        await save_changes(self.client, claim, _marked(named, *marks))
        status = replace(claim.status, phase="Bound", access_modes=volume.spec.access_modes)
        if claim.status.phase != "Bound":
            attributes = volume.spec.volume_attributes_class_name
            status = replace(status, capacity=volume.spec.capacity, current_volume_attributes_class_name=attributes)
        await save_changes(self.client, claim, replace(claim, status=status), subresource="status")

    async def _take(self, volume: PersistentVolume, claim: PersistentVolumeClaim) -> None:
        taken = replace(volume, spec=replace(volume.spec, claim_ref=object_reference(claim)))
        if not volume.spec.claim_ref:
            taken = _marked(taken, BOUND_BY_CONTROLLER)
        self._being_taken.add(volume.key)
        try:
            await save_changes(self.client, volume, taken, guarded=True)
        except ApiError as error:
            self._being_taken.discard(volume.key)
            if isinstance(error, Conflict):
                self._offers.enqueue(class_of(volume))
            raise

    async def _expand(self, claim: PersistentVolumeClaim, volume: PersistentVolume) -> None:
        if capacity_bytes(volume) < volumes.requested_bytes(claim):
            if not ((storage_class := self._class(claim)) and storage_class.allow_volume_expansion):
                return await self._bind(claim, volume)
            capacity = {"storage": claim.spec.resources.requests["storage"]}
            await save_changes(self.client, volume, replace(volume, spec=replace(volume.spec, capacity=capacity)))
        else:
            capacity = volume.spec.capacity
        await save_status(self.client, claim, capacity=capacity)
        return self.events.normal(claim, "VolumeResizeSuccessful", "Resize volume succeeded")

    async def _modify(self, claim: PersistentVolumeClaim, volume: PersistentVolume) -> None:
        name = claim.spec.volume_attributes_class_name or None
        if name and name != claim.status.current_volume_attributes_class_name:
            if self._attributes.get(Key("", name)) is None:
                pending = ModifyVolumeStatus(target_volume_attributes_class_name=name, status="Pending")
                await save_status(self.client, claim, modify_volume_status=pending)
                return
            spec = replace(volume.spec, volume_attributes_class_name=name)
            await save_changes(self.client, volume, replace(volume, spec=spec))
            self.events.normal(claim, "VolumeModifySuccessful", f"Modified volume {volume.metadata.name} with {name}")
        await save_status(self.client, claim, current_volume_attributes_class_name=name, modify_volume_status=None)

    async def _mark_lost(self, claim: PersistentVolumeClaim, reason: str, message: str) -> None:
        if claim.status.phase != "Lost":
            await save_status(self.client, claim, phase="Lost", access_modes=(), capacity={})
            self.events.warning(claim, reason, message)

    def _class(self, claim: PersistentVolumeClaim) -> StorageClass | None:
        return self._classes.get(Key("", class_of(claim)))


def _changes_attributes(claim: PersistentVolumeClaim) -> bool:
    name, status = claim.spec.volume_attributes_class_name, claim.status
    return bool(status.modify_volume_status or (name and name != status.current_volume_attributes_class_name))


def _marked(obj: ObjectT, *annotations: str) -> ObjectT:
    return with_metadata(obj, annotations=dict.fromkeys(annotations, "yes") | obj.metadata.annotations)


def claim_of_volume(volume: PersistentVolume) -> Iterable[Key]:
    ref = volume.spec.claim_ref
    return (Key(ref.namespace, ref.name),) if ref else ()


def volume_of_claim(claim: PersistentVolumeClaim) -> Iterable[Key]:
    return (Key("", claim.spec.volume_name),) if claim.spec.volume_name else ()


def class_if_waiting(claim: PersistentVolumeClaim) -> Iterable[str]:
    return () if is_bound(claim) else (class_of(claim),)

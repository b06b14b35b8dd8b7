"""Keeps each volume's phase, and applies its reclaim policy once its claim is gone."""

from minikube_py.api import Key, replace, with_metadata
from minikube_py.api.rules.volumes import BOUND_BY_CONTROLLER, PROVISIONED_BY
from minikube_py.api.types.core_v1 import ObjectReference, PersistentVolume, PersistentVolumeClaim
from minikube_py.runtime import Manager, save_changes

from ..shared.base import Loop
from .binding import claim_of_volume


class VolumeReclaimer(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "persistentvolume-controller")
        self._claims = manager.informer(PersistentVolumeClaim)
        self._volumes = manager.informer(PersistentVolume)
        reserved = self._volumes.index(claim_of_volume)
        controller = manager.controller("persistentvolume-reclaimer", self.reconcile)
        controller.watch(self._volumes)
        controller.watch(self._claims, lambda claim: [volume.key for volume in reserved[claim.key]])

    async def reconcile(self, key: Key) -> None:
        if (volume := self._volumes.get(key)) is None:
            return
        ref = volume.spec.claim_ref
        if ref is None or not ref.uid:
            await self._set_phase(volume, "Available")
        elif (claim := await self._claim(ref)) is None:
            await self._reclaim(volume)
        elif claim.spec.volume_name not in ("", key.name):  # The claim went to another volume.
            if PROVISIONED_BY in volume.metadata.annotations:
                await self._reclaim(volume)
            else:
                await self._unbind(volume, ref)

    async def _claim(self, ref: ObjectReference) -> PersistentVolumeClaim | None:
        """The claim that `ref` names. A release cannot be undone, so the server is asked if the cache lacks it."""
        claim = self._claims.get(Key(ref.namespace, ref.name))
        if (claim is None or claim.metadata.uid != ref.uid) and ref.namespace and ref.name:
            claim = await self.client.find(PersistentVolumeClaim, ref.name, ref.namespace)
        return claim if claim and claim.metadata.uid == ref.uid else None

    async def _reclaim(self, volume: PersistentVolume) -> None:
        policy, meta = volume.spec.persistent_volume_reclaim_policy, volume.metadata
        if volume.status.phase not in ("Released", "Failed"):
            await self._set_phase(volume, "Released")
        elif policy == "Delete" and not volume.is_deleting:
            await self.client.delete(
                PersistentVolume, meta.name, uid=meta.uid, resource_version=meta.resource_version, missing_ok=True
            )
        elif policy == "Recycle" and volume.spec.claim_ref:
            await self._unbind(volume, volume.spec.claim_ref)
            self.events.normal(volume, "VolumeRecycled", "Volume recycled")

    async def _unbind(self, volume: PersistentVolume, ref: ObjectReference) -> None:
        """Frees the volume. A reservation that a user made stays, for the next claim of that name."""
        annotations = dict(volume.metadata.annotations)
        reservation = None if annotations.pop(BOUND_BY_CONTROLLER, None) else replace(ref, uid="")
        free = replace(with_metadata(volume, annotations=annotations), spec=replace(volume.spec, claim_ref=reservation))
        await save_changes(self.client, volume, free, guarded=True)

    async def _set_phase(self, volume: PersistentVolume, phase: str) -> None:
        changed = replace(volume, status=replace(volume.status, phase=phase))
        await save_changes(self.client, volume, changed, subresource="status", guarded=True)

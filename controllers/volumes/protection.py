"""The protection controllers: a finalizer keeps a claim, a volume or an attributes class while it is in use."""

import asyncio

from minikube_py.api import Key, Object, controller_of
from minikube_py.api.meta.objects import FOREGROUND_FINALIZER
from minikube_py.api.rules.volumes import (
    ATTRIBUTES_PROTECTION,
    CLAIM_PROTECTION,
    VOLUME_PROTECTION,
    attributes_classes,
    ephemeral_claim_name,
)
from minikube_py.api.types.core_v1 import PersistentVolume, PersistentVolumeClaim, Pod
from minikube_py.api.types.storage_v1 import VolumeAttributesClass
from minikube_py.client import Client
from minikube_py.runtime import Manager, add_finalizer, remove_finalizer

from ..shared.base import Loop, until_current
from .ephemeral import claims_of_pod


class ClaimProtection(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "pvc-protection-controller")
        self._claims = manager.informer(PersistentVolumeClaim)
        self._pods = manager.informer(Pod)
        self._users = self._pods.index(claims_of_pod)
        self._catching_up = asyncio.Lock()
        self._caught_up = ("", 0)  # A namespace, and a revision whose pods the cache has shown.
        controller = manager.controller(self.name, self.reconcile)
        controller.watch(self._claims)
        controller.watch(self._pods, claims_of_pod)

    async def reconcile(self, key: Key) -> None:
        if (claim := self._claims.get(key)) is None:
            return
        if claim.is_deleting and (CLAIM_PROTECTION not in claim.metadata.finalizers or await self._is_in_use(claim)):
            return
        await _protect_until_deleted(self.client, claim, CLAIM_PROTECTION)

    async def _is_in_use(self, claim: PersistentVolumeClaim) -> bool:
        if not any(_holds(pod, claim) for pod in self._users[claim.key]):
            await self._until_pods_cached(claim.metadata.namespace, int(claim.metadata.resource_version))
        return any(_holds(pod, claim) for pod in self._users[claim.key])

    async def _until_pods_cached(self, namespace: str, revision: int) -> None:
        """Waits for the pod cache, so that a pod bound just before the deletion is seen. Callers share one list."""
        async with self._catching_up:
            if self._caught_up[0] != namespace or self._caught_up[1] < revision:
                known = max(revision, self._claims.revision)
                await until_current(self.client, self._pods, namespace)
                self._caught_up = namespace, known


class VolumeProtection(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "pv-protection-controller")
        self._volumes = manager.informer(PersistentVolume)
        manager.controller(self.name, self.reconcile).watch(self._volumes)

    async def reconcile(self, key: Key) -> None:
        if (volume := self._volumes.get(key)) and not (volume.is_deleting and volume.status.phase == "Bound"):
            await _protect_until_deleted(self.client, volume, VOLUME_PROTECTION)


class AttributesClassProtection(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "vac-protection-controller")
        self._classes = manager.informer(VolumeAttributesClass)
        claims, volumes = manager.informer(PersistentVolumeClaim), manager.informer(PersistentVolume)
        self._claims, self._volumes = claims.index(_classes_used_by), volumes.index(_classes_used_by)
        controller = manager.controller(self.name, self.reconcile)
        controller.watch(self._classes)
        controller.watch(claims, _classes_used_by)
        controller.watch(volumes, _classes_used_by)

    async def reconcile(self, key: Key) -> None:
        if (found := self._classes.get(key)) and not (found.is_deleting and (self._claims[key] or self._volumes[key])):
            await _protect_until_deleted(self.client, found, ATTRIBUTES_PROTECTION)


def _classes_used_by(obj: PersistentVolumeClaim | PersistentVolume) -> list[Key]:
    return [Key("", name) for name in sorted(attributes_classes(obj))]


def _holds(pod: Pod, claim: PersistentVolumeClaim) -> bool:
    """Whether the pod keeps the claim from being deleted. An unscheduled pod does not, and a finished pod does."""
    if not pod.spec.node_name:
        return False
    name, owner = claim.metadata.name, controller_of(claim)
    is_shut_down = pod.is_deleting and pod.metadata.deletion_grace_period_seconds == 0
    is_owner = owner is not None and owner.uid == pod.metadata.uid
    if is_owner and is_shut_down and FOREGROUND_FINALIZER in pod.metadata.finalizers:
        return False  # The pod waits for the claim to go, so the claim must not wait for the pod.
    has_ephemeral = is_owner and not is_shut_down
    return any(
        volume.persistent_volume_claim.claim_name == name
        if volume.persistent_volume_claim
        else has_ephemeral and volume.ephemeral and ephemeral_claim_name(pod, volume) == name
        for volume in pod.spec.volumes
    )


async def _protect_until_deleted(client: Client, obj: Object, finalizer: str) -> None:
    await (remove_finalizer if obj.is_deleting else add_finalizer)(client, obj, finalizer)

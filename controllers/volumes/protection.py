"""Lets a deleted claim go once no pod uses it, and a deleted volume once it is not bound."""

from minikube_py.api import Key, Object, controller_of, with_metadata
from minikube_py.api.types.core_v1 import PersistentVolume, PersistentVolumeClaim, Pod
from minikube_py.api.volumes import CLAIM_PROTECTION, VOLUME_PROTECTION, ephemeral_claim_name
from minikube_py.client import Client
from minikube_py.runtime import Manager, save_changes

from ..common import Loop
from .indexes import claims_of_pod


class ClaimProtection(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "pvc-protection-controller")
        self._claims = manager.informer(PersistentVolumeClaim)
        pods = manager.informer(Pod)
        self._users = pods.index(claims_of_pod)
        controller = manager.controller(self.name, self.reconcile)
        controller.watch(self._claims)
        controller.watch(pods, claims_of_pod)

    async def reconcile(self, key: Key) -> None:
        if (claim := self._claims.get(key)) is None:
            return
        if not (claim.is_deleting and any(_holds(pod, claim) for pod in self._users[key])):
            await _protect_until_deleted(self.client, claim, CLAIM_PROTECTION)


class VolumeProtection(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "pv-protection-controller")
        self._volumes = manager.informer(PersistentVolume)
        manager.controller(self.name, self.reconcile).watch(self._volumes)

    async def reconcile(self, key: Key) -> None:
        if (volume := self._volumes.get(key)) and not (volume.is_deleting and volume.status.phase == "Bound"):
            await _protect_until_deleted(self.client, volume, VOLUME_PROTECTION)


def _holds(pod: Pod, claim: PersistentVolumeClaim) -> bool:
    """A pod that has no node yet holds nothing, while one that has finished still does."""
    if not pod.spec.node_name:
        return False
    name, owner = claim.metadata.name, controller_of(claim)
    is_shut_down = pod.is_deleting and pod.metadata.deletion_grace_period_seconds == 0
    has_ephemeral = owner is not None and owner.uid == pod.metadata.uid and not is_shut_down
    return any(
        volume.persistent_volume_claim.claim_name == name
        if volume.persistent_volume_claim
        else has_ephemeral and volume.ephemeral and ephemeral_claim_name(pod, volume) == name
        for volume in pod.spec.volumes
    )


async def _protect_until_deleted(client: Client, obj: Object, finalizer: str) -> None:
    present = obj.metadata.finalizers
    if obj.is_deleting:
        wanted = tuple(each for each in present if each != finalizer)
    else:
        wanted = present if finalizer in present else (*present, finalizer)
    await save_changes(client, obj, with_metadata(obj, finalizers=wanted), guarded=True)

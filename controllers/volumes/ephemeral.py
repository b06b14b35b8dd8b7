"""The ephemeral volume controller: it creates each generic ephemeral volume's claim, which the pod owns."""

from minikube_py.api import Key, controller_of
from minikube_py.api.rules.volumes import claim_names, ephemeral_claim_name
from minikube_py.api.types.core_v1 import PersistentVolumeClaim, PersistentVolumeClaimTemplate, Pod
from minikube_py.runtime import Manager

from ..shared.base import Loop, owned_metadata, unless_namespace_terminating


class EphemeralVolumeController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "ephemeral_volume")
        self._pods = manager.informer(Pod)
        self._claims = manager.informer(PersistentVolumeClaim)
        self._users = self._pods.index(claims_of_pod)
        self._controller = manager.controller(self.name, self.reconcile)
        self._pods.on_change(self._pod_changed)
        self._claims.on_change(self._claim_changed)

    def _pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        # A pod's volumes never change.
        if old is None and new and any(volume.ephemeral for volume in new.spec.volumes):
            self._controller.enqueue(new.key)

    def _claim_changed(self, old: PersistentVolumeClaim | None, new: PersistentVolumeClaim | None) -> None:
        if old and new is None:
            for pod in self._users[old.key]:
                self._controller.enqueue(pod.key)

    async def reconcile(self, key: Key) -> None:
        if (pod := self._pods.get(key)) is None or pod.is_deleting:
            return
        for volume in pod.spec.volumes:
            if volume.ephemeral and (template := volume.ephemeral.volume_claim_template):
                name = ephemeral_claim_name(pod, volume)
                about = f"ephemeral volume {volume.name}"
                if (claim := self._claims.get(Key(key.namespace, name))) is None:
                    await self._create(pod, name, template, about)
                elif (owner := controller_of(claim)) is None or owner.uid != pod.metadata.uid:
                    why = f"PVC {key.namespace}/{name} was not created for pod {key.namespace}/{key.name}"
                    self.events.warning(pod, "FailedBinding", f"{about}: {why} (pod is not owner)")

    async def _create(self, pod: Pod, name: str, template: PersistentVolumeClaimTemplate, about: str) -> None:
        metadata = owned_metadata(pod, name, labels=template.metadata.labels, annotations=template.metadata.annotations)
        with (
            unless_namespace_terminating(),
            self.warning_on_failure(pod, "FailedBinding", f"{about}: create PVC {name}: "),
        ):
            await self.client.write("create", PersistentVolumeClaim(metadata=metadata, spec=template.spec))


def claims_of_pod(pod: Pod) -> list[Key]:
    return [Key(pod.metadata.namespace, name) for name in claim_names(pod)]

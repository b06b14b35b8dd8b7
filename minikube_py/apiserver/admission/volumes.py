"""Admission for PersistentVolumes and their claims."""

from msgspec.structs import replace

from minikube_py.api.meta.objects import with_metadata
from minikube_py.api.meta.resources import Resource
from minikube_py.api.rules.volumes import (
    ATTRIBUTES_PROTECTION,
    CLAIM_PROTECTION,
    VOLUME_PROTECTION,
    class_of,
    requested_bytes,
)
from minikube_py.api.types.core_v1 import PersistentVolume, PersistentVolumeClaim
from minikube_py.api.types.storage_v1 import StorageClass, VolumeAttributesClass
from minikube_py.apiserver.admission.plugin import BuiltinPlugin
from minikube_py.apiserver.registry.admission import Attributes

_FINALIZERS = {
    "PersistentVolume": VOLUME_PROTECTION,
    "PersistentVolumeClaim": CLAIM_PROTECTION,
    "VolumeAttributesClass": ATTRIBUTES_PROTECTION,
}


class StorageObjectInUseProtection(BuiltinPlugin):
    """Adds the finalizer that keeps a volume, a claim or an attributes class from being deleted while it is in use."""

    kinds = (PersistentVolume, PersistentVolumeClaim, VolumeAttributesClass)

    async def mutate(self, attrs: Attributes) -> None:
        finalizer, present = _FINALIZERS[attrs.object.kind], attrs.object.metadata.finalizers
        if finalizer not in present:
            attrs.object = with_metadata(attrs.object, finalizers=(*present, finalizer))


class VolumePhaseTime(BuiltinPlugin):
    """Sets a volume's lastPhaseTransitionTime."""

    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        return resource == PersistentVolume.RESOURCE and subresource == "status"

    async def mutate(self, attrs: Attributes) -> None:
        was, now = attrs.old.status, attrs.object.status
        if now.last_phase_transition_time in (None, was.last_phase_transition_time):
            since = was.last_phase_transition_time if now.phase == was.phase else self._registry.clock.timestamp()
            attrs.object = replace(attrs.object, status=replace(now, last_phase_transition_time=since))


class PersistentVolumeClaimResize(BuiltinPlugin):
    """Lets a claim grow only if its StorageClass allows expansion."""

    kinds = (PersistentVolumeClaim,)
    operations = ("UPDATE",)

    async def validate(self, attrs: Attributes) -> None:
        if requested_bytes(attrs.object) > requested_bytes(attrs.old):
            storage_class = self._registry.storage.find(StorageClass, class_of(attrs.old))
            if storage_class is None or not storage_class.allow_volume_expansion:
                raise attrs.forbidden(
                    "only dynamically provisioned pvc can be resized and "
                    "the storageclass that provisions the pvc must support resize"
                )

"""Rules about claims and volumes that several components apply."""

from collections.abc import Iterable, Iterator

from minikube_py.api.meta.resources import Key
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.types.core_v1 import PersistentVolume, PersistentVolumeClaim, Pod, Volume
from minikube_py.api.types.storage_v1 import StorageClass

DEFAULT_CLASS_MARKS = (
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
)
CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"
PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
NO_PROVISIONER = "kubernetes.io/no-provisioner"
CLAIM_PROTECTION = "kubernetes.io/pvc-protection"
VOLUME_PROTECTION = "kubernetes.io/pv-protection"
ATTRIBUTES_PROTECTION = "kubernetes.io/vac-protection"


def attributes_classes(obj: PersistentVolumeClaim | PersistentVolume) -> set[str]:
    """The VolumeAttributesClasses that a volume or a claim has, asks for, or is changing to."""
    names = {obj.spec.volume_attributes_class_name}
    if isinstance(obj, PersistentVolumeClaim):
        change = obj.status.modify_volume_status
        names.add(obj.status.current_volume_attributes_class_name)
        names.add(change.target_volume_attributes_class_name if change else None)
    return set(filter(None, names))


def class_of(obj: PersistentVolumeClaim | PersistentVolume) -> str:
    return obj.metadata.annotations.get(CLASS_ANNOTATION, obj.spec.storage_class_name or "")


def requested_bytes(claim: PersistentVolumeClaim) -> int:
    storage = claim.spec.resources.requests.get("storage")
    return storage.value if storage else 0


def capacity_bytes(obj: PersistentVolumeClaim | PersistentVolume) -> int:
    storage = (obj.spec if isinstance(obj, PersistentVolume) else obj.status).capacity.get("storage")
    return storage.value if storage else 0


def ephemeral_claim_name(pod: Pod, volume: Volume) -> str:
    return f"{pod.metadata.name}-{volume.name}"


def claim_names(pod: Pod) -> Iterator[str]:
    for volume in pod.spec.volumes:
        if volume.persistent_volume_claim:
            yield volume.persistent_volume_claim.claim_name
        elif volume.ephemeral:
            yield ephemeral_claim_name(pod, volume)


def is_bound(claim: PersistentVolumeClaim) -> bool:
    return bool(claim.spec.volume_name) and BIND_COMPLETED in claim.metadata.annotations


def is_reserved_for(volume: PersistentVolume, claim: PersistentVolumeClaim) -> bool:
    ref = volume.spec.claim_ref
    return ref is not None and (ref.namespace, ref.name) == claim.key and ref.uid in ("", claim.metadata.uid)


def waits_for_consumer(storage_class: StorageClass | None) -> bool:
    return storage_class is not None and storage_class.volume_binding_mode == "WaitForFirstConsumer"


def can_provision(claim: PersistentVolumeClaim, storage_class: StorageClass | None) -> bool:
    """Whether a volume may be provisioned, given the claim's class if that exists. The class "" means no."""
    if storage_class is not None:
        return storage_class.provisioner != NO_PROVISIONER
    return claim.spec.storage_class_name is None and CLASS_ANNOTATION not in claim.metadata.annotations


def mismatch(volume: PersistentVolume, claim: PersistentVolumeClaim) -> str:
    """Why the volume cannot serve the claim, or "" if it can. Labels and reservations are not looked at."""
    if volume.is_deleting:
        return f'the volume is marked for deletion "{volume.metadata.name}"'
    if capacity_bytes(volume) < requested_bytes(claim):
        return "requested PV is too small"
    # A volume that is reserved for the claim may have any class.
    if class_of(volume) != class_of(claim) and not is_reserved_for(volume, claim):
        return "storageClassName does not match"
    if (volume.spec.volume_attributes_class_name or "") != (claim.spec.volume_attributes_class_name or ""):
        return "volumeAttributesClassName does not match"
    if (volume.spec.volume_mode or "Filesystem") != (claim.spec.volume_mode or "Filesystem"):
        return "incompatible volumeMode"
    if not set(claim.spec.access_modes) <= set(volume.spec.access_modes):
        return "incompatible accessMode"
    return ""


def matches(volume: PersistentVolume, claim: PersistentVolumeClaim) -> bool:
    """Whether a claim that names no volume may take this one."""
    if volume.spec.claim_ref:
        return is_reserved_for(volume, claim) and not mismatch(volume, claim)
    selector = claim.spec.selector
    return not mismatch(volume, claim) and (selector is None or Selector.of(selector).matches(volume.metadata.labels))


def preference(volume: PersistentVolume) -> tuple[int, int, Key]:
    """A sort key by which the volume that a claim would rather have comes first."""
    return len(volume.spec.access_modes), capacity_bytes(volume), volume.key


def best_volume(claim: PersistentVolumeClaim, volumes: Iterable[PersistentVolume]) -> PersistentVolume | None:
    """A volume reserved for the claim, or else the smallest of the matching ones with the fewest access modes."""
    return min(
        (volume for volume in volumes if matches(volume, claim)),
        key=lambda each: (not each.spec.claim_ref, preference(each)),
        default=None,
    )

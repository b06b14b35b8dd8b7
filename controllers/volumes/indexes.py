"""How claims, volumes and pods are looked up."""

from collections.abc import Iterable

from minikube_py.api import Key
from minikube_py.api.rules.volumes import claim_names, class_of, is_bound
from minikube_py.api.types.core_v1 import PersistentVolume, PersistentVolumeClaim, Pod


def claims_of_pod(pod: Pod) -> Iterable[Key]:
    return [Key(pod.metadata.namespace, name) for name in claim_names(pod)]


def claim_of_volume(volume: PersistentVolume) -> Iterable[Key]:
    ref = volume.spec.claim_ref
    return (Key(ref.namespace, ref.name),) if ref else ()


def volume_of_claim(claim: PersistentVolumeClaim) -> Iterable[Key]:
    return (Key("", claim.spec.volume_name),) if claim.spec.volume_name else ()


def class_if_free(volume: PersistentVolume) -> Iterable[str]:
    return () if volume.spec.claim_ref else (class_of(volume),)


def class_if_waiting(claim: PersistentVolumeClaim) -> Iterable[str]:
    return () if is_bound(claim) else (class_of(claim),)

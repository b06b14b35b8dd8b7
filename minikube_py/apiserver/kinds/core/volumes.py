"""PersistentVolumes."""

import posixpath
from collections.abc import Sequence

from msgspec.structs import replace

from minikube_py.api.encoding.codec import to_dict
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.volumes import CLASS_ANNOTATION, class_of
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.core.claim_spec import access_mode_errors, size_errors
from minikube_py.apiserver.kinds.core.pods.defaults import rounded
from minikube_py.apiserver.kinds.core.pods.validation.scheduling import node_selector_errors
from minikube_py.apiserver.kinds.core.pods.warnings import node_term_warnings, source_warnings
from minikube_py.apiserver.kinds.core.volume_claims import format_access_modes
from minikube_py.apiserver.kinds.core.volume_sources import MOUNT_OPTIONS, source_errors, sources_of
from minikube_py.apiserver.kinds.shared import indexed, optional_name, present
from minikube_py.apiserver.kinds.shared.columns import UNSET
from minikube_py.apiserver.kinds.shared.node_labels import STABLE_NODE_LABELS
from minikube_py.apiserver.registry.defaults import fill
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.registry.subresources import StatusSubresource

_DEPRECATED_ANNOTATIONS = {
    CLASS_ANNOTATION: 'deprecated since v1.8; use "storageClassName" attribute instead',
    MOUNT_OPTIONS: 'deprecated since v1.31; use "mountOptions" attribute instead',
}


def _claim(volume: v1.PersistentVolume) -> str:
    claim = volume.spec.claim_ref
    return f"{claim.namespace}/{claim.name}" if claim else ""


class PersistentVolumes(Strategy[v1.PersistentVolume]):
    type = v1.PersistentVolume
    warns_on_every_update = True
    subresources = (StatusSubresource(),)
    returns_deleted_object = True
    columns = (
        Column("Capacity", lambda volume: volume.spec.capacity.get("storage", "0")),
        Column("Access Modes", lambda volume: format_access_modes(volume.spec.access_modes)),
        Column("Reclaim Policy", lambda volume: volume.spec.persistent_volume_reclaim_policy),
        Column("Status", lambda volume: "Terminating" if volume.is_deleting else volume.status.phase),
        Column("Claim", _claim),
        Column("StorageClass", lambda volume: class_of(volume)),
        Column("VolumeAttributesClass", lambda volume: volume.spec.volume_attributes_class_name or UNSET),
        Column("Reason", lambda volume: volume.status.reason),
        AGE,
        Column("VolumeMode", lambda volume: volume.spec.volume_mode, wide=True),
    )

    def default(self, volume: v1.PersistentVolume) -> v1.PersistentVolume:
        spec = fill(super().default(volume).spec, persistent_volume_reclaim_policy="Retain", volume_mode="Filesystem")
        spec = replace(spec, capacity=rounded(spec.capacity))
        return replace(volume, spec=spec, status=fill(volume.status, phase="Pending"))

    def status_on_create(self, volume: v1.PersistentVolume) -> v1.PersistentVolumeStatus:
        return v1.PersistentVolumeStatus(phase="Pending", last_phase_transition_time=volume.metadata.creation_timestamp)

    def validate(self, volume: v1.PersistentVolume) -> Errors:
        spec = volume.spec
        yield from present("spec.accessModes", spec.access_modes)
        yield from access_mode_errors("spec.accessModes", spec.access_modes)
        yield from _capacity_errors(spec)
        policy, at = spec.persistent_volume_reclaim_policy, "spec.persistentVolumeReclaimPolicy"
        yield from check.one_of(at, policy, ("Delete", "Recycle", "Retain"))
        if policy == "Recycle" and spec.host_path and not posixpath.normpath(spec.host_path.path).strip("/"):
            yield check.forbidden(at, "may not be 'recycle' for a hostPath mount of '/'")
        yield from _affinity_errors(spec)
        yield from source_errors(volume)
        yield from optional_name("spec.storageClassName", spec.storage_class_name)
        yield from check.one_of("spec.volumeMode", spec.volume_mode, ("Block", "Filesystem"))
        if (attributes := spec.volume_attributes_class_name) is not None:
            yield from present("spec.volumeAttributesClassName", attributes, "an empty string is disallowed")
            yield from optional_name("spec.volumeAttributesClassName", attributes)
            yield from present("spec.csi", spec.csi, "has to be specified when using volumeAttributesClassName")

    def validate_update(self, old: v1.PersistentVolume, new: v1.PersistentVolume) -> Errors:
        was, now = old.spec, new.spec
        if was.csi and now.csi:  # The one part of a source that can be added later.
            was = replace(was, csi=fill(was.csi, controller_expand_secret_ref=now.csi.controller_expand_secret_ref))
        if sources_of(was) != sources_of(now):
            why = "spec.persistentvolumesource is immutable after creation"
            yield check.forbidden("spec.persistentvolumesource", why)
        yield from check.immutable("volumeMode", was.volume_mode, now.volume_mode)
        if was.node_affinity and not _is_kept(was.node_affinity, now.node_affinity):
            why = "field is immutable, except for updating from beta label to GA"
            yield check.invalid("nodeAffinity", now.node_affinity, why)
        if was.volume_attributes_class_name is not None and now.volume_attributes_class_name is None:
            yield check.forbidden("spec.volumeAttributesClassName", "update from non-nil value to nil is forbidden")

    def warnings(self, volume: v1.PersistentVolume) -> Sequence[str]:
        found = list(source_warnings("spec", sorted(sources_of(volume.spec).keys() - {"flocker", "quobyte"})))
        for key, advice in _DEPRECATED_ANNOTATIONS.items():
            if key in volume.metadata.annotations:
                found.append(f"metadata.annotations[{key}]: {advice}")
        if (affinity := volume.spec.node_affinity) and affinity.required:
            for at, term in indexed(
                "spec.nodeAffinity.required.nodeSelectorTerms", affinity.required.node_selector_terms
            ):
                found += node_term_warnings(at, term)
        if volume.spec.persistent_volume_reclaim_policy == "Recycle":
            found.append(
                "spec.persistentVolumeReclaimPolicy: The Recycle reclaim policy is deprecated. "
                "Instead, the recommended approach is to use dynamic provisioning."
            )
        return found


def _is_kept(old: v1.VolumeNodeAffinity, new: v1.VolumeNodeAffinity | None) -> bool:
    """Whether the affinity is the same, but for beta labels that have been replaced by their stable ones."""
    was, now = to_dict(old), to_dict(new)
    for before, after in zip(_expressions(was), _expressions(now), strict=False):
        if STABLE_NODE_LABELS.get(before["key"], "") == after["key"]:
            before["key"] = after["key"]
    return bool(was == now)


def _expressions(affinity: Json | None) -> list[Json]:
    terms = (affinity or {}).get("required", {}).get("nodeSelectorTerms") or ()
    return [each for term in terms for each in term.get("matchExpressions", ())]


def _capacity_errors(spec: v1.PersistentVolumeSpec) -> Errors:
    yield from present("spec.capacity", spec.capacity)
    if spec.capacity.keys() != {"storage"}:
        yield check.unsupported("spec.capacity", spec.capacity or None, ["storage"])
    for name, amount in spec.capacity.items():
        yield from size_errors(f"spec.capacity[{name}]", amount)
        if amount.nano <= 0:
            yield check.invalid(f"spec.capacity[{name}]", amount, "must be greater than zero")


def _affinity_errors(spec: v1.PersistentVolumeSpec) -> Errors:
    if spec.node_affinity is None:
        return
    if spec.node_affinity.required is None:
        yield check.required("spec.nodeAffinity.required", "must specify required node constraints")
    else:
        yield from node_selector_errors("spec.nodeAffinity.required", spec.node_affinity.required)

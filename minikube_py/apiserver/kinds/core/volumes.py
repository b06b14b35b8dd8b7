"""PersistentVolumes."""

import posixpath
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.rules.volumes import class_of
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.core.claim_spec import access_mode_errors
from minikube_py.apiserver.kinds.core.pods.defaults import rounded
from minikube_py.apiserver.kinds.core.pods.validation.drivers import driver_errors
from minikube_py.apiserver.kinds.core.pods.validation.scheduling import node_selector_errors
from minikube_py.apiserver.kinds.core.pods.warnings import source_warnings
from minikube_py.apiserver.kinds.core.volume_claims import format_access_modes
from minikube_py.apiserver.kinds.shared import alternatives, optional_name, present, required_name
from minikube_py.apiserver.kinds.shared.columns import UNSET
from minikube_py.apiserver.registry.defaults import fill
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.registry.subresources import StatusSubresource

# These sources follow the rules of their twins in a pod.
_TWINS: dict[type, Any] = {
    v1.AzureFilePersistentVolumeSource: v1.AzureFileVolumeSource,
    v1.CephFSPersistentVolumeSource: v1.CephFSVolumeSource,
    v1.CinderPersistentVolumeSource: v1.CinderVolumeSource,
    v1.FlexPersistentVolumeSource: v1.FlexVolumeSource,
    v1.GlusterfsPersistentVolumeSource: v1.GlusterfsVolumeSource,
    v1.ISCSIPersistentVolumeSource: v1.ISCSIVolumeSource,
    v1.RBDPersistentVolumeSource: v1.RBDVolumeSource,
    v1.ScaleIOPersistentVolumeSource: v1.ScaleIOVolumeSource,
    v1.StorageOSPersistentVolumeSource: v1.StorageOSVolumeSource,
}


def _claim(volume: v1.PersistentVolume, now: float) -> str:
    claim = volume.spec.claim_ref
    return f"{claim.namespace}/{claim.name}" if claim else ""


class PersistentVolumes(Strategy[v1.PersistentVolume]):
    type = v1.PersistentVolume
    subresources = (StatusSubresource(),)
    returns_deleted_object = True
    columns = (
        Column("Capacity", lambda volume, _: volume.spec.capacity["storage"]),
        Column("Access Modes", lambda volume, _: format_access_modes(volume.spec.access_modes)),
        Column("Reclaim Policy", lambda volume, _: volume.spec.persistent_volume_reclaim_policy),
        Column("Status", lambda volume, _: "Terminating" if volume.is_deleting else volume.status.phase),
        Column("Claim", _claim),
        Column("StorageClass", lambda volume, _: class_of(volume)),
        Column("VolumeAttributesClass", lambda volume, _: volume.spec.volume_attributes_class_name or UNSET),
        Column("Reason", lambda volume, _: volume.status.reason),
        AGE,
        Column("VolumeMode", lambda volume, _: volume.spec.volume_mode, wide=True),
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
        yield from _one_source_errors(spec)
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
        if _sources(was) != _sources(now):
            why = "spec.persistentvolumesource is immutable after creation"
            yield check.forbidden("spec.persistentvolumesource", why)
        yield from check.immutable("volumeMode", was.volume_mode, now.volume_mode)
        if was.node_affinity and was.node_affinity != now.node_affinity:
            why = "field is immutable, except for updating from beta label to GA"
            yield check.invalid("nodeAffinity", now.node_affinity, why)

    def warnings(self, volume: v1.PersistentVolume) -> Sequence[str]:
        found = list(source_warnings("spec", _sources(volume.spec)))
        if volume.spec.persistent_volume_reclaim_policy == "Recycle":
            found.append(
                "spec.persistentVolumeReclaimPolicy: The Recycle reclaim policy is deprecated. "
                "Instead, the recommended approach is to use dynamic provisioning."
            )
        return found


def _sources(spec: v1.PersistentVolumeSpec) -> dict[str, Any]:
    return alternatives(replace(spec, claim_ref=None, node_affinity=None))


def _capacity_errors(spec: v1.PersistentVolumeSpec) -> Errors:
    yield from present("spec.capacity", spec.capacity)
    if spec.capacity.keys() != {"storage"}:
        yield check.unsupported("spec.capacity", spec.capacity or None, ["storage"])
    for name, amount in spec.capacity.items():
        if amount.nano <= 0:
            yield check.invalid(f"spec.capacity[{name}]", amount, "must be greater than zero")


def _affinity_errors(spec: v1.PersistentVolumeSpec) -> Errors:
    if spec.node_affinity is None:
        if spec.local:
            yield check.required("spec.nodeAffinity", "Local volume requires node affinity")
    elif spec.node_affinity.required is None:
        yield check.required("spec.nodeAffinity.required", "must specify required node constraints")
    else:
        yield from node_selector_errors("spec.nodeAffinity.required", spec.node_affinity.required)


def _one_source_errors(spec: v1.PersistentVolumeSpec) -> Errors:
    if not (sources := _sources(spec)):
        yield check.required("spec", "must specify a volume type")
        return
    first, *others = sources
    yield from _source_errors(
        "spec.persistentDisk" if first == "gcePersistentDisk" else f"spec.{first}", sources[first]
    )
    yield from (check.forbidden(f"spec.{name}", "may not specify more than 1 volume type") for name in others)


def _source_errors(path: str, source: Any) -> Errors:
    if isinstance(source, v1.LocalVolumeSource):
        yield from driver_errors(path, v1.HostPathVolumeSource(path=source.path))
    elif isinstance(source, v1.CSIPersistentVolumeSource):
        yield from driver_errors(path, v1.CSIVolumeSource(driver=source.driver))
        yield from present(f"{path}.volumeHandle", source.volume_handle)
        for field, secret in alternatives(source).items():
            yield from required_name(f"{path}.{field}.name", secret.name, names.dns_subdomain)
            yield from required_name(f"{path}.{field}.namespace", secret.namespace)
    elif twin := _TWINS.get(type(source)):
        yield from driver_errors(path, twin(**{name: getattr(source, name) for name in twin.__struct_fields__}))
    else:
        yield from driver_errors(path, source)

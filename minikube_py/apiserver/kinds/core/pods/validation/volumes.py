"""Volumes, and the sources that the node itself provides."""

from typing import Any

from minikube_py.api.encoding.memo import memoized_by_value
from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.encoding.empty_lists import SENT_EMPTY
from minikube_py.apiserver.kinds.core.claim_spec import claim_spec_errors
from minikube_py.apiserver.kinds.core.pods.validation.common import descending_path
from minikube_py.apiserver.kinds.core.pods.validation.drivers import LONG_ISCSI_NAME, driver_errors
from minikube_py.apiserver.kinds.core.pods.validation.env import (
    VOLUME_FIELDS,
    field_reference_errors,
    resource_reference_errors,
)
from minikube_py.apiserver.kinds.shared import (
    alternatives,
    by_json_name,
    indexed,
    present,
    repeats,
    required_name,
    token_lifetime_errors,
)

# Of several sources, the first in this order counts and the others are refused.
_SOURCES = """
    emptyDir hostPath gitRepo gcePersistentDisk awsElasticBlockStore secret nfs iscsi glusterfs flocker
    persistentVolumeClaim rbd cinder cephfs quobyte downwardAPI fc flexVolume configMap azureFile vsphereVolume
    photonPersistentDisk portworxVolume azureDisk storageos projected scaleIO csi ephemeral
""".split()  # noqa: SIM905
_NAME_IN_ERRORS = {"gcePersistentDisk": "persistentDisk"}
_NAME_WHEN_EXTRA = {"cephfs": "cephFS", "downwardAPI": "downwarAPI"}  # Kubernetes' own spellings.
_BLANK_METADATA = by_json_name(v1.PersistentVolumeClaimTemplate().metadata)


def volume_errors(path: str, volumes: tuple[v1.Volume, ...], valid: dict[str, v1.Volume]) -> Errors:
    """Validates the volumes, and adds the valid ones to `valid`."""
    for at, volume in indexed(path, volumes):
        errors = [*_one_source(at, volume), *required_name(f"{at}.name", volume.name)]
        if volume.name in valid:
            errors.append(check.duplicate(f"{at}.name", volume.name))
        if not errors:
            valid[volume.name] = volume
        yield from errors


def _one_source(path: str, volume: v1.Volume) -> Errors:
    if not (sources := alternatives(volume)):
        yield check.required(path, "must specify a volume type")
        return
    first, *others = sorted(sources, key=_SOURCES.index)
    yield from _source(f"{path}.{_NAME_IN_ERRORS.get(first, first)}", sources[first])
    for name in others:
        yield check.forbidden(f"{path}.{_NAME_WHEN_EXTRA.get(name, name)}", "may not specify more than 1 volume type")
    iscsi = volume.iscsi
    if iscsi and iscsi.initiator_name is not None and len(f"{volume.name}:{iscsi.target_portal}") > 64:
        yield check.invalid(f"{path}.name", volume.name, LONG_ISCSI_NAME)


def _source(path: str, source: Any) -> Errors:
    yield from _mode(f"{path}.defaultMode", getattr(source, "default_mode", None))
    match source:
        case v1.EmptyDirVolumeSource():
            if source.size_limit and source.size_limit.nano < 0:
                yield check.forbidden(f"{path}.sizeLimit", "SizeLimit field must be a valid resource quantity")
        case v1.SecretVolumeSource():
            yield from present(f"{path}.secretName", source.secret_name)
            yield from _files(path, source)
        case v1.ConfigMapVolumeSource():
            yield from present(f"{path}.name", source.name)
            yield from _files(path, source)
        case v1.DownwardAPIVolumeSource():
            yield from _files(path, source)
        case v1.ProjectedVolumeSource():
            yield from _projected_errors(source, path)
        case v1.EphemeralVolumeSource():
            yield from _claim_template(f"{path}.volumeClaimTemplate", source.volume_claim_template)
        case _:
            yield from driver_errors(path, source)


def _mode(path: str, mode: int | None) -> Errors:
    if mode is not None and not 0 <= mode <= 0o777:
        yield check.invalid(path, mode, "must be a number between 0 and 0777 (octal), both inclusive")


def _file_name(path: str, file: str) -> Errors:
    yield from present(path, file)
    yield from descending_path(path, file)
    if file.startswith("..") and not file.startswith("../"):
        yield check.invalid(path, file, "must not start with '..'")


def _files(path: str, source: Any) -> Errors:
    for at, item in indexed(f"{path}.items", source.items):
        if isinstance(item, v1.KeyToPath):
            yield from present(f"{at}.key", item.key)
        else:
            at = path  # Kubernetes leaves out which item it was.
            yield from _downward_reference(at, item)
        yield from _file_name(f"{at}.path", item.path)
        yield from _mode(f"{at}.mode", item.mode)


def _downward_reference(path: str, file: v1.DownwardAPIVolumeFile) -> Errors:
    if file.field_ref:
        yield from field_reference_errors(f"{path}.fieldRef", file.field_ref, VOLUME_FIELDS)
        if file.resource_field_ref:
            yield check.invalid(path, "resource", "fieldRef and resourceFieldRef can not be specified simultaneously")
    elif file.resource_field_ref:
        yield from resource_reference_errors(f"{path}.resourceFieldRef", file.resource_field_ref, in_volume=True)
    else:
        yield check.required(path, "one of fieldRef and resourceFieldRef is required")


@memoized_by_value  # Nearly every pod has the same one, for its token.
def _projected_errors(volume: v1.ProjectedVolumeSource, path: str) -> Errors:
    return check.gathered(_projected(path, volume))


def _projected(path: str, volume: v1.ProjectedVolumeSource) -> Errors:
    seen: set[str] = set()
    for at, projection in indexed(f"{path}.sources", volume.sources or ()):
        sources = alternatives(projection)
        for name, source in sorted(sources.items(), key=lambda each: each[0] == "downwardAPI"):
            if isinstance(source, v1.ServiceAccountTokenProjection):
                yield from token_lifetime_errors(f"{at}.{name}.expirationSeconds", source.expiration_seconds)
                yield from _file_name(f"{path}.path", source.path)
                continue
            if name != "downwardAPI":
                yield from present(f"{at}.{name}.name", source.name)
            yield from _files(f"{at}.{name}", source)
            for item in source.items:
                if item.path and repeats(item.path, seen):
                    yield check.invalid(path, getattr(source, "name", item.path), "conflicting duplicate paths")
        if len(sources) > 1:
            yield check.forbidden(at, "may not specify more than 1 volume type per source")


def _claim_template(path: str, template: v1.PersistentVolumeClaimTemplate | None) -> Errors:
    if template is None:
        yield check.required(path)
        return
    yield from check.annotations(f"{path}.metadata.annotations", template.metadata.annotations)
    yield from check.labels(f"{path}.metadata.labels", template.metadata.labels)
    for name, value in by_json_name(template.metadata).items():
        if name not in ("labels", "annotations") and (value != _BLANK_METADATA[name] or value is SENT_EMPTY):
            yield check.forbidden(f"{path}.metadata.{'uID' if name == 'uid' else name}", "cannot be set")
    yield from claim_spec_errors(f"{path}.spec", template.spec)


def claim_name_errors(pod: v1.Pod) -> Errors:
    """An ephemeral volume's claim is named after the pod and the volume."""
    claims = set()
    for index, volume in enumerate(pod.spec.volumes):
        if volume.ephemeral and volume.name and pod.metadata.name:
            claims.add(claim := f"{pod.metadata.name}-{volume.name}")
            for complaint in names.dns_subdomain(claim):
                why = f"PVC name {check.shown(claim)}: {complaint}"
                yield check.invalid(f"spec.volumes[{index}].name", volume.name, why)
    for at, volume in indexed("spec.volumes", pod.spec.volumes if claims else ()):
        if volume.persistent_volume_claim and (claim := volume.persistent_volume_claim.claim_name) in claims:
            why = "must not reference a PVC that gets created for an ephemeral volume"
            yield check.invalid(f"{at}.persistentVolumeClaim.claimName", claim, why)

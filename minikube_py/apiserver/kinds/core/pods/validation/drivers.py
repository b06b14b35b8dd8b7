"""The sources of a volume that live outside the pod: host paths, disks and network file systems."""

import re
from typing import Any

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.kinds.core.pods.validation.common import descending_path, without_backsteps
from minikube_py.apiserver.kinds.shared import (
    between,
    by_json_name,
    driver_name_errors,
    optional_name,
    present,
    required_name,
)

LONG_ISCSI_NAME = (
    "Total length of <volume name>:<iscsi.targetPortal> must be under 64 characters "
    "if iscsi.initiatorName is specified."
)

_REQUIRED: dict[type, tuple[str, ...]] = {
    v1.AWSElasticBlockStoreVolumeSource: ("volumeID",),
    v1.AzureDiskVolumeSource: ("diskName", "diskURI"),
    v1.AzureFileVolumeSource: ("secretName", "shareName"),
    v1.CephFSVolumeSource: ("monitors",),
    v1.CinderVolumeSource: ("volumeID",),
    v1.FlexVolumeSource: ("driver",),
    v1.GCEPersistentDiskVolumeSource: ("pdName",),
    v1.GitRepoVolumeSource: ("repository",),
    v1.GlusterfsVolumeSource: ("endpoints", "path"),
    v1.HostPathVolumeSource: ("path",),
    v1.ISCSIVolumeSource: ("targetPortal", "iqn"),
    v1.NFSVolumeSource: ("server", "path"),
    v1.PersistentVolumeClaimVolumeSource: ("claimName",),
    v1.PhotonPersistentDiskVolumeSource: ("pdID",),
    v1.PortworxVolumeSource: ("volumeID",),
    v1.QuobyteVolumeSource: ("volume",),
    v1.RBDVolumeSource: ("monitors", "image"),
    v1.ScaleIOVolumeSource: ("gateway", "system", "volumeName"),
    v1.VsphereVirtualDiskVolumeSource: ("volumePath",),
}
_HOST_PATH_TYPES = ("", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket")
_ISCSI_NAMES = {
    "iqn": r"iqn\.\d{4}-\d{2}\.[A-Za-z0-9.-]+:[^,;*&$|\s]+",
    "eui": r"eui.[A-Za-z0-9]{16}",
    "naa": r"naa.[A-Za-z0-9]{32}",
}


def driver_errors(path: str, source: Any) -> Errors:
    fields = by_json_name(source)
    for name in _REQUIRED.get(type(source), ()):
        yield from present(f"{path}.{name}", fields[name])
    match source:
        case v1.HostPathVolumeSource() if source.path:
            yield from without_backsteps(f"{path}.path", source.path)
            yield from check.one_of(f"{path}.type", source.type, _HOST_PATH_TYPES)
        case v1.GitRepoVolumeSource():
            yield from descending_path(f"{path}.directory", source.directory)
        case v1.GCEPersistentDiskVolumeSource() | v1.AWSElasticBlockStoreVolumeSource():
            yield from between(f"{path}.partition", source.partition or None, 1, 255)
        case v1.NFSVolumeSource() if not source.path.startswith("/"):
            yield check.invalid(f"{path}.path", source.path, "must be an absolute path")
        case v1.ISCSIVolumeSource():
            yield from _iscsi(path, source)
        case v1.FCVolumeSource():
            yield from _fibre_channel(path, source)
        case v1.FlockerVolumeSource():
            yield from _flocker(path, source)
        case v1.QuobyteVolumeSource():
            yield from _quobyte(path, source)
        case v1.AzureDiskVolumeSource():
            yield from _azure_disk(path, source)
        case v1.FlexVolumeSource():
            yield from _flex_options(f"{path}.options", source.options)
        case v1.CinderVolumeSource() if source.secret_ref:
            yield from present(f"{path}.secretRef.name", source.secret_ref.name)
        case v1.StorageOSVolumeSource():
            yield from required_name(f"{path}.volumeName", source.volume_name)
            yield from optional_name(f"{path}.volumeNamespace", source.volume_namespace, names.dns_label)
            if source.secret_ref:
                yield from present(f"{path}.secretRef.name", source.secret_ref.name)
        case v1.CSIVolumeSource():
            yield from _csi(path, source)


def _csi(path: str, source: v1.CSIVolumeSource) -> Errors:
    yield from driver_name_errors(f"{path}.driver", source.driver)
    if secret := source.node_publish_secret_ref:
        yield from present(f"{path}.nodePublishSecretRef.name", secret.name)
        yield from optional_name(f"{path}.name", secret.name)


def _iscsi(path: str, source: v1.ISCSIVolumeSource) -> Errors:
    for field, name in (("iqn", source.iqn or None), ("initiatorname", source.initiator_name)):
        if name is not None and name[:3] not in _ISCSI_NAMES:
            yield check.invalid(f"{path}.{field}", name, "must be valid format starting with iqn, eui, or naa")
        elif name is not None and not re.fullmatch(_ISCSI_NAMES[name[:3]], name):
            yield check.invalid(f"{path}.{field}", name, "must be valid format")
    yield from between(f"{path}.lun", source.lun, 0, 255)
    if source.chap_auth_discovery or source.chap_auth_session:
        yield from present(f"{path}.secretRef", source.secret_ref)


def _fibre_channel(path: str, source: v1.FCVolumeSource) -> Errors:
    at = f"{path}.targetWWNs"
    yield from present(at, source.target_wwns or source.wwids, "must specify either targetWWNs or wwids, but not both")
    if source.target_wwns and source.wwids:
        yield check.invalid(at, source.target_wwns, "targetWWNs and wwids can not be specified simultaneously")
    if source.target_wwns:
        yield from present(f"{path}.lun", source.lun is not None, "lun is required if targetWWNs is specified")
        yield from between(f"{path}.lun", source.lun, 0, 255)


def _flocker(path: str, source: v1.FlockerVolumeSource) -> Errors:
    yield from present(
        path, source.dataset_name or source.dataset_uuid, "one of datasetName and datasetUUID is required"
    )
    if source.dataset_name and source.dataset_uuid:
        yield check.invalid(path, "resource", "datasetName and datasetUUID can not be specified simultaneously")
    if "/" in source.dataset_name:
        yield check.invalid(f"{path}.datasetName", source.dataset_name, "must not contain '/'")


def _quobyte(path: str, source: v1.QuobyteVolumeSource) -> Errors:
    why = "must be a host:port pair or multiple pairs separated by commas"
    if not source.registry:
        yield check.required(f"{path}.registry", why)
    elif len(source.tenant) > 64:
        yield check.required(f"{path}.tenant", "must be a UUID and may not exceed a length of 64 characters")
    elif not all(re.fullmatch(r"(\[[^][]*\]|[^][:]*):[^][:]*", pair) for pair in source.registry.split(",")):
        yield check.invalid(f"{path}.registry", source.registry, why)


def _azure_disk(path: str, source: v1.AzureDiskVolumeSource) -> Errors:
    yield from check.one_of(f"{path}.cachingMode", source.caching_mode, ("None", "ReadOnly", "ReadWrite"))
    yield from check.one_of(f"{path}.kind", source.kind, ("Dedicated", "Managed", "Shared"))
    if source.kind == "Managed" and not source.disk_uri.startswith("/subscriptions/"):
        form = "/subscriptions/{sub-id}/resourcegroups/{group-name}/providers/microsoft.compute/disks/{disk-id}"
        yield check.unsupported(f"{path}.diskURI", source.disk_uri, [form])
    if source.kind != "Managed" and not source.disk_uri.startswith("https://"):
        form = "https://{account-name}.blob.core.windows.net/{container-name}/{disk-name}.vhd"
        yield check.unsupported(f"{path}.diskURI", source.disk_uri, [form])


def _flex_options(path: str, options: dict[str, str]) -> Errors:
    for key in options:
        if f".{key.partition('/')[0].lower()}".endswith((".kubernetes.io", ".k8s.io")):
            yield check.invalid(f"{path}[{key}]", key, "kubernetes.io and k8s.io namespaces are reserved")

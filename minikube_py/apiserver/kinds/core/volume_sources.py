"""The source of a PersistentVolume."""

from typing import Any

from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.kinds.core.pods.validation.drivers import LONG_ISCSI_NAME, driver_errors
from minikube_py.apiserver.kinds.shared import alternatives, optional_name, present, required_name

# Of several sources, the first in this order counts and the others are refused.
_ORDER = """
    hostPath gcePersistentDisk awsElasticBlockStore glusterfs flocker nfs rbd quobyte cephfs iscsi cinder fc flexVolume
    azureFile vsphereVolume photonPersistentDisk portworxVolume azureDisk scaleIO local storageos csi
""".split()  # noqa: SIM905
MOUNT_OPTIONS = "volume.beta.kubernetes.io/mount-options"
_WITHOUT_MOUNT_OPTIONS = {
    "hostPath",
    "flocker",
    "fc",
    "flexVolume",
    "portworxVolume",
    "scaleIO",
    "local",
    "storageos",
    "csi",
}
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


def sources_of(spec: v1.PersistentVolumeSpec) -> dict[str, Any]:
    return alternatives(replace(spec, claim_ref=None, node_affinity=None))


def source_errors(volume: v1.PersistentVolume) -> Errors:
    sources = sources_of(volume.spec)
    yield from present("spec", sources, "must specify a volume type")
    if MOUNT_OPTIONS in volume.metadata.annotations and sources.keys() <= _WITHOUT_MOUNT_OPTIONS:
        why = "may not specify mount options for this volume type"
        yield check.forbidden(f"metadata.annotations.{MOUNT_OPTIONS}", why)
    for index, name in enumerate(sorted(sources, key=_ORDER.index)):
        if index and name != "flexVolume":  # Kubernetes lets that one follow another.
            path = "spec.cephFS" if name == "cephfs" else f"spec.{name}"
            yield check.forbidden(path, "may not specify more than 1 volume type")
        else:
            path = "spec.persistentDisk" if name == "gcePersistentDisk" else f"spec.{name}"
            yield from _as_in_a_pod(path, sources[name])
            yield from _only_in_volumes(path, sources[name], volume)


def _as_in_a_pod(path: str, source: Any) -> Errors:
    if isinstance(source, v1.LocalVolumeSource):
        source = v1.HostPathVolumeSource(path=source.path)
    elif isinstance(source, v1.CSIPersistentVolumeSource):
        source = v1.CSIVolumeSource(driver=source.driver)
    elif twin := _TWINS.get(type(source)):
        source = twin(**{name: getattr(source, name) for name in twin.__struct_fields__})
    for error in driver_errors(path, source):
        yield error._replace(message=error.message.removesuffix(" starting with iqn, eui, or naa"))


def _only_in_volumes(path: str, source: Any, volume: v1.PersistentVolume) -> Errors:
    match source:
        case v1.LocalVolumeSource():
            yield from present("spec.nodeAffinity", volume.spec.node_affinity, "Local volume requires node affinity")
        case v1.CSIPersistentVolumeSource():
            yield from present(f"{path}.volumeHandle", source.volume_handle)
            for field, secret in alternatives(replace(source, node_stage_secret_ref=None)).items():
                yield from required_name(f"{path}.{field}.name", secret.name, names.dns_subdomain)
                yield from required_name(f"{path}.{field}.namespace", secret.namespace)
        case v1.CinderPersistentVolumeSource() | v1.StorageOSPersistentVolumeSource() if source.secret_ref:
            yield from present(f"{path}.secretRef.namespace", source.secret_ref.namespace)
        case v1.AzureFilePersistentVolumeSource(secret_namespace=""):
            yield check.required(f"{path}.secretNamespace")
        case v1.GlusterfsPersistentVolumeSource(endpoints_namespace=""):
            why = "if the endpointnamespace is set, it must be a valid namespace name"
            yield check.invalid(f"{path}.endpointsNamespace", "", why)
        case v1.GlusterfsPersistentVolumeSource():
            yield from optional_name(f"{path}.endpointsNamespace", source.endpoints_namespace, names.dns_label)
        case v1.ISCSIPersistentVolumeSource():
            if source.secret_ref:
                yield from present(f"{path}.secretRef.name", source.secret_ref.name)
            if source.initiator_name is not None and len(f"{volume.metadata.name}:{source.target_portal}") > 64:
                yield check.invalid(f"{path}.targetportal", source.target_portal, LONG_ISCSI_NAME)

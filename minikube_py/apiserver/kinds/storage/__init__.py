"""storage.k8s.io/v1."""

from minikube_py.apiserver.kinds.storage.attachments import VolumeAttachments
from minikube_py.apiserver.kinds.storage.classes import StorageClasses, VolumeAttributesClasses
from minikube_py.apiserver.kinds.storage.csi import CSIDrivers, CSINodes, CSIStorageCapacities

STRATEGIES = (
    CSIDrivers(),
    CSINodes(),
    CSIStorageCapacities(),
    StorageClasses(),
    VolumeAttachments(),
    VolumeAttributesClasses(),
)

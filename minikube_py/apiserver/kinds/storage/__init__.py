"""storage.k8s.io/v1."""

from typing import Any

from minikube_py.apiserver.kinds.storage.attachments import VolumeAttachments
from minikube_py.apiserver.kinds.storage.classes import StorageClasses, VolumeAttributesClasses
from minikube_py.apiserver.kinds.storage.csi import CSIDrivers, CSINodes, CSIStorageCapacities
from minikube_py.apiserver.registry.strategy import Strategy

STRATEGIES: list[Strategy[Any]] = [
    CSIDrivers(),
    CSINodes(),
    CSIStorageCapacities(),
    StorageClasses(),
    VolumeAttachments(),
    VolumeAttributesClasses(),
]

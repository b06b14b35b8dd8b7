"""resource.k8s.io/v1. The fields of features that are off in Kubernetes 1.34 are dropped, as they are there."""

from minikube_py.apiserver.kinds.resource.claims import ResourceClaims, ResourceClaimTemplates
from minikube_py.apiserver.kinds.resource.devices import DeviceClasses, ResourceSlices

STRATEGIES = (DeviceClasses(), ResourceClaims(), ResourceClaimTemplates(), ResourceSlices())

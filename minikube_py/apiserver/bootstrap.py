"""The objects that every cluster starts with. Each start makes those that are missing."""

from collections.abc import Iterator

from minikube_py.api.objects import Object
from minikube_py.api.types.core_v1 import Namespace, Service, ServicePort, ServiceSpec
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.api.types.networking_v1 import ServiceCIDR, ServiceCIDRSpec
from minikube_py.apiserver.admission.claims import API_SERVICE, API_SERVICE_IP, SERVICE_RANGE
from minikube_py.apiserver.auth.policy import default_policy
from minikube_py.apiserver.kinds.apiregistration import local_api_services
from minikube_py.apiserver.kinds.scheduling import SYSTEM_CLASSES

SYSTEM_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")


def initial_objects() -> Iterator[list[Object]]:
    """In waves: the objects of one are created together, after those of the one before."""
    yield [Namespace(metadata=ObjectMeta(name=name)) for name in SYSTEM_NAMESPACES]
    yield [_api_service(), _service_range(), *SYSTEM_CLASSES.values(), *local_api_services(), *default_policy()]


def _service_range() -> ServiceCIDR:
    return ServiceCIDR(metadata=ObjectMeta(name="kubernetes"), spec=ServiceCIDRSpec(cidrs=(str(SERVICE_RANGE),)))


def _api_service() -> Service:
    labels = {"component": "apiserver", "provider": "kubernetes"}
    return Service(
        metadata=ObjectMeta(name=API_SERVICE.name, namespace=API_SERVICE.namespace, labels=labels),
        spec=ServiceSpec(cluster_ip=API_SERVICE_IP, ports=(ServicePort(name="https", port=443, target_port=6443),)),
    )

"""The objects that every cluster starts with. Each start creates those that are missing."""

from collections.abc import Iterator

from msgspec.structs import replace

from minikube_py.api.addons.watchers_v1 import RUNBOOK_NAMESPACE
from minikube_py.api.meta.objects import Object
from minikube_py.api.rules.addresses import SERVICE_RANGE
from minikube_py.api.rules.pods import PROCESS_CLASS
from minikube_py.api.types.core_v1 import Namespace, Service, ServicePort, ServiceSpec
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.api.types.networking_v1 import ServiceCIDR, ServiceCIDRSpec
from minikube_py.api.types.node_v1 import RuntimeClass
from minikube_py.apiserver.admission.allocators import API_SERVICE, API_SERVICE_IP
from minikube_py.apiserver.auth.bootstrap_policy import default_policy, restored
from minikube_py.apiserver.kinds.apiregistration import local_api_services
from minikube_py.apiserver.kinds.scheduling import SYSTEM_CLASSES

SYSTEM_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")

_PROCESS_CLASS = RuntimeClass(metadata=ObjectMeta(name=PROCESS_CLASS), handler=PROCESS_CLASS)


def initial_objects(https_port: int) -> Iterator[list[Object]]:
    """Yields the objects in waves. Each wave is created concurrently, after the one before."""
    yield [Namespace(metadata=ObjectMeta(name=name)) for name in (*SYSTEM_NAMESPACES, RUNBOOK_NAMESPACE)]
    addresses = _api_service(https_port), _service_range()
    yield [*addresses, *SYSTEM_CLASSES.values(), _PROCESS_CLASS, *local_api_services(), *default_policy()]


def reconciled(found: Object, initial: Object) -> Object:
    """An existing initial object with its defaults put back: the API Service's port, or a role's rules."""
    if isinstance(found, Service) and isinstance(initial, Service):
        return replace(found, spec=replace(found.spec, ports=initial.spec.ports))
    return restored(found, initial)


def _service_range() -> ServiceCIDR:
    return ServiceCIDR(metadata=ObjectMeta(name="kubernetes"), spec=ServiceCIDRSpec(cidrs=(str(SERVICE_RANGE),)))


def _api_service(https_port: int) -> Service:
    port = ServicePort(name="https", protocol="TCP", port=443, target_port=https_port)
    labels = {"component": "apiserver", "provider": "kubernetes"}
    return Service(
        metadata=ObjectMeta(name=API_SERVICE.name, namespace=API_SERVICE.namespace, labels=labels),
        spec=ServiceSpec(cluster_ip=API_SERVICE_IP, ports=(port,)),
    )

"""The initial objects that are not in the table: mkp's own, and those that depend on the settings."""

from collections.abc import Iterator

from msgspec.structs import replace

from minikube_py.api.addons.watchers_v1 import RUNBOOK_NAMESPACE
from minikube_py.api.meta.objects import Object
from minikube_py.api.meta.times import Time
from minikube_py.api.rules.pods import PROCESS_CLASS
from minikube_py.api.types import core_v1, discovery_v1
from minikube_py.api.types.core_v1 import ConfigMap, Endpoints, Namespace, Service, ServicePort, ServiceSpec
from minikube_py.api.types.discovery_v1 import EndpointSlice
from minikube_py.api.types.meta_v1 import Condition, ObjectMeta
from minikube_py.api.types.networking_v1 import ServiceCIDR, ServiceCIDRSpec, ServiceCIDRStatus
from minikube_py.api.types.node_v1 import RuntimeClass
from minikube_py.apiserver.admission.allocators import API_SERVICE, api_service_ip
from minikube_py.apiserver.auth.bootstrap_policy import component_policy, restored
from minikube_py.apiserver.kinds.scheduling import SYSTEM_CLASSES
from minikube_py.apiserver.settings import Settings

SYSTEM_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")

_AUTHENTICATION = ObjectMeta(name="extension-apiserver-authentication", namespace="kube-system")
_TOKEN_TRACKING = ObjectMeta(name="kube-apiserver-legacy-service-account-token-tracking", namespace="kube-system")
_PROCESS_CLASS = RuntimeClass(metadata=ObjectMeta(name=PROCESS_CLASS), handler=PROCESS_CLASS)


def namespaces(settings: Settings) -> list[Namespace]:
    names = (*SYSTEM_NAMESPACES, RUNBOOK_NAMESPACE) if settings.has_addons else SYSTEM_NAMESPACES
    return [Namespace(metadata=ObjectMeta(name=name)) for name in names]


def written_objects(settings: Settings, now: Time) -> Iterator[Object]:
    yield _api_service(settings)
    if settings.advertise_address:
        yield from _api_endpoints(settings.advertise_address, settings.https_port)
    yield _service_ranges(settings, now)
    yield from SYSTEM_CLASSES.values()
    if settings.has_addons:
        yield _PROCESS_CLASS
        yield from component_policy()
    # The aggregator adds the `requestheader-` keys once an APIService names a Service.
    yield ConfigMap(metadata=_AUTHENTICATION, data={"client-ca-file": settings.client_ca} if settings.client_ca else {})
    yield ConfigMap(metadata=_TOKEN_TRACKING, data={"since": now.partition("T")[0]})


def reconciled(found: Object, initial: Object) -> Object:
    """An existing initial object with its defaults put back: the API's port, its authority, or a role's rules."""
    match found, initial:
        case Service() as service, Service(spec=spec):
            return replace(service, spec=replace(service.spec, ports=spec.ports))
        case Endpoints(), Endpoints(subsets=subsets):
            return replace(found, subsets=subsets)
        case EndpointSlice(), EndpointSlice(ports=ports):
            return replace(found, ports=ports)
        case ConfigMap(data=present, immutable=None | False), ConfigMap(data=wanted) if "client-ca-file" in wanted:
            return replace(found, data=present | wanted)
    return restored(found, initial)


def _api_endpoints(address: str, https_port: int) -> Iterator[Object]:
    """Endpoints cannot hold a loopback address, so by default these have a simulated one."""
    named = ObjectMeta(name=API_SERVICE.name, namespace=API_SERVICE.namespace)
    subset = core_v1.EndpointSubset(
        addresses=(core_v1.EndpointAddress(ip=address),),
        ports=(core_v1.EndpointPort(name="https", protocol="TCP", port=https_port),),
    )
    yield Endpoints(
        metadata=replace(named, labels={"endpointslice.kubernetes.io/skip-mirror": "true"}), subsets=(subset,)
    )
    ready = discovery_v1.EndpointConditions(ready=True)
    yield EndpointSlice(
        metadata=replace(named, labels={"kubernetes.io/service-name": API_SERVICE.name}),
        address_type="IPv6" if ":" in address else "IPv4",
        endpoints=(discovery_v1.Endpoint(addresses=(address,), conditions=ready),),
        ports=(discovery_v1.EndpointPort(name="https", protocol="TCP", port=https_port),),
    )


def _service_ranges(settings: Settings, now: Time) -> ServiceCIDR:
    message = "Kubernetes default Service CIDR is ready"
    ready = Condition(type="Ready", status="True", message=message, last_transition_time=now)
    return ServiceCIDR(
        metadata=ObjectMeta(name="kubernetes"),
        spec=ServiceCIDRSpec(cidrs=tuple(map(str, settings.service_ranges))),
        status=ServiceCIDRStatus(conditions=(ready,)),
    )


def _api_service(settings: Settings) -> Service:
    port = ServicePort(name="https", protocol="TCP", port=443, target_port=settings.https_port)
    labels = {"component": "apiserver", "provider": "kubernetes"}
    return Service(
        metadata=ObjectMeta(name=API_SERVICE.name, namespace=API_SERVICE.namespace, labels=labels),
        spec=ServiceSpec(cluster_ip=api_service_ip(settings), ports=(port,)),
    )

"""Services. Admission hands out their cluster IPs and node ports, once they are found valid."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.core_v1 import Service, ServiceStatus
from minikube_py.apiserver.encoding.tables import AGE, NONE, Column, format_labels
from minikube_py.apiserver.kinds.core.proxy import ServiceProxy
from minikube_py.apiserver.kinds.core.services import defaults, validation
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy
from minikube_py.apiserver.registry.subresources import StatusSubresource


def _external_ips(service: Service) -> str:
    spec = service.spec
    if spec.type == "ExternalName":
        return spec.external_name
    if spec.type != "LoadBalancer":
        return ",".join(spec.external_ips) or NONE
    balancers = {each.ip or each.hostname for each in service.status.load_balancer.ingress} - {""}
    return ",".join((*sorted(balancers), *spec.external_ips)) or "<pending>"


def _ports(service: Service) -> str:
    shown = (
        f"{each.port}:{each.node_port}/{each.protocol}" if each.node_port else f"{each.port}/{each.protocol}"
        for each in service.spec.ports
    )
    return ",".join(shown) or NONE


class Services(Strategy[Service]):
    type = Service
    warns_on_every_update = True
    name_check = staticmethod(names.dns_1035_label)
    subresources = (StatusSubresource(), ServiceProxy())
    creates_on_update = True
    returns_deleted_object = True
    columns = (
        Column("Type", lambda service: service.spec.type),
        Column("Cluster-IP", lambda service: service.spec.cluster_ip or NONE),
        Column("External-IP", _external_ips),
        Column("Port(s)", _ports),
        AGE,
        Column("Selector", lambda service: format_labels(service.spec.selector), wide=True),
    )
    selectable_fields = {
        "spec.clusterIP": lambda service: service.spec.cluster_ip,
        "spec.type": lambda service: service.spec.type,
    }

    def __init__(self, families: Sequence[str] = ("IPv4",)) -> None:
        self._families = families  # The cluster's IP families, the primary one first.

    def default(self, service: Service) -> Service:
        return defaults.with_service_defaults(service)

    def prepare_create(self, service: Service, ctx: RequestContext) -> Service:
        return replace(service, spec=defaults.for_create(service.spec, self._families))

    def prepare_update(self, old: Service, new: Service) -> Service:
        status = new.status if new.spec.type == "LoadBalancer" else ServiceStatus(conditions=new.status.conditions)
        return replace(new, spec=defaults.for_update(old.spec, new.spec, self._families), status=status)

    def validate(self, service: Service) -> Errors:
        return validation.address_errors(service.spec, self._families) or validation.service_errors(service)

    def validate_update(self, old: Service, new: Service) -> Errors:
        is_refused = validation.address_errors(new.spec, self._families)
        return () if is_refused else validation.update_errors(old.spec, new.spec)

    def validate_status(self, old: Service, new: Service) -> Errors:
        return validation.status_errors(new)

    def warnings(self, service: Service) -> Sequence[str]:
        return list(validation.warnings(service))

    def status_warnings(self, service: Service) -> Iterable[str]:
        return validation.status_warnings(service)

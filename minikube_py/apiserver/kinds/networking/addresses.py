"""IPAddresses, and the ServiceCIDRs that they come from."""

from typing import Any

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.networking_v1 import IPAddress, ServiceCIDR
from minikube_py.apiserver.encoding.tables import AGE, NONE, Column
from minikube_py.apiserver.kinds.shared import indexed, optional_name, present, required_name
from minikube_py.apiserver.kinds.shared.addresses import canonical_cidr_errors, canonical_ip, parse_cidr
from minikube_py.apiserver.registry.strategy import MainResource, Strategy
from minikube_py.apiserver.registry.subresources import STATUS_ALONE


def _parent(address: IPAddress) -> str:
    if (parent := address.spec.parent_ref) is None:
        return NONE
    resource = f"{parent.resource}.{parent.group}" if parent.group else parent.resource
    return "/".join(filter(None, (resource.lower(), parent.namespace, parent.name)))


class IPAddresses(Strategy[IPAddress]):
    type = IPAddress
    name_check = staticmethod(canonical_ip)
    columns = (Column("ParentRef", _parent),)

    def validate(self, address: IPAddress) -> Errors:
        if (parent := address.spec.parent_ref) is None:
            yield check.required("spec.parentRef")
            return
        yield from optional_name("spec.parentRef.group", parent.group)
        yield from required_name("spec.parentRef.resource", parent.resource, names.path_segment)
        yield from required_name("spec.parentRef.name", parent.name, names.path_segment)
        yield from optional_name("spec.parentRef.namespace", parent.namespace, names.path_segment)

    def validate_update(self, old: IPAddress, new: IPAddress) -> Errors:
        return check.immutable("spec.parentRef", old.spec.parent_ref, new.spec.parent_ref)


class _WholeObject(MainResource):
    """Kubernetes lets a write to a ServiceCIDR itself change its status too."""

    def write(self, strategy: Strategy[Any], old: ServiceCIDR, sent: ServiceCIDR) -> ServiceCIDR:
        return sent


class ServiceCIDRs(Strategy[ServiceCIDR]):
    type = ServiceCIDR
    subresources = (_WholeObject(), STATUS_ALONE)
    columns = (Column("CIDRs", lambda ranges: ",".join(ranges.spec.cidrs)), AGE)

    def status_on_create(self, ranges: ServiceCIDR) -> Any:
        return ranges.status

    def validate_create(self, ranges: ServiceCIDR) -> Errors:
        cidrs = ranges.spec.cidrs
        yield from present("spec.cidrs", cidrs, "at least one CIDR required")
        if len(cidrs) > 2:
            yield check.invalid("spec.cidrs", ranges.spec, "may only hold up to 2 values")
            return
        for at, cidr in indexed("spec.cidrs", cidrs):
            yield from canonical_cidr_errors(at, cidr)
        if [parsed.version for parsed in map(parse_cidr, cidrs) if parsed] in ([4, 4], [6, 6]):
            why = "may specify no more than one IP for each IP family, i.e 192.168.0.0/24 and 2001:db8::/64"
            yield check.invalid("spec.cidrs", cidrs, why)

    def validate_update(self, old: ServiceCIDR, new: ServiceCIDR) -> Errors:
        was, now = old.spec.cidrs, new.spec.cidrs
        if len(now) < len(was) or len(now) > 2:
            yield from check.immutable("spec.cidrs", was, now)
            return
        changed = [
            error
            for at, pair in indexed("spec.cidrs", zip(was, now, strict=False))
            for error in check.immutable(at, *pair)
        ]
        yield from changed
        if len(now) > len(was):  # A range of the other family may be added.
            yield from self.validate_create(new)

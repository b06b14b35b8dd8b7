"""IngressClasses and Ingresses."""

from collections.abc import Iterable, Sequence

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.annotations import INGRESS_CLASS
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import networking_v1 as v1
from minikube_py.api.types.core_v1 import TypedLocalObjectReference
from minikube_py.apiserver.encoding.tables import AGE, NONE, Column
from minikube_py.apiserver.kinds.shared import (
    domain_path_errors,
    indexed,
    optional_name,
    present,
    required_name,
    short_enough,
)
from minikube_py.apiserver.kinds.shared.addresses import ip_errors, ip_warnings, parse_ip, port_errors
from minikube_py.apiserver.kinds.shared.columns import abridged
from minikube_py.apiserver.registry.defaults import constant_defaults
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.registry.subresources import StatusSubresource

constant_defaults(v1.IngressClassParametersReference, scope="Cluster")


def _parameters(ingress_class: v1.IngressClass) -> str:
    if (target := ingress_class.spec.parameters) is None:
        return NONE
    return f"{target.kind}{'' if target.api_group is None else f'.{target.api_group}'}/{target.name}"


class IngressClasses(Strategy[v1.IngressClass]):
    type = v1.IngressClass
    counts_generations = True
    columns = (Column("Controller", lambda each: each.spec.controller), Column("Parameters", _parameters), AGE)

    def validate(self, ingress_class: v1.IngressClass) -> Errors:
        yield from short_enough("spec.controller", ingress_class.spec.controller, 250)
        yield from domain_path_errors("spec.controller", ingress_class.spec.controller)
        if (target := ingress_class.spec.parameters) is None:
            return
        yield from reference_errors("spec.parameters", target)
        yield from check.one_of("spec.parameters.scope", target.scope, ("Cluster", "Namespace"))
        at = "spec.parameters.namespace"
        if target.namespace is None:
            if target.scope == "Namespace":
                yield check.required(at, "`parameters.scope` is set to 'Namespace'")
        elif target.scope == "Namespace":
            yield from check.spelling(at, target.namespace, names.dns_label)
        elif target.scope == "Cluster":
            yield check.forbidden(at, "`parameters.scope` is set to 'Cluster'")

    def validate_update(self, old: v1.IngressClass, new: v1.IngressClass) -> Errors:
        return check.immutable("spec.controller", old.spec.controller, new.spec.controller)


def reference_errors(path: str, target: TypedLocalObjectReference | v1.IngressClassParametersReference) -> Errors:
    if target.api_group is not None:
        yield from check.spelling(f"{path}.apiGroup", target.api_group, names.dns_subdomain)
    yield from required_name(f"{path}.kind", target.kind, names.path_segment)
    yield from required_name(f"{path}.name", target.name, names.path_segment)


_NOT_AN_IP = "must be a DNS name, not an IP address"
_MALFORMED_WILDCARD = (
    "a wildcard DNS-1123 subdomain must start with '*.', followed by a valid DNS subdomain, which must consist of "
    "lower case alphanumeric characters, '-' or '.' and end with an alphanumeric character (e.g. '*.example.com', "
    r"regex used for validation is '\*\.[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*')"
)


def _hosts(ingress: v1.Ingress) -> str:
    return abridged([rule.host for rule in ingress.spec.rules if rule.host]) or "*"


def _addresses(ingress: v1.Ingress) -> str:
    return ",".join(sorted({each.ip or each.hostname for each in ingress.status.load_balancer.ingress} - {""}))


class Ingresses(Strategy[v1.Ingress]):
    type = v1.Ingress
    subresources = (StatusSubresource(),)
    counts_generations = True
    columns = (
        Column("Class", lambda ingress: ingress.spec.ingress_class_name or NONE),
        Column("Hosts", _hosts),
        Column("Address", _addresses),
        Column("Ports", lambda ingress: "80, 443" if ingress.spec.tls else "80"),
        AGE,
    )

    def validate(self, ingress: v1.Ingress) -> Errors:
        spec = ingress.spec
        if spec.default_backend:
            yield from _backend_errors("spec.defaultBackend", spec.default_backend)
        elif not spec.rules:
            yield check.invalid("spec", None, "either `defaultBackend` or `rules` must be specified")
        for at, rule in indexed("spec.rules", spec.rules):
            yield from _rule_errors(at, rule)
        for at, tls in indexed("spec.tls", spec.tls):
            for host_at, host in indexed(f"{at}.hosts", tls.hosts):
                yield from check.spelling(host_at, host, _host_name)
            yield from optional_name(f"{at}.secretName", tls.secret_name)
        if spec.ingress_class_name is not None:
            yield from check.spelling("spec.ingressClassName", spec.ingress_class_name, names.dns_subdomain)

    def validate_create(self, ingress: v1.Ingress) -> Errors:
        annotated, named = ingress.metadata.annotations.get(INGRESS_CLASS), ingress.spec.ingress_class_name
        if None not in (annotated, named) and annotated != named:
            why = "must match `ingressClassName` when both are specified"
            yield check.invalid(f"annotations.{INGRESS_CLASS}", annotated, why)

    def validate_status(self, old: v1.Ingress, new: v1.Ingress) -> Errors:
        for at, each in indexed("status.loadBalancer.ingress", new.status.load_balancer.ingress):
            if each.ip:
                yield from ip_errors(f"{at}.ip", each.ip)
            yield from optional_name(f"{at}.hostname", each.hostname)
            if parse_ip(each.hostname):
                yield check.invalid(f"{at}.hostname", each.hostname, _NOT_AN_IP)

    def warnings(self, ingress: v1.Ingress) -> Sequence[str]:
        is_annotated = INGRESS_CLASS in ingress.metadata.annotations
        if is_annotated and ingress.spec.ingress_class_name is None and ingress.metadata.generation == 1:
            return [f"annotation \"{INGRESS_CLASS}\" is deprecated, please use 'spec.ingressClassName' instead"]
        return ()

    def status_warnings(self, ingress: v1.Ingress) -> Iterable[str]:
        for at, each in indexed("status.loadBalancer.ingress", ingress.status.load_balancer.ingress):
            yield from ip_warnings(at, each.ip)


def _host_name(text: str) -> tuple[str, ...]:
    if "*" not in text:
        return names.dns_subdomain(text)
    faults = names.dns_subdomain(f"a{text[1:]}" if text.startswith("*.") else text)
    return tuple(_MALFORMED_WILDCARD if "regex" in each else each for each in faults)


def _rule_errors(path: str, rule: v1.IngressRule) -> Errors:
    if parse_ip(rule.host):
        yield check.invalid(f"{path}.host", rule.host, _NOT_AN_IP)
    yield from optional_name(f"{path}.host", rule.host, _host_name)
    if rule.http:
        yield from present(f"{path}.http.paths", rule.http.paths)
        for at, route in indexed(f"{path}.http.paths", rule.http.paths):
            yield from _route_errors(at, route)


def _route_errors(path: str, route: v1.HTTPIngressPath) -> Errors:
    if route.path_type is None:
        yield check.required(f"{path}.pathType", "pathType must be specified")
        return
    yield from check.one_of(f"{path}.pathType", route.path_type, ("Exact", "ImplementationSpecific", "Prefix"))
    at, text, is_strict = f"{path}.path", route.path, route.path_type in ("Exact", "Prefix")
    if (is_strict or (text and route.path_type == "ImplementationSpecific")) and not text.startswith("/"):
        yield check.invalid(at, text, "must be an absolute path")
    if is_strict:
        parts = ("//", "/./", "/../", "%2f", "%2F")
        yield from (check.invalid(at, text, f"must not contain '{part}'") for part in parts if part in text)
        yield from (check.invalid(at, text, f"cannot end with '{end}'") for end in ("/..", "/.") if text.endswith(end))
    yield from _backend_errors(f"{path}.backend", route.backend)


def _backend_errors(path: str, backend: v1.IngressBackend) -> Errors:
    if backend.resource and backend.service:
        yield check.invalid(path, "", "cannot set both resource and service backends")
    elif backend.resource:
        yield from reference_errors(f"{path}.resource", backend.resource)
    elif service := backend.service:
        yield from required_name(f"{path}.service.name", service.name, names.dns_1035_label)
        if service.port.name and service.port.number:
            yield check.invalid(path, "", "cannot set both port name & port number")
        elif service.port.name:
            yield from port_errors(f"{path}.service.port.name", service.port.name)
        elif service.port.number:
            yield from port_errors(f"{path}.service.port.number", service.port.number)
        else:
            yield check.required(path, "port name or number is required")
    else:
        yield check.invalid(path, "", "resource or service backend is required")

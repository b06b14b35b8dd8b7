"""Ingresses."""

from collections.abc import Sequence

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.annotations import INGRESS_CLASS
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.networking_v1 import HTTPIngressPath, Ingress, IngressBackend, IngressRule
from minikube_py.apiserver.encoding.tables import AGE, NONE, Column
from minikube_py.apiserver.kinds.networking.ingress_classes import reference_errors
from minikube_py.apiserver.kinds.shared.addresses import ip_errors, parse_ip, port_errors
from minikube_py.apiserver.kinds.shared.checks import indexed, optional_name, present, required_name
from minikube_py.apiserver.kinds.shared.columns import abridged
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.registry.subresources import StatusSubresource

_NOT_AN_IP = "must be a DNS name, not an IP address"
_MALFORMED_WILDCARD = (
    "a wildcard DNS-1123 subdomain must start with '*.', followed by a valid DNS subdomain, which must consist of "
    "lower case alphanumeric characters, '-' or '.' and end with an alphanumeric character (e.g. '*.example.com', "
    r"regex used for validation is '\*\.[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*')"
)


def _hosts(ingress: Ingress, now: float) -> str:
    return abridged([rule.host for rule in ingress.spec.rules if rule.host]) or "*"


def _addresses(ingress: Ingress, now: float) -> str:
    return ",".join(sorted({each.ip or each.hostname for each in ingress.status.load_balancer.ingress} - {""}))


class Ingresses(Strategy[Ingress]):
    type = Ingress
    subresources = (StatusSubresource(),)
    counts_generations = True
    columns = (
        Column("Class", lambda ingress, _: ingress.spec.ingress_class_name or NONE),
        Column("Hosts", _hosts),
        Column("Address", _addresses),
        Column("Ports", lambda ingress, _: "80, 443" if ingress.spec.tls else "80"),
        AGE,
    )

    def validate(self, ingress: Ingress) -> Errors:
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

    def validate_create(self, ingress: Ingress) -> Errors:
        annotated, named = ingress.metadata.annotations.get(INGRESS_CLASS), ingress.spec.ingress_class_name
        if None not in (annotated, named) and annotated != named:
            why = "must match `ingressClassName` when both are specified"
            yield check.invalid(f"annotations.{INGRESS_CLASS}", annotated, why)

    def validate_status(self, old: Ingress, new: Ingress) -> Errors:
        for at, each in indexed("status.loadBalancer.ingress", new.status.load_balancer.ingress):
            if each.ip:
                yield from ip_errors(f"{at}.ip", each.ip)
            yield from optional_name(f"{at}.hostname", each.hostname)
            if parse_ip(each.hostname):
                yield check.invalid(f"{at}.hostname", each.hostname, _NOT_AN_IP)

    def warnings(self, ingress: Ingress) -> Sequence[str]:
        is_annotated = INGRESS_CLASS in ingress.metadata.annotations
        if is_annotated and ingress.spec.ingress_class_name is None and ingress.metadata.generation == 1:
            return [f"annotation \"{INGRESS_CLASS}\" is deprecated, please use 'spec.ingressClassName' instead"]
        return ()


def _host_name(text: str) -> tuple[str, ...]:
    if "*" not in text:
        return names.dns_subdomain(text)
    return () if text.startswith("*.") and not names.dns_subdomain(f"a{text[1:]}") else (_MALFORMED_WILDCARD,)


def _rule_errors(path: str, rule: IngressRule) -> Errors:
    if parse_ip(rule.host):
        yield check.invalid(f"{path}.host", rule.host, _NOT_AN_IP)
    yield from optional_name(f"{path}.host", rule.host, _host_name)
    if rule.http:
        yield from present(f"{path}.http.paths", rule.http.paths)
        for at, route in indexed(f"{path}.http.paths", rule.http.paths):
            yield from _route_errors(at, route)


def _route_errors(path: str, route: HTTPIngressPath) -> Errors:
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


def _backend_errors(path: str, backend: IngressBackend) -> Errors:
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

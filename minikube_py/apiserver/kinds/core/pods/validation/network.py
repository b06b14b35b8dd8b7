"""A pod's host name, DNS settings and addresses."""

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.kinds.shared.addresses import ip_errors
from minikube_py.apiserver.kinds.shared.checks import indexed, optional_name, present

_DNS_POLICIES = ("ClusterFirstWithHostNet", "ClusterFirst", "Default", "None")
_SEARCH_LABEL = "_?[a-z0-9]([-_a-z0-9]*[a-z0-9])?"
_search_domain = names.syntax(
    rf"{_SEARCH_LABEL}(\.{_SEARCH_LABEL})*",
    253,
    "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '_', '-' or '.', "
    "and must start and end with an alphanumeric character",
    "example.com",
)


def network_errors(path: str, spec: v1.PodSpec) -> Errors:
    yield from check.one_of(f"{path}.dnsPolicy", spec.dns_policy, _DNS_POLICIES)
    if spec.dns_config:
        yield from _dns_config(f"{path}.dnsConfig", spec.dns_config, spec.dns_policy)
    elif spec.dns_policy == "None":
        yield check.required(f"{path}.dnsConfig", "must provide `dnsConfig` when `dnsPolicy` is None")
    yield from optional_name(f"{path}.hostname", spec.hostname, names.dns_label)
    yield from optional_name(f"{path}.subdomain", spec.subdomain, names.dns_label)
    for at, alias in indexed(f"{path}.hostAliases", spec.host_aliases):
        yield from ip_errors(f"{at}.ip", alias.ip)
        for name_at, name in indexed(f"{at}.hostnames", alias.hostnames):
            yield from check.spelling(name_at, name, names.dns_subdomain)
    for container_at, container in indexed(f"{path}.containers", spec.containers if spec.host_network else ()):
        for at, port in indexed(f"{container_at}.ports", container.ports):
            if port.host_port not in (0, port.container_port):
                why = "must match `containerPort` when `hostNetwork` is true"
                yield check.invalid(f"{at}.hostPort", port.host_port, why)


def _dns_config(path: str, config: v1.PodDNSConfig, policy: str) -> Errors:
    if policy == "None" and not config.nameservers:
        yield check.required(f"{path}.nameservers", "must provide at least one DNS nameserver when `dnsPolicy` is None")
        return
    if len(config.nameservers) > 3:
        yield check.invalid(f"{path}.nameservers", config.nameservers, "must not have more than 3 nameservers")
    for at, server in indexed(f"{path}.nameservers", config.nameservers):
        yield from ip_errors(at, server)
    if len(config.searches) > 32:
        yield check.invalid(f"{path}.searches", config.searches, "must not have more than 32 search paths")
    if len(" ".join(config.searches)) > 2048:
        why = "must not have more than 2048 characters (including spaces) in the search list"
        yield check.invalid(f"{path}.searches", config.searches, why)
    for at, search in indexed(f"{path}.searches", config.searches):
        if search != ".":
            yield from check.spelling(at, search.removesuffix("."), _search_domain)
    for at, option in indexed(f"{path}.options", config.options):
        yield from present(at, option.name, "must not be empty")

"""The API server's configuration, and its defaults."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import IPv4Network, IPv6Network, ip_address

from minikube_py.api.meta import names
from minikube_py.api.rules.addresses import API_SERVER_ADDRESS, SERVICE_RANGE
from minikube_py.apiserver.auth.signer import Signer
from minikube_py.apiserver.auth.tokens import ISSUER
from minikube_py.apiserver.auth.user import User

Network = IPv4Network | IPv6Network


@dataclass(frozen=True, kw_only=True)
class Settings:
    tokens: Mapping[str, User] = field(default_factory=dict)  # Bearer tokens, and the user that each authenticates.
    signer: Signer = field(default_factory=Signer)  # Signs ServiceAccount tokens.
    https_port: int = 6443  # The target of the `kubernetes` Service.
    client_ca: str = ""  # The PEM authority of clients' certificates, which is published for extension servers.
    history_bytes: int = 48 * 1024 * 1024
    history_seconds: float = 24 * 3600
    event_seconds: float = 3600  # How long an Event outlives its last write.
    event_count: int = 10_000  # Past this many, the oldest Events expire early.
    # Where the webhook behind a Service really listens, as in {"shop/policy": "127.0.0.1:9443"}.
    webhook_services: Mapping[str, str] = field(default_factory=dict)
    skip_simulated_webhooks: bool = False  # Whether admission skips webhooks behind any other Service.
    calls_webhooks: bool = True  # Without, admission skips every webhook, and conversion only relabels.
    has_addons: bool = True  # Whether it has what mkp adds: its API groups, namespace, RuntimeClass and roles.

    # These follow kube-apiserver's flags, from which `mkp envtest` sets them.
    issuers: tuple[str, ...] = (ISSUER,)  # The first is named in new ServiceAccount tokens, and all are accepted.
    audiences: tuple[str, ...] = (ISSUER,)  # A token must be for one of these to authenticate a request.
    allows_anonymous: bool = True
    authorization_modes: tuple[str, ...] = ("RBAC",)
    enabled_plugins: frozenset[str] = frozenset()  # Admission plugins that are off by default.
    disabled_plugins: frozenset[str] = frozenset()
    service_ranges: tuple[Network, ...] = (SERVICE_RANGE,)  # One for each IP family, the primary one first.
    node_ports: range = range(30000, 32768)
    advertise_address: str = API_SERVER_ADDRESS  # For the `kubernetes` Endpoints. Without one, there are none.

    def __post_init__(self) -> None:
        for service, address in self.webhook_services.items():
            check_webhook_service(service, address)


def check_webhook_service(service: str, address: str) -> None:
    """Raises `ValueError` unless this maps a Service to a port on this machine."""
    namespace, _, name = service.partition("/")
    if names.dns_label(namespace) or names.dns_label(name):
        raise ValueError(f"{service!r} does not name a Service as NAMESPACE/NAME")
    found = re.fullmatch(r"(?:([0-9.]+)|\[(::1)\]):([0-9]{1,5})", address)
    try:
        is_local = found and ip_address(found[1] or found[2]).is_loopback and 0 < int(found[3]) < 2**16
    except ValueError:
        is_local = False
    if not is_local:
        raise ValueError(f"{address!r} is not a loopback address and a port, such as 127.0.0.1:9443")

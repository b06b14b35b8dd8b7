"""Turns kube-apiserver's flags into the API server's settings. A value that cannot be honoured is a `ValueError`."""

import re
from collections.abc import Callable
from ipaddress import ip_address, ip_network
from typing import TypeVar

from minikube_py.apiserver.admission.builtin import PLUGIN_NAMES
from minikube_py.apiserver.settings import Network, Settings
from minikube_py.cluster.envtest import credentials
from minikube_py.cluster.envtest.pflag import Flags

T = TypeVar("T")

_MODES = ("AlwaysAllow", "Node", "RBAC")
# The rest of Kubernetes' admission plugins. The first kind does nothing, or nothing while its feature gate is off.
INERT_PLUGINS = frozenset({"AlwaysAdmit", "ClusterTrustBundleAttest", "MutatingAdmissionPolicy", "PodTopologyLabels"})
_MISSING = """
    AlwaysDeny AlwaysPullImages DenyServiceExternalIPs EventRateLimit ExtendedResourceToleration ImagePolicyWebhook
    LimitPodHardAntiAffinityTopology NamespaceAutoProvision NamespaceExists NodeRestriction PodNodeSelector
    PodTolerationRestriction
"""
MISSING_PLUGINS = frozenset(_MISSING.split())


def settings_of(flags: Flags, *, has_addons: bool) -> Settings:
    issuers = tuple(flags.every("service-account-issuer")) or Settings.issuers
    modes = _authorization_modes(flags)
    enabled, disabled = _admission_plugins(flags)
    return Settings(
        has_addons=has_addons,
        https_port=_parsed(flags, "secure-port", "6443", _port),
        client_ca=credentials.client_authority(flags),
        tokens=credentials.static_tokens(flags),
        signer=credentials.signer(flags),
        issuers=issuers,
        audiences=tuple(flags.items("api-audiences")) or issuers,
        allows_anonymous=flags.is_on("anonymous-auth", True) and "AlwaysAllow" not in modes,
        authorization_modes=modes,
        enabled_plugins=enabled,
        disabled_plugins=disabled,
        service_ranges=_parsed(flags, "service-cluster-ip-range", "10.0.0.0/24", _service_ranges),
        node_ports=_parsed(flags, "service-node-port-range", "30000-32767", _port_range),
        advertise_address=_advertise_address(flags),
        event_seconds=flags.seconds("event-ttl", "1h") or float("inf"),
    )


def bind_address(flags: Flags) -> str:
    return str(_parsed(flags, "bind-address", "127.0.0.1", ip_address))


def _parsed(flags: Flags, name: str, default: str, parse: Callable[[str], T]) -> T:
    try:
        return parse(flags.last(name) or default)
    except ValueError as error:
        raise ValueError(f"--{name}={flags.last(name)}: {error}") from None


def _port(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 2**16):
        raise ValueError("a port is a number from 1 to 65535")
    return int(text)


def _port_range(text: str) -> range:
    if found := re.fullmatch(r"(\d+)(?:-(\d+)|\+(\d+))?", text.strip()):
        last = found[2] or str(int(found[1]) + int(found[3] or 0))
        if ports := range(_port(found[1]), _port(last) + 1):
            return ports
    raise ValueError("give a range of ports, such as 30000-32767")


def _service_ranges(text: str) -> tuple[Network, ...]:
    ranges = tuple(ip_network(each.strip(), strict=False) for each in text.split(","))
    if len({each.version for each in ranges}) < len(ranges):
        raise ValueError("give at most one range for each IP family")
    if any(each.num_addresses < 4 for each in ranges):
        raise ValueError("the range is too small")
    return ranges


def _advertise_address(flags: Flags) -> str:
    if (reconciler := flags.last("endpoint-reconciler-type", "lease")) not in ("lease", "master-count", "none"):
        raise ValueError(f"--endpoint-reconciler-type={reconciler} is not lease, master-count or none")
    address = _parsed(flags, "advertise-address", Settings.advertise_address, ip_address)
    # Endpoints cannot hold these, so Kubernetes is left without any too.
    if reconciler == "none" or address.is_loopback or address.is_link_local:
        return ""
    return Settings.advertise_address if address.is_unspecified else str(address)


def _authorization_modes(flags: Flags) -> tuple[str, ...]:
    modes = tuple(flags.items("authorization-mode")) or ("AlwaysAllow",)
    if lacking := [mode for mode in modes if mode not in _MODES]:
        raise ValueError(f"mkp does not support --authorization-mode={','.join(lacking)}")
    if set(modes) == {"Node"}:
        raise ValueError("mkp does not support --authorization-mode=Node without RBAC")
    return modes


def _admission_plugins(flags: Flags) -> tuple[frozenset[str], frozenset[str]]:
    """The names of the plugins to turn on, and of those to turn off."""
    enabled, disabled, only = (
        frozenset(flags.items(name))
        for name in ("enable-admission-plugins", "disable-admission-plugins", "admission-control")
    )
    if only:
        if enabled or disabled:
            raise ValueError("--admission-control excludes --enable-admission-plugins and --disable-admission-plugins")
        enabled, disabled = only, PLUGIN_NAMES - only
    faults = {
        "Kubernetes has no admission plugin": (enabled | disabled) - PLUGIN_NAMES - INERT_PLUGINS - MISSING_PLUGINS,
        "--enable-admission-plugins and --disable-admission-plugins both name": enabled & disabled,
        "mkp does not support the admission plugin": enabled & MISSING_PLUGINS,
    }
    for fault, names in faults.items():
        if names:
            raise ValueError(f"{fault} {', '.join(sorted(names))}")
    return enabled, disabled

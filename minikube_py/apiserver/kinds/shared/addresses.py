"""Checks of IP addresses, CIDRs and ports."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Interface, IPv6Address, IPv6Interface, ip_address, ip_interface

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.core_v1 import EndpointPort, ServicePort
from minikube_py.apiserver.kinds.shared import between

PROTOCOLS = ("SCTP", "TCP", "UDP")

_NOT_AN_IP = "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)"
_INVALID_LATER = "will be considered invalid in a future Kubernetes release"
_LEADING_ZEROS = re.compile(r"\b0+(?=\w)")
# Every pod's status has one, and this is many times faster than parsing it.
_PLAIN_IPV4 = re.compile(r"\.".join(["(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"] * 4))


def parse_ip(text: str) -> IPv4Address | IPv6Address | None:
    """Parses an IP address as Kubernetes' older fields do: leading zeros, no zone, and ::ffff:1.2.3.4 as IPv4."""
    if "%" not in text and len(text) <= 64:
        with suppress(ValueError):
            return _parse_ip(text)
    return None


@lru_cache(maxsize=4096)
def _parse_ip(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(_LEADING_ZEROS.sub("", text))
    return getattr(address, "ipv4_mapped", None) or address


def ip_errors(path: str, text: str) -> Errors:
    if not _PLAIN_IPV4.fullmatch(text) and parse_ip(text) is None:
        yield check.invalid(path, text, _NOT_AN_IP)


def canonical_ip(text: str) -> tuple[str, ...]:
    """What is wrong with an IP address in one of the newer fields, which accept only the canonical form."""
    if (address := parse_ip(text)) is None:
        return (_NOT_AN_IP,)
    if str(address) == text:
        return ()
    if address.version == 6:
        return (f'must be in canonical form ("{address}")',)
    return ("must not be an IPv4-mapped IPv6 address" if ":" in text else "must not have leading 0s",)


def parse_cidr(text: str) -> IPv4Interface | IPv6Interface | None:
    """Parses a CIDR as leniently as `parse_ip` does an address."""
    try:
        cidr = ip_interface(_LEADING_ZEROS.sub("", text)) if re.fullmatch(r"[^%]+/[0-9]+", text) else None
    except ValueError:
        return None
    if isinstance(cidr, IPv6Interface) and cidr.ipv4_mapped and cidr.network.prefixlen >= 96:
        return IPv4Interface((cidr.ipv4_mapped, cidr.network.prefixlen - 96))
    return cidr


def _legacy_cidr_form(text: str) -> str:
    """What only the older fields accept in a CIDR that parses, or ""."""
    if re.search(r"(^|[./])0[0-9]+(\.|/|$)|\w{5}", text):
        return "leading 0s in IP or prefix length"
    is_mapped = ":" in text and isinstance(parse_ip(text.partition("/")[0]), IPv4Address)
    return "an IPv4-mapped IPv6 address" if is_mapped else ""


def canonical_cidr_errors(path: str, text: str) -> Errors:
    """Checks a range in one of the newer fields, which accept only the canonical form."""
    if (cidr := parse_cidr(text)) is None:
        yield from cidr_errors(path, text)
    elif form := _legacy_cidr_form(text):
        yield check.invalid(path, text, f"must not have {form}")
    elif cidr.ip != cidr.network.network_address:
        yield check.invalid(path, text, "must not have bits set beyond the prefix length")
    else:
        yield from interface_address_errors(path, text)


def interface_address_errors(path: str, text: str) -> Errors:
    """Checks an address with its prefix length, such as 10.9.8.7/24."""
    if (cidr := parse_cidr(text)) is None:
        yield check.invalid(path, text, "must be a valid address in CIDR form, (e.g. 10.9.8.7/24 or 2001:db8::1/64)")
    elif str(cidr) != text:
        yield check.invalid(path, text, f'must be in canonical form ("{cidr}")')


def routable_ip_errors(path: str, text: str) -> Errors:
    """Checks an address that traffic is sent to."""
    if (address := parse_ip(text)) is None:
        yield from ip_errors(path, text)
    elif address.is_unspecified:
        yield check.invalid(path, text, f"may not be unspecified ({text})")
    elif address.is_loopback:
        yield check.invalid(path, text, "may not be in the loopback range (127.0.0.0/8, ::1/128)")
    elif address.is_link_local:
        yield check.invalid(path, text, "may not be in the link-local range (169.254.0.0/16, fe80::/10)")
    elif re.match(r"224\.0\.0\.|ff.2:", str(address)):
        yield check.invalid(path, text, "may not be in the link-local multicast range (224.0.0.0/24, ff02::/10)")


def cidr_errors(path: str, text: str) -> Errors:
    if parse_cidr(text) is None:
        yield check.invalid(path, text, "must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)")


def ip_warnings(path: str, text: str) -> Iterator[str]:
    if _PLAIN_IPV4.fullmatch(text) or (address := parse_ip(text)) is None or str(address) == text:
        return
    if address.version == 6 and not re.search(r"\w{5}", text):
        yield f'{path}: IPv6 address "{text}" should be in RFC 5952 canonical format ("{address}")'
    else:
        yield f'{path}: non-standard IP address "{text}" {_INVALID_LATER}: use "{address}"'


def cidr_warnings(path: str, text: str) -> Iterator[str]:
    if (cidr := parse_cidr(text)) is None:
        return
    if is_ambiguous := cidr.ip != cidr.network.network_address:
        readings = f'"{cidr.network}" or "{parse_ip(str(cidr.ip))}/{128 if ":" in text else 32}"'
        yield f'{path}: CIDR value "{text}" is ambiguous in this context (should be {readings}?)'
    if _legacy_cidr_form(text):
        yield f'{path}: non-standard CIDR value "{text}" {_INVALID_LATER}: use "{cidr.network}"'
    elif not is_ambiguous and str(cidr) != text:
        yield f'{path}: IPv6 CIDR value "{text}" should be in RFC 5952 canonical format ("{cidr}")'


def port_name(text: str) -> tuple[str, ...]:
    faults = {
        "must be no more than 15 characters": len(text) > 15,
        "must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)": not re.fullmatch("[-a-z0-9]+", text),
        "must contain at least one letter (a-z)": not re.search("[a-z]", text),
        "must not contain consecutive hyphens": "--" in text,
        "must not begin or end with a hyphen": text != text.strip("-"),
    }
    return tuple(complaint for complaint, applies in faults.items() if applies)


def port_errors(path: str, port: int | str | None) -> Errors:
    """Checks a port's number or name. None passes."""
    return check.spelling(path, port, port_name) if isinstance(port, str) else between(path, port, 1, 65535)


def service_port_errors(path: str, port: int | None) -> Errors:
    """Checks the port of the Service behind a webhook or an APIService."""
    if not 1 <= (port or 0) <= 65535:
        yield check.invalid(path, port, "port is not valid: must be between 1 and 65535, inclusive")


def listed_port_errors(path: str, port: ServicePort | EndpointPort, *, is_alone: bool) -> Errors:
    if port.name:
        yield from check.spelling(f"{path}.name", port.name, names.dns_label)
    elif not is_alone:
        yield check.required(f"{path}.name")
    yield from port_errors(f"{path}.port", port.port)
    yield from check.one_of(f"{path}.protocol", port.protocol, PROTOCOLS)
    if port.app_protocol is not None:
        yield from check.spelling(f"{path}.appProtocol", port.app_protocol, names.qualified_name)

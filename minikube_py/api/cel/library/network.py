"""URLs, IP addresses and CIDRs."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import parse_qs, quote, unquote_to_bytes

from minikube_py.api.cel.budget import Budget
from minikube_py.api.cel.errors import EvaluationError
from minikube_py.api.cel.functions import define, function
from minikube_py.api.cel.library.parsed import define_parser, or_error, quoted, succeeds
from minikube_py.api.cel.values import TYPE_NAMES
from minikube_py.api.meta.formats import has_format
from minikube_py.api.meta.urls import BAD_ESCAPE, Url, parse_url

Address = IPv4Address | IPv6Address

LONGEST_URL = 64 * 1024  # These functions are not metered.

_FROM_STRING = "parse error during conversion from string"


@dataclass(frozen=True)
class Cidr:
    address: Address
    length: int

    def masked(self) -> "Cidr":
        return Cidr(ip_network((self.address, self.length), strict=False).network_address, self.length)

    def contains(self, other: "Cidr | Address") -> bool:
        address, length = (other.address, other.length) if isinstance(other, Cidr) else (other, other.max_prefixlen)
        fits = address.version == self.address.version and length >= self.length
        return fits and Cidr(address, self.length).masked() == self.masked()


TYPE_NAMES.update({Url: "kubernetes.URL", IPv4Address: "net.IP", IPv6Address: "net.IP", Cidr: "net.CIDR"})


def _parse_url(text: str) -> Url:
    if len(text) > LONGEST_URL:
        raise ValueError(f"a URL may have at most {LONGEST_URL} characters")
    try:
        parse_url(text, is_target=True)
        return parse_url(text)
    except ValueError as error:
        raise ValueError(f"URL {_FROM_STRING}: {error}") from None


def _escaped_path(url: Url) -> str:
    is_escaped = re.fullmatch(r"[-\w.~%/$&+,:;=@!'()*\[\]]*", url.path, re.ASCII)
    return url.path if is_escaped else quote(unquote_to_bytes(url.path), safe="/$&+,:;=@")


def _parse_ip(text: str) -> Address:
    if len(text) > 64 or not succeeds(ip_address, text):
        raise ValueError(f"IP Address {quoted(text)} {_FROM_STRING}: ParseAddr({quoted(text)}): unable to parse IP")
    if "%" in text:
        raise ValueError(f"IP address {quoted(text)} with zone value is not allowed")
    if getattr(address := ip_address(text), "ipv4_mapped", None):
        raise ValueError(f"IPv4-mapped IPv6 address {quoted(text)} is not allowed")
    return address


def _parse_cidr(text: str) -> Cidr:
    written, _, length = text.partition("/")
    if succeeds(_parse_ip, written) and re.fullmatch("0|[1-9][0-9]{0,2}", length):
        address = _parse_ip(written)
        if int(length) <= address.max_prefixlen:
            return Cidr(address, int(length))
    raise ValueError(f"network address {_FROM_STRING}: {quoted(text)} is not an address and a prefix length")


@function("(net.CIDR).containsIP(string) -> bool")
def _contains_text(cidr: Cidr, text: str) -> bool:
    if not succeeds(_parse_ip, text):
        raise EvaluationError("no such overload")  # Kubernetes loses the parser's message here.
    return cidr.contains(_parse_ip(text))


@function("(kubernetes.URL).getQuery() -> map<string,list<string>>", metered=True)
def _query(budget: Budget, url: Url) -> dict[str, list[str]]:
    budget.spend(len(url.query))
    pairs = (each for each in url.query.split("&") if ";" not in each and not BAD_ESCAPE.search(each))
    return parse_qs("&".join(pairs), keep_blank_values=True)


def _is_link_local_multicast(address: Address) -> bool:
    packed = address.packed
    return packed[:3] == b"\xe0\0\0" if address.version == 4 else packed[0] == 0xFF and packed[1] & 0x0F == 2


def _is_global_unicast(address: Address) -> bool:
    is_special = address.is_unspecified or address.is_loopback or address.is_multicast or address.is_link_local
    return not is_special and address.packed != b"\xff" * 4


define("url(string) -> kubernetes.URL", or_error(_parse_url))
define("isURL(string) -> bool", lambda text: len(text) <= LONGEST_URL and has_format(text, "uri"))
define("(kubernetes.URL).getScheme() -> string", lambda url: url.scheme)
define("(kubernetes.URL).getHost() -> string", lambda url: url.host)
define("(kubernetes.URL).getHostname() -> string", lambda url: url.hostname)
define("(kubernetes.URL).getPort() -> string", lambda url: url.port)
define("(kubernetes.URL).getEscapedPath() -> string", _escaped_path)

_ip, _cidr = or_error(_parse_ip), or_error(_parse_cidr)

define_parser("net.IP", "ip", "isIP", _parse_ip)
define("ip.isCanonical(string) -> bool", lambda text: str(_ip(text)) == text)
define("string(net.IP) -> string", str)
define("(net.IP).family() -> int", lambda address: address.version)
define("(net.IP).isUnspecified() -> bool", lambda address: address.is_unspecified)
define("(net.IP).isLoopback() -> bool", lambda address: address.is_loopback)
define("(net.IP).isLinkLocalUnicast() -> bool", lambda address: address.is_link_local)
define("(net.IP).isLinkLocalMulticast() -> bool", _is_link_local_multicast)
define("(net.IP).isGlobalUnicast() -> bool", _is_global_unicast)

define_parser("net.CIDR", "cidr", "isCIDR", _parse_cidr)
define("string(net.CIDR) -> string", lambda cidr: f"{cidr.address}/{cidr.length}")
define("(net.CIDR).ip() -> net.IP", lambda cidr: cidr.address)
define("(net.CIDR).prefixLength() -> int", lambda cidr: cidr.length)
define("(net.CIDR).masked() -> net.CIDR", Cidr.masked)
define(["(net.CIDR).containsIP(net.IP) -> bool", "(net.CIDR).containsCIDR(net.CIDR) -> bool"], Cidr.contains)
define("(net.CIDR).containsCIDR(string) -> bool", lambda cidr, text: cidr.contains(_cidr(text)))

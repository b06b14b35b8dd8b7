"""URLs, IP addresses and CIDRs."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import parse_qs, quote, urlsplit

from minikube_py.api.cel.budget import Budget
from minikube_py.api.cel.functions import define, function
from minikube_py.api.cel.library.parsed import define_parser, or_error
from minikube_py.api.cel.values import TYPE_NAMES

Address = IPv4Address | IPv6Address

LONGEST_URL = 64 * 1024

_HOST = re.compile(r"(?:\[([^\]]*)\]|([^\s\\^`{|}\[\]]*?))(?::([0-9]*))?")


@dataclass(frozen=True)
class Url:
    scheme: str
    host: str
    hostname: str
    port: str
    path: str
    query: str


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


def parse_url(text: str) -> Url:
    """An absolute URL, or an absolute path."""
    if len(text) > LONGEST_URL or re.search(r"^ |[\0-\x1f\x7f]", text):
        raise ValueError(text)
    parts = urlsplit(text)
    host = parts.netloc.rpartition("@")[2]
    found = _HOST.fullmatch(host) if len(host) < 1000 else None
    if not found or ":" in (found[2] or "") or not (parts.scheme or text.startswith("/")):
        raise ValueError(text)
    if re.search("%(?![0-9a-fA-F]{2})", parts.path):
        raise ValueError(text)
    path = quote(parts.path, safe="%/$&+,:;=@!'()*[]") if parts.path.startswith("/") else ""
    return Url(parts.scheme, host, found[1] or found[2] or "", found[3] or "", path, parts.query)


def _parse_ip(text: str) -> Address:
    if len(text) > 64 or "%" in text or getattr(address := ip_address(text), "ipv4_mapped", None):
        raise ValueError(text)
    return address


def _parse_cidr(text: str) -> Cidr:
    written, _, length = text.partition("/")
    address = _parse_ip(written)
    if not re.fullmatch("0|[1-9][0-9]{0,2}", length) or int(length) > address.max_prefixlen:
        raise ValueError(text)
    return Cidr(address, int(length))


@function("(kubernetes.URL).getQuery() -> map<string,list<string>>", metered=True)
def _query(budget: Budget, url: Url) -> dict[str, list[str]]:
    budget.spend(len(url.query))
    return parse_qs(url.query, keep_blank_values=True)


def _is_link_local_multicast(address: Address) -> bool:
    packed = address.packed
    return packed[:3] == b"\xe0\0\0" if address.version == 4 else packed[0] == 0xFF and packed[1] & 0x0F == 2


def _is_global_unicast(address: Address) -> bool:
    is_special = address.is_unspecified or address.is_loopback or address.is_multicast or address.is_link_local
    return not is_special and address.packed != b"\xff" * 4


define_parser("kubernetes.URL", "url", "isURL", parse_url)
define("(kubernetes.URL).getScheme() -> string", lambda url: url.scheme)
define("(kubernetes.URL).getHost() -> string", lambda url: url.host)
define("(kubernetes.URL).getHostname() -> string", lambda url: url.hostname)
define("(kubernetes.URL).getPort() -> string", lambda url: url.port)
define("(kubernetes.URL).getEscapedPath() -> string", lambda url: url.path)

_ip, _cidr = or_error(_parse_ip, "IP"), or_error(_parse_cidr, "CIDR")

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
define("(net.CIDR).containsIP(string) -> bool", lambda cidr, text: cidr.contains(_ip(text)))
define("(net.CIDR).containsCIDR(string) -> bool", lambda cidr, text: cidr.contains(_cidr(text)))

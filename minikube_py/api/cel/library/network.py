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

Address = IPv4Address | IPv6Address

LONGEST_URL = 64 * 1024

_URL = re.compile(r"(?:([A-Za-z][-+.A-Za-z0-9]*):)?(?://([^/?]*))?([^?]*)\??(.*)", re.DOTALL)
_BAD_ESCAPE = re.compile("%(?![0-9a-fA-F]{2}).{0,2}")
_FROM_STRING = "parse error during conversion from string"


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


def url_complaint(text: str, is_request: bool = True) -> str:
    """Why the text is neither an absolute URL nor an absolute path, or "" if it is one."""
    try:
        _split_url(text, is_request)
    except ValueError as error:
        return f"parse {quoted(text)}: {error}"
    return ""


def _split_url(text: str, is_request: bool = False) -> Url:
    """The target of a request has no fragment, and no host unless it has a scheme."""
    if len(text) > LONGEST_URL:
        raise ValueError(f"a URL may have at most {LONGEST_URL} characters")
    if re.search(r"[\0-\x1f\x7f]", text):
        raise ValueError("net/url: invalid control character in URL")
    found = _URL.fullmatch(text if is_request else text.partition("#")[0])
    assert found
    scheme, authority, path, query = found.groups("")
    if not scheme and not text.startswith("/") and text != "*":
        raise ValueError({"": "empty url", ":": "missing protocol scheme"}.get(text[:1], "invalid URI for request"))
    if not scheme and found[2] is not None and (is_request or text.startswith("///")):
        authority, path = "", f"//{authority}{path}"
    host = authority.rpartition("@")[2]
    hostname, port = _split_host(host)
    path = path if path.startswith("/") or text == "*" else ""
    if bad := _BAD_ESCAPE.search(path):
        raise ValueError(f"invalid URL escape {quoted(bad[0])}")
    if not re.fullmatch(r"[-\w.~%/$&+,:;=@!'()*\[\]]*", path, re.ASCII):
        path = quote(unquote_to_bytes(path), safe="/$&+,:;=@")
    return Url(scheme.lower(), host, hostname, port, path, query)


def _split_host(host: str) -> tuple[str, str]:
    if host.startswith("["):
        if "]" not in host:
            raise ValueError("missing ']' in host")
        hostname, _, after = host[1:].rpartition("]")
    else:
        hostname = host.rpartition(":")[0] if ":" in host else host
        after = host[len(hostname) :]
    if not re.fullmatch("(:[0-9]*)?", after):
        raise ValueError(f"invalid port {quoted(after)} after host")
    if bad := re.search(r"[ \\^`{|}#]", hostname):
        raise ValueError(f"invalid character {quoted(bad[0])} in host name")
    if bad := re.search("%(?!25|[89a-fA-F][0-9a-fA-F]).{0,2}", hostname):
        raise ValueError(f"invalid URL escape {quoted(bad[0])}")
    return hostname, after[1:]


def _parse_url(text: str) -> Url:
    if complaint := url_complaint(text) or url_complaint(text, is_request=False):
        raise ValueError(f"URL {_FROM_STRING}: {complaint}")
    return _split_url(text)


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
    return parse_qs(url.query, keep_blank_values=True)


def _is_link_local_multicast(address: Address) -> bool:
    packed = address.packed
    return packed[:3] == b"\xe0\0\0" if address.version == 4 else packed[0] == 0xFF and packed[1] & 0x0F == 2


def _is_global_unicast(address: Address) -> bool:
    is_special = address.is_unspecified or address.is_loopback or address.is_multicast or address.is_link_local
    return not is_special and address.packed != b"\xff" * 4


define_parser("kubernetes.URL", "url", "isURL", _parse_url)
define("(kubernetes.URL).getScheme() -> string", lambda url: url.scheme)
define("(kubernetes.URL).getHost() -> string", lambda url: url.host)
define("(kubernetes.URL).getHostname() -> string", lambda url: url.hostname)
define("(kubernetes.URL).getPort() -> string", lambda url: url.port)
define("(kubernetes.URL).getEscapedPath() -> string", lambda url: url.path)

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

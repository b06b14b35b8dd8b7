"""URLs as Kubernetes reads them. Python's `urlsplit` accepts much that it refuses."""

import re
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import unquote

from minikube_py.api.meta.validation import shown

_PARTS = re.compile(r"(?:([A-Za-z][-+.A-Za-z0-9]*+):)?(?://([^/?]*+))?([^?]*+)\??(.*)", re.DOTALL)
_CONTROL = re.compile(r"[\0-\x1f\x7f]")
BAD_ESCAPE = re.compile("%(?![0-9a-fA-F]{2}).{0,2}", re.DOTALL)
# A host may escape only what is not ASCII, and the zone of an IPv6 address only a space and what needs no escape.
_BAD_IN_HOST = re.compile(r"[ \\^`{|}#]|%(?!25|[89a-f][0-9a-f]).{0,2}", re.IGNORECASE)
_BAD_IN_ZONE = re.compile(r"[ \\^`{|}#]|%(?!(?!2[3f]|3f|[46]0|5[ce]|7[bcdf])[2-7][0-9a-f]).{0,2}", re.IGNORECASE)
_USER = re.compile(r"[-\w.:~!$&'()*+,;=%@]*", re.ASCII)


@dataclass(frozen=True)
class Url:
    scheme: str
    user: str | None
    host: str  # With the port.
    hostname: str
    port: str
    path: str  # Still escaped.
    query: str
    fragment: str


def parse_url(text: str, *, is_target: bool = False) -> Url:
    """Raises ValueError. The target of a request is an absolute URL or an absolute path, and has no fragment."""
    located, _, fragment = (text, "", "") if is_target else text.partition("#")
    try:
        url = _split(located, fragment, is_target)
        located = text
        _check_escapes(fragment)
    except ValueError as error:
        raise ValueError(f"parse {shown(located)}: {error}") from None
    return url


def _split(text: str, fragment: str, is_target: bool) -> Url:
    if _CONTROL.search(text):
        raise ValueError("net/url: invalid control character in URL")
    if text.startswith(":"):
        raise ValueError("missing protocol scheme")
    found = _PARTS.fullmatch(text)
    assert found
    scheme, authority, path, query = found.groups("")
    if not scheme and not text.startswith("/") and text != "*":
        if is_target:
            raise ValueError("invalid URI for request" if text else "empty url")
        if ":" in path.partition("/")[0]:
            raise ValueError("first path segment in URL cannot contain colon")
    if not scheme and found[2] is not None and (is_target or text.startswith("///")):
        authority, path = "", f"//{authority}{path}"
    elif scheme and not path.startswith("/"):
        path = ""  # It is opaque, as in `mailto:a@b`.
    user, has_user, host = authority.rpartition("@")
    host, hostname, port = _split_host(host)
    if not _USER.fullmatch(user):
        raise ValueError("net/url: invalid userinfo")
    for part in (*user.split(":", 1), path):
        _check_escapes(part)
    return Url(scheme.lower(), user if has_user else None, host, hostname, port, path, query, unquote(fragment))


def _split_host(host: str) -> tuple[str, str, str]:
    """The host as it is kept, its name and its port. Whatever comes before an IPv6 address is dropped."""
    is_literal = "[" in host
    if is_literal and "]" not in host:
        raise ValueError("missing ']' in host")
    end = host.rfind("]") + 1 if is_literal else host.rfind(":") if ":" in host else len(host)
    if not re.fullmatch("(:[0-9]*)?", after := host[end:]):
        raise ValueError(f"invalid port {shown(after)} after host")
    name = host[host.rfind("[") + 1 : end - 1] if is_literal else host[:end]
    address, _, zone = name.partition("%25") if is_literal else (name, "", "")
    if bad := _BAD_IN_HOST.search(address) or _BAD_IN_ZONE.search(zone):
        what = f"URL escape {shown(bad[0])}" if bad[0][0] == "%" else f"character {shown(bad[0])} in host name"
        raise ValueError(f"invalid {what}")
    name = unquote(name)
    if is_literal:
        _check_literal(name)
    return (f"[{name}]" if is_literal else name) + after, name, after[1:]


def _check_literal(name: str) -> None:
    try:
        address = ip_address(re.sub("%.+", "%zone", name))
    except ValueError:
        raise ValueError(f"invalid host: ParseAddr({shown(name)}): unable to parse IP") from None
    if address.version == 4:
        raise ValueError("invalid IP-literal")


def _check_escapes(text: str) -> None:
    if bad := BAD_ESCAPE.search(text):
        raise ValueError(f"invalid URL escape {shown(bad[0])}")

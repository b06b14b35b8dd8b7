"""How to reach a webhook: the part that admission and conversion webhooks share."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import admissionregistration_v1, apiextensions_v1
from minikube_py.apiserver.kinds.shared import indexed, present, repeats
from minikube_py.apiserver.kinds.shared.addresses import parse_ip, service_port_errors
from minikube_py.apiserver.registry.defaults import constant_defaults
from minikube_py.apiserver.registry.webhook_client import ClientConfig

_URL_FORM = "; desired format: https://host[/path]"
_URL = re.compile(
    r"""(?:(?P<scheme>[A-Za-z][-+.A-Za-z0-9]*):)?
    (?://(?:(?P<user>[^/?#]*)@)?(?P<host>[^/?#]*))?
    (?P<path>[^?#]*) (?:\?(?P<query>[^#]*))? (?:\#(?P<fragment>.*))?""",
    re.VERBOSE | re.DOTALL,
)

constant_defaults(admissionregistration_v1.ServiceReference, apiextensions_v1.ServiceReference, port=443)


def client_config_errors(path: str, config: ClientConfig) -> Errors:
    if config.url is not None and config.service is None:
        yield from _url_errors(f"{path}.url", config.url)
    elif config.url is None and (service := config.service):
        # Kubernetes blames each of these two for the absence of the other.
        yield from present(f"{path}.service.name", service.namespace)
        yield from present(f"{path}.service.namespace", service.name)
        yield from service_port_errors(f"{path}.service.port", service.port)
        yield from _url_path_errors(f"{path}.service.path", service.path or "/")
    else:
        yield check.required(path, "exactly one of url or service is required")


def review_version_errors(path: str, versions: Sequence[str], when_absent: str) -> Errors:
    seen: set[str] = set()
    for at, version in indexed(path, versions):
        if repeats(version, seen):
            yield check.invalid(at, version, "duplicate version")
        else:
            yield from check.spelling(at, version, names.dns_1035_label)
    if not versions:
        yield check.required(path, when_absent)
    elif seen.isdisjoint(("v1", "v1beta1")):
        yield check.invalid(path, versions, "must include at least one of v1, v1beta1")


def _url_errors(path: str, text: str) -> Errors:
    url = found.groupdict("") if (found := _URL.fullmatch(text)) else {}
    if fault := _syntax_fault(text, url):
        yield check.required(path, f"url must be a valid URL: parse {check.shown(text)}: {fault}{_URL_FORM}")
        return
    if (scheme := url["scheme"].lower()) != "https":
        yield check.invalid(path, scheme, f"'https' is the only allowed URL scheme{_URL_FORM}")
    if not url["host"]:
        yield check.invalid(path, "", f"host must be specified{_URL_FORM}")
    if found and found["user"] is not None:
        yield check.invalid(path, url["user"], "user information is not permitted in the URL")
    if url["fragment"]:
        yield check.invalid(path, unquote(url["fragment"]), "fragments are not permitted in the URL")
    if url["query"]:
        yield check.invalid(path, url["query"], "query parameters are not permitted in the URL")


def _syntax_fault(text: str, url: dict[str, str]) -> str:
    """Why Go cannot parse the URL, or "". Python's `urlsplit` accepts much that Go refuses."""
    host = url["host"]
    port = host.rpartition("]")[2] if host.startswith("[") else "".join(host.rpartition(":")[1:]) * (":" in host)
    odd = re.search(r"[ \\^`{|}]", host)
    is_opaque = url["scheme"] and not host and not url["path"].startswith("/")
    escaped = url["user"] + ("" if is_opaque else url["path"]) + url["fragment"]
    escape = re.search("%(?!25|[89A-Fa-f][0-9A-Fa-f]).{0,2}", host) or re.search("%(?![0-9A-Fa-f]{2}).{0,2}", escaped)
    literal = host[1:].rpartition("]")[0] if host.startswith("[") else "::"
    is_ipv6 = ":" in literal and parse_ip(literal.partition("%")[0])
    faults = {
        "net/url: invalid control character in URL": re.search(r"[\x00-\x1f\x7f]", text),
        "missing protocol scheme": text.startswith(":"),
        "first path segment in URL cannot contain colon": not url["scheme"] and re.match("[^/]*:", url["path"]),
        "missing ']' in host": host.startswith("[") and "]" not in host,
        f"invalid port {check.shown(port)} after host": not re.fullmatch("(:[0-9]*)?", port),
        f"invalid character {check.shown(odd and odd[0])} in host name": odd,
        f"invalid URL escape {check.shown(escape and escape[0])}": escape,
        f"invalid host: ParseAddr({check.shown(literal)}): unable to parse IP": not is_ipv6,
        "net/url: invalid userinfo": re.search(r"[^-A-Za-z0-9._:~!$&'()*+,;=%@]", url["user"]),
    }
    return next((fault for fault, applies in faults.items() if applies), "")


def _url_path_errors(path: str, text: str) -> Errors:
    if text == "/":
        return
    if not text.startswith("/"):
        yield check.invalid(path, text, "must start with a '/'")
    # Each complaint repeats the path, so only the first few faulty segments get one.
    segments = enumerate(text.encode()[1:].decode(errors="replace").removesuffix("/").split("/"))
    for index, segment in [(index, each) for index, each in segments if names.dns_subdomain(each)][:10]:
        complaints = [f": {each}" for each in names.dns_subdomain(segment)] if segment else [" may not be empty"]
        yield from (check.invalid(path, text, f"segment[{index}]{each}") for each in complaints)

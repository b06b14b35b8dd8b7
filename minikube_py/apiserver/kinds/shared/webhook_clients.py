"""How to reach a webhook: the part that admission and conversion webhooks share."""

from collections.abc import Sequence
from urllib.parse import quote, unquote_to_bytes

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.urls import parse_url
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import admissionregistration_v1, apiextensions_v1
from minikube_py.apiserver.kinds.shared import indexed, present, repeats
from minikube_py.apiserver.kinds.shared.addresses import service_port_errors
from minikube_py.apiserver.registry.defaults import constant_defaults
from minikube_py.apiserver.registry.webhook_client import ClientConfig

_URL_FORM = "; desired format: https://host[/path]"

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
    try:
        url = parse_url(text)
    except ValueError as error:
        yield check.required(path, f"url must be a valid URL: {error}{_URL_FORM}")
        return
    if url.scheme != "https":
        yield check.invalid(path, url.scheme, f"'https' is the only allowed URL scheme{_URL_FORM}")
    if not url.host:
        yield check.invalid(path, "", f"host must be specified{_URL_FORM}")
    if url.user is not None:
        user = ":".join(quote(unquote_to_bytes(each), "$&+,;=") for each in url.user.split(":", 1))
        yield check.invalid(path, user, "user information is not permitted in the URL")
    if url.fragment:
        yield check.invalid(path, url.fragment, "fragments are not permitted in the URL")
    if url.query:
        yield check.invalid(path, url.query, "query parameters are not permitted in the URL")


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

"""Translates a `Request` into the method, URL, headers and body of Kubernetes' HTTP API."""

from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, urlencode

import msgspec

from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import PATCH_TYPES, Request
from minikube_py.api.meta.errors import BadRequest, MethodNotAllowed, UnsupportedMediaType
from minikube_py.api.meta.model import Json

_METHODS = {
    "get": "GET",
    "list": "GET",
    "watch": "GET",
    "create": "POST",
    "update": "PUT",
    "patch": "PATCH",
    "delete": "DELETE",
    "deletecollection": "DELETE",
}
_ON_COLLECTIONS = ("list", "watch", "deletecollection")


class HttpForm(NamedTuple):
    method: str
    target: str  # The path and the query, already quoted.
    headers: dict[str, str]
    body: bytes


def http_form(request: Request) -> HttpForm:
    if (method := _METHODS.get(request.verb)) is None:
        raise MethodNotAllowed.route()
    headers = {"Accept": _accept(request), "User-Agent": request.agent or "mkp"}
    if method == "PATCH":
        if request.patch_type not in PATCH_TYPES:
            raise UnsupportedMediaType(f'the patch type "{request.patch_type}" is not supported')
        headers["Content-Type"] = PATCH_TYPES[request.patch_type]
    elif method != "GET":
        headers["Content-Type"] = "application/json"
    body = _as_dry_run(request.body) if method == "DELETE" and request.dry_run else request.body
    path, query = _path(request), _query(request)
    return HttpForm(method, f"{path}?{urlencode(query)}" if query else path, headers, body)


def _path(request: Request) -> str:
    if request.path:
        return quote(f"/{request.path.lstrip('/')}")
    names_one = request.subresource or request.verb not in (*_ON_COLLECTIONS, "create")
    if names_one and not request.name:
        # Without one, this would be the address of the whole collection.
        raise BadRequest("name must be provided")
    collection = _collection_path(request.api_version, request.namespace, request.resource)
    if not names_one:
        return collection
    return collection + _joined([request.name, request.subresource] if request.subresource else [request.name])


@lru_cache(maxsize=256)
def _collection_path(api_version: str, namespace: str, resource: str) -> str:
    group, _, version = api_version.rpartition("/")
    segments = ["apis", group, version] if group else ["api", version]
    return _joined([*segments, "namespaces", namespace, resource] if namespace else [*segments, resource])


def _joined(segments: list[str]) -> str:
    for segment in segments:
        if segment in ("", ".", "..") or "/" in segment:
            raise BadRequest(f"{segment!r} cannot be part of an address")
    return "".join(f"/{quote(segment, safe='')}" for segment in segments)


def _query(request: Request) -> dict[str, str | int]:
    fields = request.field_selector
    if request.name and request.verb in _ON_COLLECTIONS:
        name = request.name.translate({ord(special): f"\\{special}" for special in "\\,="})
        fields = f"metadata.name={name},{fields}".removesuffix(",")
    initial = request.send_initial_events
    options: dict[str, str | int] = {
        "watch": request.verb == "watch" and "true",
        "dryRun": request.dry_run and "All",
        "fieldManager": request.field_manager,
        "fieldValidation": request.field_validation,
        "force": request.force and "true",
        "labelSelector": request.label_selector,
        "fieldSelector": fields,
        "resourceVersion": request.resource_version,
        "resourceVersionMatch": request.resource_version_match,
        "limit": request.limit,
        "continue": request.continue_token,
        "timeoutSeconds": request.timeout_seconds,
        "allowWatchBookmarks": request.allow_watch_bookmarks and "true",
        "sendInitialEvents": initial is not None and str(initial).lower(),
        "includeObject": request.include_object,
    }
    return {name: value for name, value in options.items() if value} | (request.parameters or {})


def _accept(request: Request) -> str:
    match request.view:
        case "" | "none" | "lean":
            return "application/json, */*"  # Logs and health checks are plain text.
        case "table":
            kind = "Table"
        case "metadata":
            kind = "PartialObjectMetadata" + ("List" if request.verb in ("list", "deletecollection") else "")
        case unknown:
            raise BadRequest(f'unknown view "{unknown}": use lean, table, metadata or none')
    return f"application/json;as={kind};g=meta.k8s.io;v=v1, application/json"


def _as_dry_run(delete_options: bytes) -> bytes:
    """Puts dryRun in the body. When a delete has a body, Kubernetes ignores its query, and would really delete."""
    try:
        return encode(msgspec.json.decode(delete_options or b"{}", type=Json) | {"dryRun": ["All"]})
    except ValueError as error:
        raise BadRequest(f"the request body is not DeleteOptions: {error}") from None

"""Parses an HTTP method, path and query into a `Request`, as Kubernetes' RequestInfo does."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any
from urllib.parse import parse_qs, unquote

from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import Request
from minikube_py.api.meta import validation
from minikube_py.api.meta.errors import BadRequest, MethodNotAllowed, NotFound
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.times import SECOND, duration_nanos
from minikube_py.apiserver.handlers.options import SENDING_VERBS, check_write_options, dry_run_errors, flag, integer

Query = Mapping[str, Sequence[str]]
Fields = dict[str, Any]  # The fields of a `Request`.

# By method, and whether the address names one object.
_VERBS = {
    ("GET", True): "get",
    ("GET", False): "list",
    ("POST", False): "create",
    ("PUT", True): "update",
    ("PATCH", True): "patch",
    ("DELETE", True): "delete",
    ("DELETE", False): "deletecollection",
}
_NAMESPACE_SUBRESOURCES = ("status", "finalize")
_UPGRADING = ("exec", "attach", "portforward")


_Options = dict[str, tuple[str, Callable[[str], Any]]]
_SHOWING: _Options = {"includeObject": ("include_object", str)}
_READING: _Options = _SHOWING | {"resourceVersion": ("resource_version", str)}
_LISTING: _Options = _READING | {
    "labelSelector": ("label_selector", str),
    "fieldSelector": ("field_selector", str),
    "resourceVersionMatch": ("resource_version_match", str),
    "limit": ("limit", integer),
    "continue": ("continue_token", str),
    "timeoutSeconds": ("timeout_seconds", integer),
    "allowWatchBookmarks": ("allow_watch_bookmarks", flag),
    "sendInitialEvents": ("send_initial_events", flag),
}
_WRITING: _Options = _SHOWING | {"fieldManager": ("field_manager", str), "fieldValidation": ("field_validation", str)}
_DELETING: _Options = {
    "gracePeriodSeconds": ("gracePeriodSeconds", integer),
    "orphanDependents": ("orphanDependents", flag),
    "propagationPolicy": ("propagationPolicy", str),
}
_PRECONDITIONS: _Options = {"uid": ("uid", str), "resourceVersion": ("resourceVersion", str)}
# The query parameters that each verb reads, with the field that each fills.
OPTIONS: dict[str, _Options] = {
    "get": _READING,
    "list": _LISTING,
    "watch": _LISTING,
    "create": _WRITING,
    "update": _WRITING,
    "patch": _WRITING | {"force": ("force", flag)},
    "delete": _SHOWING,
    "deletecollection": _LISTING,
}


_LONGEST_CACHED_QUERY = 512
_parse_query = partial(parse_qs, keep_blank_values=True)
_parse_short_query = lru_cache(maxsize=256)(_parse_query)  # A client sends the same options again and again.


def parse_query(text: str) -> Query:
    return (_parse_query if len(text) > _LONGEST_CACHED_QUERY else _parse_short_query)(text)


def address(method: str, path: str, query: Query, *, is_proxied: bool = False) -> Fields:
    """The verb, and the resource or path that it is aimed at. The verb is empty if the method has none there.

    The path of a request that `is_proxied` may go on after the subresource.
    """
    match path.strip("/").split("/"):
        case ["api", version, *steps] if steps:
            api_version = version
        case ["apis", group, version, *steps] if steps:
            api_version = f"{group}/{version}"
        case _:
            return {"verb": "get" if method in ("GET", "HEAD") else method.lower(), "path": path or "/"}

    namespace, is_legacy_watch = "", steps[0] == "watch"
    if is_legacy_watch:
        del steps[0]
    if len(steps) > 2 and steps[0] == "namespaces" and steps[2] not in _NAMESPACE_SUBRESOURCES:
        _, namespace, *steps = steps
    if is_proxied:
        del steps[3:]
    if not 0 < len(steps) <= (2 if is_legacy_watch else 3):
        raise NotFound.route()
    resource, name, subresource = (*steps, "", "")[:3]
    if name in (".", "..") or "%" in name:
        problem = "may not contain '%'" if "%" in name else f"may not be '{name}'"
        raise BadRequest(f"Name parameter invalid: {validation.shown(name)}: {problem}")

    is_upgrade = method == "GET" and (api_version, resource) == ("v1", "pods") and subresource in _UPGRADING
    verb = "create" if is_upgrade or (subresource and method == "POST") else _VERBS.get((method, bool(name)))
    if verb is None or (is_legacy_watch and method != "GET"):
        verb = ""
    elif is_legacy_watch or (verb == "list" and "watch" in query and flag(query["watch"][0])):
        verb = "watch"
    where = {"api_version": api_version, "resource": resource, "namespace": namespace}
    return where | {"verb": verb, "name": name, "subresource": subresource}


def proxied(method: str, path: str, query: Query, prefix: str) -> Request:
    """What authorization and admission see of a request that a backend will answer. The rest is the backend's."""
    if not prefix and {".", "..", ""} & set(path.strip("/").split("/")):
        raise BadRequest("the path is not in its shortest form")  # The backend might read it as another resource's.
    fields = address("GET" if method == "HEAD" else method, unquote(prefix) or path, query, is_proxied=True)
    if not fields["verb"]:
        raise MethodNotAllowed.route()
    parameters = {"path": path.removeprefix(unquote(prefix))} if prefix else None
    return Request(**fields, field_selector=query.get("fieldSelector", [""])[0], parameters=parameters)


def options(fields: Fields, query: Query) -> Fields:
    """The options in the query, for a request whose address and body are known."""
    verb = fields["verb"]
    known = _LISTING if "path" in fields else OPTIONS[verb]
    found = _read(known, query)
    if verb in SENDING_VERBS and "path" not in fields:
        if "force" in found and fields["patch_type"] != "apply":
            found["force"] = True  # So that it is refused, as even `force=false` must be here.
        found["dry_run"] = "dryRun" in query
        if errors := list(dry_run_errors(query.get("dryRun", ()))):
            check_write_options(Request(**fields, **found), errors)
    elif verb in ("delete", "deletecollection") and not fields.get("body"):
        # As in Kubernetes, a body takes the place of all of these, `dryRun` included.
        found["body"] = encode(_delete_options(query))
    if "path" in fields or fields["subresource"]:
        # No argument of a command can hold a NUL, so a NUL can separate the values of a parameter that is repeated.
        found["parameters"] = {name: "\0".join(values) for name, values in query.items() if name not in known}
    return found


def timeout(query: Query) -> float:
    """The seconds that the client gives the server to answer, or 0 for no bound."""
    text = query.get("timeout", [""])[0]
    try:
        return duration_nanos(text) / SECOND if text else 0
    except ValueError:
        raise BadRequest(
            f"invalid timeout specified in the request URL - time: invalid duration {validation.shown(text)}"
        ) from None


def _read(known: _Options, query: Query) -> Fields:
    found = {}
    for parameter, values in query.items():
        if parameter in known:
            field, convert = known[parameter]
            try:
                found[field] = convert(values[0])
            except ValueError as error:
                raise BadRequest(f"{parameter}: {error}") from None
    return found


def _delete_options(query: Query) -> Json:
    found = _read(_DELETING, query) | {"dryRun": list(query.get("dryRun", ()))}
    preconditions = {name: value for name, value in _read(_PRECONDITIONS, query).items() if value}
    return found | {"preconditions": preconditions} if preconditions else found

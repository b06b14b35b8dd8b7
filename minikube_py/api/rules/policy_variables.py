"""The types of the variables that the expressions of policies and webhooks may read."""

from collections.abc import Mapping
from functools import cache

from minikube_py.api import cel
from minikube_py.api.cel.types import DYN, Type, parse_type

_PLAIN_TYPES = {"bool", "bytes", "double", "duration", "int", "null_type", "string", "timestamp", "uint", "list", "map"}


def _record(name: str, /, *strings: str, **others: str | Type) -> Type:
    declared = dict.fromkeys(strings, "string") | others
    fields = {field: parse_type(kind) if isinstance(kind, str) else kind for field, kind in declared.items()}
    return Type(f"kubernetes.{name}", field_type=fields.get)


def _request_type() -> Type:
    kind = _record("GroupVersionKind", "group", "version", "kind")
    resource = _record("GroupVersionResource", "group", "version", "resource")
    return _record(
        "AdmissionRequest",
        *("subResource", "requestSubResource", "name", "namespace", "operation"),
        kind=kind,
        requestKind=kind,
        resource=resource,
        requestResource=resource,
        userInfo=_record("UserInfo", "username", "uid", groups="list<string>", extra="map<string,list<string>>"),
        dryRun="bool",
        options="dyn",
    )


def _namespace_type() -> Type:
    metadata = _record(
        "NamespaceMetadata",
        *("name", "generateName", "namespace", "UID", "resourceVersion"),
        **dict.fromkeys(("labels", "annotations"), "map<string,string>"),
        **dict.fromkeys(("creationTimestamp", "deletionTimestamp"), "timestamp"),
        **dict.fromkeys(("deletionGracePeriodSeconds", "generation"), "int"),
        finalizers="list<string>",
    )
    condition = _record("NamespaceCondition", "status", "type", "message", "reason", lastTransitionTime="timestamp")
    status = _record("NamespaceStatus", "phase", conditions=Type("list", (condition,)))
    spec = _record("NamespaceSpec", finalizers="list<string>")
    return _record("Namespace", metadata=metadata, spec=spec, status=status)


@cache
def request_variables() -> cel.Variables:
    """The variables of a webhook's match conditions."""
    return {
        "object": "dyn",
        "oldObject": "dyn",
        "request": _request_type(),
        "namespaceObject": _namespace_type(),
        "authorizer": "kubernetes.authorization.Authorizer",
        "authorizer.requestResource": "kubernetes.authorization.ResourceCheck",
    }


def with_composed(known: cel.Variables, composed: Mapping[str, Type]) -> cel.Variables:
    """Adds `variables`, whose fields are a policy's own variables."""
    return {**known, "variables": _record("variables", **{name: _as_variable(kind) for name, kind in composed.items()})}


def _as_variable(kind: Type) -> Type:
    """A policy's variable keeps only the scalars, lists and maps of its expression's type."""
    return Type(kind.name, tuple(map(_as_variable, kind.parameters))) if kind.name in _PLAIN_TYPES else DYN

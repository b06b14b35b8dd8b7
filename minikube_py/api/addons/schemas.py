"""OpenAPI schemas of the hand-written kinds, read from their annotations."""

from collections.abc import Iterable
from inspect import cleandoc
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from msgspec.structs import fields

from minikube_py.api.addons.metrics_v1beta1 import NodeMetrics, PodMetrics
from minikube_py.api.addons.mkp_v1 import PodBehavior, Relay
from minikube_py.api.addons.watchers_v1 import Interception, Runbook, WatchedCluster, Watcher
from minikube_py.api.meta.model import Int32, Int64, Json

_SHARED = ("io.k8s.apimachinery.", "io.k8s.api.batch.v1.")
_PLAIN: dict[Any, Json] = {
    str: {"type": "string"},
    bool: {"type": "boolean"},
    bytes: {"type": "string", "format": "byte"},
    Int32: {"type": "integer", "format": "int32"},
    Int64: {"type": "integer", "format": "int64"},
    Json: {"type": "object", "x-kubernetes-map-type": "atomic", "x-kubernetes-preserve-unknown-fields": True},
}


def addon_schemas(generated: Iterable[str]) -> dict[str, Json]:
    """`generated` names the schemas that these may refer to."""
    shared = {name.rpartition(".")[2]: name for name in generated if name.startswith(_SHARED)}

    def describe(kind: Any) -> Json:
        origin, arguments = get_origin(kind), get_args(kind)
        if origin in (Union, UnionType):
            return describe(next(each for each in arguments if each is not NoneType))
        if kind in _PLAIN:
            return _PLAIN[kind]
        if origin is tuple:
            return {"type": "array", "items": describe(arguments[0]), "x-kubernetes-list-type": "atomic"}
        if origin is dict:
            return {"type": "object", "additionalProperties": describe(arguments[1])}
        if kind.__name__ in shared:
            return {"allOf": [{"$ref": f"#/components/schemas/{shared[kind.__name__]}"}]}
        properties = {each.encode_name: describe(each.type) for each in fields(kind)}
        return {"type": "object", "properties": properties} | (
            {"description": cleandoc(kind.__doc__)} if kind.__doc__ else {}
        )

    schemas = {}
    for kind in (PodBehavior, Relay, Runbook, Watcher, Interception, WatchedCluster, PodMetrics, NodeMetrics):
        identity = {"group": kind.RESOURCE.group, "kind": kind.RESOURCE.kind, "version": kind.RESOURCE.version}
        schemas[kind.SCHEMA] = describe(kind) | {"x-kubernetes-group-version-kind": [identity]}
    return schemas

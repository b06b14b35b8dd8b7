"""The named schemas of a document: Kubernetes' own from the generated table, and those of custom resources."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from minikube_py.api.encoding.codec import encode
from minikube_py.api.encoding.schema import builtin_schemas
from minikube_py.api.meta.model import Json
from minikube_py.apiserver.registry.strategy import Strategy

KIND = "x-kubernetes-group-version-kind"
META = "io.k8s.apimachinery.pkg.apis.meta.v1"
COMPONENTS = "#/components/schemas/"

_REFERENCE = re.compile(r'"\$ref":"#/components/schemas/([^"]+)"')


def reference(name: str) -> Json:
    return {"$ref": COMPONENTS + name}


def kind_of(api_version: str, kind: str) -> Json:
    group, _, version = api_version.rpartition("/")
    return {"group": group, "version": version, "kind": kind}


def schema_name(strategy: Strategy[Any]) -> str:
    if strategy.has_builtin_schema:
        return str(strategy.type.SCHEMA)
    resource = strategy.resource
    return ".".join([*reversed(resource.group.split(".")), resource.version, resource.kind])


def components(strategies: Iterable[Strategy[Any]], paths: Json) -> dict[str, Json]:
    """Every schema that these resources and their paths lead to."""
    found: dict[str, Json] = {}
    for strategy in strategies:
        name = schema_name(strategy)
        if not strategy.has_builtin_schema:
            found[name] = _custom_schema(strategy)
        if "list" in strategy.routes[""].verbs:
            found[f"{name}List"] = _list_schema(strategy)
    wanted = _mentioned([paths, found])
    while wanted:
        if (name := wanted.pop()) not in found and name in builtin_schemas():
            found[name] = builtin_schemas()[name]
            wanted |= _mentioned_by(name)
    return found


def _custom_schema(strategy: Strategy[Any]) -> Json:
    resource, source = strategy.resource, strategy.schema.source
    properties = source.get("properties", {}) | _header("ObjectMeta")
    return (
        {"type": "object"} | source | {"properties": properties, KIND: [kind_of(resource.api_version, resource.kind)]}
    )


def _list_schema(strategy: Strategy[Any]) -> Json:
    return {
        "type": "object",
        "required": ["items"],
        "properties": _header("ListMeta") | {"items": {"type": "array", "items": reference(schema_name(strategy))}},
        KIND: [kind_of(strategy.resource.api_version, strategy.list_kind)],
    }


def _header(metadata: str) -> Json:
    text = {"type": "string"}
    return {"apiVersion": text, "kind": text, "metadata": {"allOf": [reference(f"{META}.{metadata}")]}}


def _mentioned(value: Any) -> set[str]:
    return set(_REFERENCE.findall(encode(value).decode()))


@cache
def _mentioned_by(name: str) -> frozenset[str]:
    return frozenset(_mentioned(builtin_schemas()[name]))

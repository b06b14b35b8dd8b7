"""An OpenAPI 3 document. kubectl reads the paths too, to learn a resource's kind and what a patch of it may use."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from minikube_py import KUBERNETES_VERSION
from minikube_py.api.messages import JSON, PATCH_TYPES, YAML
from minikube_py.api.meta.model import Json
from minikube_py.apiserver.paths.discovery import prefix_of
from minikube_py.apiserver.paths.openapi.schemas import KIND, META, components, kind_of, reference, schema_name
from minikube_py.apiserver.registry.strategy import Strategy, Subresource

_WRITING = dict.fromkeys(["dryRun", "fieldManager", "fieldValidation"], "string")
_DELETING = {
    "dryRun": "string",
    "gracePeriodSeconds": "integer",
    "orphanDependents": "boolean",
    "propagationPolicy": "string",
}
_SELECTING = {"limit": "integer", "timeoutSeconds": "integer"} | dict.fromkeys(
    ["continue", "fieldSelector", "labelSelector", "resourceVersion", "resourceVersionMatch"], "string"
)
_WATCHING = dict.fromkeys(["allowWatchBookmarks", "sendInitialEvents", "watch"], "boolean")


class _Verb(NamedTuple):
    method: str
    action: str
    operation: str
    options: dict[str, str]
    codes: tuple[str, ...] = ("200",)


_VERBS = {
    "get": _Verb("get", "get", "read", {}),
    "list": _Verb("get", "list", "list", _SELECTING | _WATCHING),
    "create": _Verb("post", "post", "create", _WRITING, ("200", "201", "202")),
    "update": _Verb("put", "put", "replace", _WRITING, ("200", "201")),
    "patch": _Verb("patch", "patch", "patch", _WRITING | {"force": "boolean"}, ("200", "201")),
    "delete": _Verb("delete", "delete", "delete", _DELETING, ("200", "202")),
    "deletecollection": _Verb("delete", "deletecollection", "delete", _SELECTING | _DELETING),
}


def document(strategies: Sequence[Strategy[Any]]) -> Json:
    paths: Json = {}
    for strategy in strategies:
        for path, method, operation in _operations(strategy):
            paths.setdefault(path, {"parameters": _path_parameters(path)})[method] = operation
    token = {"type": "apiKey", "name": "authorization", "in": "header"}
    return {
        "openapi": "3.0.0",
        "info": {"title": "Kubernetes", "version": KUBERNETES_VERSION.rpartition(".")[0]},
        "paths": paths,
        "components": {"schemas": components(strategies, paths), "securitySchemes": {"BearerToken": token}},
    }


def _operations(strategy: Strategy[Any]) -> Iterator[tuple[str, str, Json]]:
    resource = strategy.resource
    prefix = prefix_of(resource.api_version)
    collection = f"{prefix}{'/namespaces/{namespace}' if resource.namespaced else ''}/{resource.plural}"
    for subresource in strategy.routes.values():
        noun = f"{'Namespaced' if resource.namespaced else ''}{resource.kind}{subresource.name.title()}"
        for verb in filter(_VERBS.__contains__, subresource.verbs):
            is_on_collection = not subresource.name and verb in ("create", "list", "deletecollection")
            path = collection if is_on_collection else f"{collection}/{{name}}/{subresource.name}".rstrip("/")
            named = f"Collection{noun}" if verb == "deletecollection" else noun
            yield path, _VERBS[verb].method, _operation(strategy, subresource, verb, named)
            if verb == "list" and resource.namespaced:
                everywhere = _operation(strategy, subresource, verb, f"{resource.kind}ForAllNamespaces")
                yield f"{prefix}/{resource.plural}", "get", everywhere


def _operation(strategy: Strategy[Any], subresource: Subresource, verb: str, noun: str) -> Json:
    resource, facts = strategy.resource, _VERBS[verb]
    schema, kind = schema_name(strategy), kind_of(resource.api_version, resource.kind)
    if subresource.type is not None:
        body = subresource.type()
        schema, kind = body.SCHEMA, kind_of(body.api_version, body.kind)
    answer = schema
    if verb == "list":
        answer = f"{schema}List"
    elif verb == "deletecollection" or (verb == "delete" and not strategy.returns_deleted_object):
        answer = f"{META}.Status"

    words = [*(resource.group.removesuffix(".k8s.io") or "core").replace("-", ".").split("."), resource.version]
    success = {"description": "Success", "content": _content(answer, JSON, YAML)}
    return _request_body(strategy, verb, schema) | {
        "operationId": facts.operation + "".join(map(str.capitalize, words)) + noun,
        "parameters": [{"name": name, "in": "query", "schema": {"type": each}} for name, each in facts.options.items()],
        "responses": dict.fromkeys(facts.codes, success) | {"401": {"description": "Unauthorized"}},
        "x-kubernetes-action": facts.action,
        KIND: kind,
    }


def _request_body(strategy: Strategy[Any], verb: str, schema: str) -> Json:
    if verb == "patch":
        types = [each for name, each in PATCH_TYPES.items() if name != "strategic" or strategy.has_builtin_schema]
        return {"requestBody": {"content": _content(f"{META}.Patch", *types), "required": True}}
    if verb in ("create", "update"):
        return {"requestBody": {"content": _content(schema, "*/*"), "required": True}}
    if verb in ("delete", "deletecollection"):
        return {"requestBody": {"content": _content(f"{META}.DeleteOptions", "*/*")}}
    return {}


def _content(schema: str, *media_types: str) -> Json:
    return {each: {"schema": reference(schema)} for each in media_types}


def _path_parameters(path: str) -> list[Json]:
    names = [name for name in ("name", "namespace") if f"{{{name}}}" in path]
    return [{"name": name, "in": "path", "required": True, "schema": {"type": "string"}} for name in names]

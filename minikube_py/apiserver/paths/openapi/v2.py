"""Converts an OpenAPI 3 document to Swagger 2, for older clients."""

from typing import Any

from minikube_py.api.meta.model import Json
from minikube_py.apiserver.paths.openapi.schemas import COMPONENTS

_ONLY_IN_VERSION_3 = ("allOf", "anyOf", "oneOf", "not", "nullable", "default")


def converted(document: Json) -> Json:
    return {
        "swagger": "2.0",
        "info": document["info"],
        "paths": {path: _path(item) for path, item in document["paths"].items()},
        "definitions": {name: _schema(each) for name, each in document["components"]["schemas"].items()},
        "securityDefinitions": document["components"]["securitySchemes"],
    }


def _path(item: Json) -> Json:
    operations = {method: _operation(each) for method, each in item.items() if method != "parameters"}
    return operations | {"parameters": list(map(_parameter, item["parameters"]))}


def _operation(operation: Json) -> Json:
    result = {key: value for key, value in operation.items() if key != "requestBody"}
    result["parameters"] = list(map(_parameter, operation["parameters"]))
    if body := operation.get("requestBody"):
        result["consumes"] = list(body["content"])
        required = body.get("required", False)
        result["parameters"].append({"name": "body", "in": "body", "required": required} | _body_schema(body))
    result["produces"] = list(operation["responses"]["200"]["content"])
    result["responses"] = {
        code: {"description": each["description"]} | _body_schema(each) for code, each in operation["responses"].items()
    }
    return result


def _parameter(parameter: Json) -> Json:
    return {key: value for key, value in parameter.items() if key != "schema"} | dict(parameter["schema"])


def _body_schema(message: Json) -> Json:
    return next(({"schema": _schema(each["schema"])} for each in message.get("content", {}).values()), {})


def _schema(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    result = {key: value for key, value in node.items() if key not in _ONLY_IN_VERSION_3}
    if target := (node.get("allOf") or [node])[0].get("$ref"):
        result["$ref"] = target.replace(COMPONENTS, "#/definitions/")
    elif "type" not in node and {"type": "string"} in node.get("oneOf", ()):
        result["type"] = "string"  # A quantity, or a number that may be a string.
    # Clients validate by this schema, so it must say nothing of a value that Swagger 2 cannot describe.
    if node.get("nullable") or node.get("x-kubernetes-preserve-unknown-fields"):
        keeps_type = node.get("type") == "object" and not node.get("nullable")
        dropped = ("items", "properties", "required") if keeps_type else ("items", "properties", "required", "type")
        result = {key: value for key, value in result.items() if key not in dropped}
    if properties := result.get("properties"):
        result["properties"] = {name: _schema(each) for name, each in properties.items()}
        if "required" in result:
            result["required"] = [name for name in result["required"] if not properties.get(name, {}).get("nullable")]
    return result | {key: _schema(result[key]) for key in ("items", "additionalProperties") if key in result}

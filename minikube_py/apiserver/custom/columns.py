"""The printer columns and the selectable fields of a custom kind."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from minikube_py.api.encoding.conform import json_type
from minikube_py.api.encoding.jsonpath import JsonPath, as_text
from minikube_py.api.meta.times import Time
from minikube_py.api.types.apiextensions_v1 import CustomResourceColumnDefinition
from minikube_py.apiserver.custom.objects import CustomObject, value_at
from minikube_py.apiserver.encoding.tables import AGE, NAME, Column, since


def columns_of(declared: Sequence[CustomResourceColumnDefinition]) -> list[Column[CustomObject]]:
    try:
        return [NAME, *(map(_column, declared) if declared else [AGE._replace(type="date")])]
    except ValueError:  # Kubernetes accepts a path that it cannot parse, and shows the plain table.
        return columns_of(())


def _column(declared: CustomResourceColumnDefinition) -> Column[CustomObject]:
    path, needs_header = JsonPath(declared.json_path), not declared.json_path.startswith((".spec.", ".status."))

    def cell(obj: CustomObject) -> Any:
        found = path.find(obj.document if needs_header else obj.body)
        return _cell(found[0], declared.type) if found and found[0] is not None else None

    description = (
        declared.description or f"Custom resource definition column (in JSONPath format): {declared.json_path}"
    )
    priority = cast(bool, declared.priority)  # A Table shows the number, where built-in columns have only 0 and 1.
    return Column(declared.name, cell, declared.type, priority, declared.format, description)


def _cell(value: Any, wanted: str) -> Any:
    match wanted, json_type(value):
        case "string", _:
            return as_text(value)
        case "date", "string":
            try:
                return since(Time(value))
            except ValueError:
                return "<invalid>"
        case "integer", "number":
            return int(value)
        case ("integer" | "number", "integer") | ("number", "number") | ("boolean", "boolean"):
            return value
    return None


def field_reader(json_path: str) -> Callable[[CustomObject], str]:
    steps = json_path.split(".")[1:]
    return lambda obj: "" if (value := value_at(obj.body, steps)) is None else as_text(value)

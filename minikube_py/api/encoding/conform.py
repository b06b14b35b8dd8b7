"""Normalizes JSON against a built-in schema as Go's decoder would, and reports the mismatches."""

import base64
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from minikube_py.api.encoding.schema import ANYTHING, Schema
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.meta.times import ZERO_TIME, MicroTime, Time

Path = tuple[str | int, ...]

_PARSERS: dict[str, Callable[[Any], str]] = {"Quantity": Quantity, "Time": Time, "MicroTime": MicroTime}
_JSON_TYPES: dict[type, str] = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
}
_ANY_JSON = ("RawExtension", "FieldsV1")
_CLAIM_TEMPLATES = (("volumeClaimTemplate", "metadata"), ("spec", "metadata"))  # They refuse even a zero time.
_ZEROS: dict[str, Any] = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}


class Mismatch(NamedTuple):
    path: Path
    schema: Schema  # The value's schema, or for an unknown field, that of the enclosing object.
    value: Any
    problem: str  # Empty for an unknown field.

    @property
    def is_unknown_field(self) -> bool:
        return not self.problem

    @property
    def field(self) -> str:
        return format_path(self.path)


def format_path(path: Path) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


# As Kubernetes' messages name the types of JSON values.
GO_TYPES: dict[type, str] = {
    int: "int64",
    float: "float64",
    str: "string",
    bool: "bool",
    list: "[]interface {}",
    dict: "map[string]interface {}",
}


def from_base64(text: str) -> bytes:
    """Raises `ValueError` for what Go refuses. Python's own decoder allows needless padding."""
    return msgspec.convert(text, bytes)


def json_type(value: Any) -> str:
    return _JSON_TYPES.get(type(value), "null")


def conform(value: Any, schema: Schema) -> tuple[Any, list[Mismatch]]:
    """Returns the value with no nulls or unknown fields and canonical quantities and times, and its mismatches.

    A null field is absent. A null in a map or a list is the zero of its type.
    """
    mismatches: list[Mismatch] = []
    return _conform(value, schema, (), mismatches), mismatches


def _conform(value: Any, schema: Schema, path: Path, mismatches: list[Mismatch]) -> Any:
    try:
        if parse := _PARSERS.get(schema.name):
            return str(parse("0" if value is None and parse is Quantity else value))
        if schema.name == "IntOrString":
            return value if isinstance(value, str) else _scalar(value, "integer", "int32")
        if not schema.type or schema.name in _ANY_JSON or (schema.values is ANYTHING and isinstance(value, dict)):
            return value
        value = _scalar(value, schema.type, schema.source.get("format", ""))
    except ValueError as error:
        mismatches.append(Mismatch(path, schema, value, str(error)))
        return value

    if isinstance(value, list):
        return [_conform(each, schema.items, (*path, at), mismatches) for at, each in enumerate(value)]
    if not isinstance(value, dict):
        return value
    fitted = {}
    for name, each in value.items():
        if (child := schema.fields.get(name) or schema.values) is None:
            mismatches.append(Mismatch((*path, name), schema, each, ""))
        elif each is not None or name not in schema.fields:
            fitted[name] = _conform(each, child, (*path, name), mismatches)
    if fitted.get("creationTimestamp") == f"{ZERO_TIME}Z" and path[-2:] not in _CLAIM_TEMPLATES:
        del fitted["creationTimestamp"]  # Any other zero time is written as null.
    return fitted


def _scalar(value: Any, wanted: str, form: str) -> Any:
    if value is None:
        return _ZEROS[wanted]
    if form == "byte" and isinstance(value, list):  # Go takes an array of numbers too.
        return base64.b64encode(bytes(_scalar(each, "integer", "") for each in value)).decode()
    found = json_type(value)
    if found != wanted and (found, wanted) != ("integer", "number"):
        raise ValueError(f"expected {wanted}, got {found}")
    if wanted == "integer" and not -(limit := 2**31 if form == "int32" else 2**63) <= value < limit:
        raise ValueError(f"{value} is out of range for {form}")
    if form == "byte":
        try:
            return base64.b64encode(from_base64(value.replace("\n", "").replace("\r", ""))).decode()
        except ValueError as error:
            raise ValueError("illegal base64 data") from error
    return value

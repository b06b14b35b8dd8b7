"""Checks an applied configuration against its schema before it is merged, as structured-merge-diff does.

Unlike any other write, an apply is refused for an unknown field whatever its `fieldValidation`, and with a 500.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from minikube_py.api.encoding.codec import encode
from minikube_py.api.encoding.conform import json_type
from minikube_py.api.encoding.schema import ANYTHING, Schema
from minikube_py.api.meta.errors import ApiError
from minikube_py.api.meta.model import Json
from minikube_py.apiserver.encoding.decoding import applied_object
from minikube_py.apiserver.patch.fieldset import KEYLESS, LEAF, item_step, paths

_MOST_ERRORS = 100
_NUMERIC = "numeric (int or float)"
_WORDS = {"object": "map", "array": "list", "integer": _NUMERIC, "number": _NUMERIC}
_SCALARS = {"string": str, "integer": int, "boolean": bool}
_REPEATED = "duplicate entries for key"
_ANY_SCALAR = ("Quantity", "IntOrString", "Time", "MicroTime")


def check_configuration(config: Json, schema: Schema) -> None:
    if why := misfit(config, schema):
        raise ApiError(f"failed to create typed patch object ({applied_object(config)}): {why}")


def misfit(value: Json, schema: Schema, *, allows_repeats: bool = False) -> str:
    """Why a value does not fit a schema, or "" if it does."""
    found = (each for each in _errors(value, schema, False) if not (allows_repeats and _REPEATED in each))
    errors = list(islice(found, _MOST_ERRORS))
    return "\n  ".join(["errors:", *errors] if len(errors) > 1 else errors)


def _errors(value: Any, schema: Schema, is_open: bool) -> Iterator[str]:
    """Each error starts with its path within the value.

    Every object within one that preserves unknown fields `is_open` to them too.
    """
    if value is None or schema is ANYTHING or not schema.type or schema.name in _ANY_SCALAR:
        return
    if schema.type == "string" and schema.source.get("format", "byte") != "byte" and not isinstance(value, dict | list):
        return  # It takes any scalar.
    is_open = not schema.name and (is_open or "x-kubernetes-preserve-unknown-fields" in schema.source)
    if (wanted := _WORDS.get(schema.type, schema.type)) != _WORDS.get(found := json_type(value), found):
        if schema.values is not ANYTHING or not schema.name:  # A RawExtension takes any value.
            yield f": expected {wanted}, got {found}"
    elif isinstance(value, dict) and not _takes_any_field(schema):
        for name, each in value.items():
            if child := schema.fields.get(name) or schema.values:
                if _SCALARS.get(child.type) is not type(each):
                    for error in _errors(each, child, is_open):
                        yield f".{name}{error}"
            elif not is_open or "additionalProperties" in schema.source:
                yield f".{name}: field not declared in schema"
                return
    elif isinstance(value, list):
        yield from _item_errors(value, schema, is_open)


def _takes_any_field(schema: Schema) -> bool:
    return not (schema.fields or schema.values) and schema.source.get("additionalProperties") is not False


def _item_errors(items: list[Any], schema: Schema, is_open: bool) -> Iterator[str]:
    seen: set[str] = set()
    for index, item in enumerate(items):
        step = item_step(item, schema) if schema.merges_items else ""
        if step:
            if why := _why_no_key(item, step, schema):
                yield f": element {index}: associative list {why}"
                return
            if step in seen:
                yield f": {_REPEATED} {_printed(step)}"
            seen.add(step)
        for error in _errors(item, schema.items, is_open):
            yield (_printed(step) if step else f"[{index}]") + error


def _printed(step: str) -> str:
    return next(paths({step: LEAF}))


def _why_no_key(item: Any, step: str, schema: Schema) -> str:
    if not schema.keys:
        if isinstance(item, dict | list):
            return f"without keys has an element that's a {_WORDS[json_type(item)]} type"
        return "without keys has an element that's an explicit null" if item is None else ""
    if not isinstance(item, dict):
        return f"with keys may not have {'a null element' if item is None else 'non-map elements'}"
    if step == KEYLESS:
        keys = encode(schema.keys).decode().replace(",", " ")
        no_defaults = "(and doesn't have default values for any key fields)"
        return f"with keys has an element that omits all key fields {keys} {no_defaults}"
    return ""

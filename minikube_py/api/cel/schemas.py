"""How a value that has an OpenAPI schema appears to an expression."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any

from minikube_py.api.cel.errors import EvaluationError, excerpt
from minikube_py.api.cel.timetext import parse_schema_duration, parse_schema_timestamp
from minikube_py.api.cel.types import Type, optional_of
from minikube_py.api.cel.values import NOTHING, Optional, UnorderedList
from minikube_py.api.encoding.conform import GO_TYPES, from_base64
from minikube_py.api.encoding.schema import Schema

Convert = Callable[[Any], Any]

_RESERVED = (
    "true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return"
    "|var|void|while"
)
RESERVED = frozenset(_RESERVED.split("|"))
_ESCAPES = {"underscores": "__", "dot": ".", "dash": "-", "slash": "/"}
_ESCAPED = {text: word for word, text in _ESCAPES.items()}
_STRING = {"type": "string"}
_IDENTITY = {
    "apiVersion": Schema(_STRING),
    "kind": Schema(_STRING),
    "metadata": Schema({"type": "object", "properties": {"name": _STRING, "generateName": _STRING}}),
}

_SCALARS = {"boolean": "bool", "integer": "int", "number": "double", "string": "string"}
_JSON_TYPES: dict[str, tuple[type, ...]] = {"bool": (bool,), "int": (int,), "double": (int, float), "string": (str,)}
_JSON_TYPES |= dict.fromkeys(("list", "map", "object"), ())
_FROM_URL_ALPHABET = str.maketrans("-_+/", "+/!!", "\r\n")
_FORMATS: dict[str, tuple[str, Convert]] = {
    # Validation wants the standard alphabet and this the one for URLs, so a rule fails on a value with `+` or `/`.
    "byte": ("bytes", lambda text: from_base64(text.translate(_FROM_URL_ALPHABET))),
    "date": ("timestamp", lambda text: parse_schema_timestamp(f"{text}T00:00:00Z")),
    "date-time": ("timestamp", parse_schema_timestamp),
    "duration": ("duration", parse_schema_duration),
}


class Typed:
    """A variable's type, from a schema. Keep it, and use it for all the expressions about that schema.

    A resource also shows its apiVersion, kind and name. An optional one is wrapped, and None is its absence.
    Messages call an object's type by `name`, followed by the path to it.
    """

    def __init__(
        self, schema: Schema, *, is_resource: bool = False, is_optional: bool = False, name: str = "selfType"
    ) -> None:
        self.schema = Schema(schema.source | {"x-kubernetes-embedded-resource": True}) if is_resource else schema
        self.is_optional = is_optional
        self._name = name

    @cached_property
    def type(self) -> Type:
        kind = type_of(self.schema, self._name) or Type("dyn", schema=self.schema)
        return optional_of(kind) if self.is_optional else kind

    @cached_property
    def _convert(self) -> Convert | None:
        return _converter(self.schema, frozenset())

    def value_of(self, value: Any) -> Any:
        if self._convert:
            value = self._convert(value)
        if self.is_optional:
            return NOTHING if value is None else Optional(value)
        return value


def property_name(identifier: str) -> str:
    """The property that an escaped identifier such as `x__dash__y` or `__if__` refers to."""
    if word := re.fullmatch(f"__({_RESERVED})__", identifier):
        return word[1]
    return re.sub(f"__({'|'.join(_ESCAPES)})__", lambda escape: _ESCAPES[escape[1]], identifier)


def _identifier(name: str) -> str:
    return f"__{name}__" if name in RESERVED else re.sub(r"__|[./-]", lambda it: f"__{_ESCAPED[it[0]]}__", name)


class Record(Mapping[str, Any]):
    """An object as `dyn` shows it: a map of only the fields in its schema, by their escaped names."""

    def __init__(self, whole: dict[str, Any], schema: Schema) -> None:
        self.whole, self._schema = whole, schema

    def __getitem__(self, identifier: str) -> Any:
        name = property_name(str(identifier))
        if not (part := property_schema(self._schema, name)) or self.whole[name] is None:
            raise KeyError(identifier)
        return as_dynamic(self.whole[name], part)

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, map(_identifier, self.whole))

    def __len__(self) -> int:
        return len(self.whole)


def as_dynamic(value: Any, schema: Schema) -> Any:
    return Record(value, schema) if type(value) is dict and kind_of(schema) == "object" else value


def kind_of(schema: Schema) -> str:
    """A scalar type's name, or `list`, `map`, `object` or `dyn`."""
    if _is_int_or_string(schema):
        return "dyn"
    if schema.type == "string" and (formatted := _FORMATS.get(schema.source.get("format", ""))):
        return formatted[0]
    if schema.type == "object":
        return "map" if isinstance(schema.source.get("additionalProperties"), dict) else "object"
    return "list" if schema.type == "array" else _SCALARS.get(schema.type, "dyn")


def property_schema(schema: Schema, name: str) -> Schema | None:
    if name in _IDENTITY and schema.source.get("x-kubernetes-embedded-resource") and not _declares_identity(schema):
        return _IDENTITY[name]
    return schema.fields.get(name)


def _declares_identity(schema: Schema) -> bool:
    return (
        _IDENTITY.keys() <= schema.fields.keys() and {"name", "generateName"} <= schema.fields["metadata"].fields.keys()
    )


def type_of(schema: Schema, name: str) -> Type | None:
    """The type of a schema's values. None if it leaves that open, which hides the field from expressions."""
    match kind := kind_of(schema):
        case "object":
            return Type(name, field_type=partial(_field_type, schema, name), schema=schema)
        case "list":
            items = type_of(schema.items, f"{name}.@idx")
            return items and Type(kind, (items,), schema=schema)
        case "map":
            values = schema.values and type_of(schema.values, f"{name}.@elem")
            return Type(kind, (Type("string"), values), schema=schema) if values else None
        case "dyn" if not _is_int_or_string(schema):
            return None
    return Type(kind, schema=schema)


def _is_int_or_string(schema: Schema) -> bool:
    return bool(schema.source.get("x-kubernetes-int-or-string")) or schema.source.get("format") == "int-or-string"


def _field_type(schema: Schema, owner: str, identifier: str) -> Type | None:
    name = property_name(identifier)
    escaped = _identifier(name)
    part = property_schema(schema, name) if identifier == escaped or identifier in RESERVED else None
    return type_of(part, f"{owner}.{escaped}") if part else None


def _converter(schema: Schema, enclosing: frozenset[str]) -> Convert | None:
    """A function from JSON to the schema's CEL value, or None if no conversion is needed, as is usual."""
    if schema.name in enclosing:
        return None
    enclosing |= {schema.name} - {""}
    match kind_of(schema):
        case "bytes" | "timestamp" | "duration":
            return partial(_formatted, schema.source["format"])
        case "string" if "format" in schema.source:
            return _leniently(list, lambda _: invalid_data("string", []))  # Validation lets one through.
        case "double":
            return _leniently(int, float)
        case "list":
            return _list_converter(schema, _converter(schema.items, enclosing))
        case "map" if schema.values and (convert := _converter(schema.values, enclosing)):
            return _leniently(dict, lambda entries: {key: convert(each) for key, each in entries.items()})
        case "object":
            parts = {name: part for name, each in schema.fields.items() if (part := _converter(each, enclosing))}
            if parts:
                return _leniently(dict, lambda old: old | {key: parts[key](old[key]) for key in parts if key in old})
    return None


def invalid_data(wanted: str, value: Any) -> EvaluationError:
    return EvaluationError(f"invalid data, expected {wanted}, got {GO_TYPES.get(type(value))}")


def with_misfits_marked(value: Any, schema: Schema) -> Any:
    """The value with an error in place of each part that has the wrong type, as `1.0` has for an integer."""
    kind = kind_of(schema)
    if isinstance(value, dict) and kind in ("map", "object"):
        return {name: with_misfits_marked(each, schema.child(name)) for name, each in value.items()}
    if isinstance(value, list) and kind == "list":
        return [with_misfits_marked(each, schema.items) for each in value]
    if value is not None and _is_int_or_string(schema) and type(value) not in (int, str):
        return EvaluationError("invalid data, expected XIntOrString value to be either a string or integer")
    if value is not None and kind in _JSON_TYPES and type(value) not in _JSON_TYPES[kind]:
        return invalid_data("float" if kind == "double" else kind, value)
    return value


def _formatted(name: str, value: Any) -> Any:
    """The value of a string with a format, or else the error for an expression that reads it."""
    if not isinstance(value, str):
        return value if value is None or type(value) is EvaluationError else invalid_data("string", value)
    try:
        return _FORMATS[name][1](value)
    except (ValueError, OverflowError, EvaluationError):
        what = name if name == "duration" else f"{name} formatted string"
        return EvaluationError(f"Invalid {what} {excerpt(value)}: cannot be parsed")


def _list_converter(schema: Schema, convert: Convert | None) -> Convert | None:
    def unordered(items: list[Any]) -> UnorderedList:
        result = UnorderedList(map(convert, items) if convert else items)
        result.keys = schema.keys
        return result

    if schema.source.get("x-kubernetes-list-type") in ("set", "map"):
        return _leniently(list, unordered)
    return _leniently(list, lambda items: list(map(convert, items))) if convert else None


def _leniently(expected: type, convert: Convert) -> Convert:
    """Wraps a converter to skip values of the wrong type, which then fail only the expressions that use them."""

    def converted(value: Any) -> Any:
        if type(value) is expected:
            try:
                return convert(value)
            except OverflowError:
                pass
        return value

    return converted

"""The sizes that a schema allows its values. Where it sets no limit, the size of a request is the limit."""

from collections.abc import Sequence

from minikube_py.api.cel.schemas import kind_of, property_name, property_schema, type_of
from minikube_py.api.encoding.schema import Schema

SIZED_BY_NAME = "x-sized-by-name"  # Marks a map whose entries have a known size when they are read with a dot too.

_REQUEST_BYTES = 3 * 1024 * 1024
_CONTENT_BYTES = _REQUEST_BYTES - 2  # Within quotes or brackets.
_BYTES_A_CHARACTER = 4
_FEWEST_BYTES = {"bool": 4, "int": 1, "double": 1, "dyn": 1, "duration": 3, "timestamp": 21}
_DATE_BYTES, _TIME_BYTES = 12, 32


def size_at(schema: Schema, path: Sequence[str]) -> int | None:
    """The most characters, items or entries of the value at a path, or None if the path leads nowhere."""
    for step in path:
        match kind_of(schema), step:
            case "map", "@keys":
                return 0
            case "list", "@items" | "@values":
                schema = schema.items
            case "map", "@items" | "@values" if schema.values:
                schema = schema.values
            case "map", _ if schema.values and schema.source.get(SIZED_BY_NAME):
                schema = schema.values
            case "object", _ if field := property_schema(schema, property_name(step)):
                schema = field
            case _:
                return None
    return _size(schema)


def most_occurrences(schema: Schema) -> int:
    """How many values with this schema fit in one request."""
    return _REQUEST_BYTES // (_fewest_bytes(schema) + 1)


def _size(schema: Schema) -> int:
    source = schema.source
    match kind_of(schema):
        case "list":
            size = source.get("maxItems", _CONTENT_BYTES // (_fewest_bytes(schema.items) + 1))
        case "map" if schema.values:
            size = source.get("maxProperties", _CONTENT_BYTES // (_fewest_bytes(schema.values) + 6))
        case "string" | "dyn" if "maxLength" in source:
            size = source["maxLength"] * _BYTES_A_CHARACTER
        case "string" if "enum" in source:
            size = max((len(each.encode()) for each in source["enum"] if isinstance(each, str)), default=0)
        case "string" | "dyn" | "bytes":
            size = source.get("maxLength", _CONTENT_BYTES)
        case "timestamp" | "duration":
            size = _DATE_BYTES if source["format"] == "date" else _TIME_BYTES
        case _:
            size = 0
    return max(int(size), 0)


def _fewest_bytes(schema: Schema) -> int:
    """The length of the shortest JSON that has this schema."""
    if (kind := kind_of(schema)) != "object":
        is_date = kind == "timestamp" and schema.source["format"] == "date"
        return _DATE_BYTES if is_date else _FEWEST_BYTES.get(kind, 2)
    needed = ((name, property_schema(schema, name)) for name in set(schema.source.get("required", ())))
    return 2 + sum(
        len(name.encode()) + _fewest_bytes(field) + 4
        for name, field in needed
        if field and "default" not in field.source and type_of(field, name)
    )

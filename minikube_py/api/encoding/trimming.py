"""Drops the JSON fields that a type does not declare, for user-defined kinds, whose schemas the client lacks."""

from collections.abc import Callable
from functools import cache
from typing import Any

from msgspec import inspect

_shape_of: Callable[[Any], inspect.Type] = cache(inspect.type_info)


def trimmed(value: Any, kind: type[Any]) -> Any:
    """Returns the value without fields that `kind` does not declare, and without nulls where it has a default."""
    return _trim(value, _shape_of(kind))


def _trim(value: Any, shape: inspect.Type) -> Any:
    match shape, value:
        case inspect.StructType(fields=fields), dict():
            return {
                each.encode_name: _trim(value[each.encode_name], each.type)
                for each in fields
                if each.encode_name in value and (each.required or value[each.encode_name] is not None)
            }
        case inspect.DictType(value_type=inner), dict():
            return {key: _trim(each, inner) for key, each in value.items()}
        case inspect.CollectionType(item_type=inner), list():
            return [_trim(each, inner) for each in value]
        case inspect.Metadata(type=inner), _:
            return _trim(value, inner)
        case inspect.UnionType(types=choices), _ if sum(isinstance(each, inspect.StructType) for each in choices) < 2:
            for choice in choices:  # At most one of them takes a JSON value of this form.
                value = _trim(value, choice)
    return value

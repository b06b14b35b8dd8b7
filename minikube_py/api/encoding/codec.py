"""Encodes the API's types to JSON, and decodes them."""

from collections.abc import Callable
from functools import cache, lru_cache
from operator import attrgetter
from typing import Any, TypeVar

import msgspec

from minikube_py.api.encoding.conform import conform
from minikube_py.api.encoding.schema import schema_named

T = TypeVar("T")

_WIDE_MAP_KEYS = 512

# Map keys are sorted, so equal values are equal bytes. The hook turns a Quantity or a Time into text.
encode: Callable[[Any], bytes] = msgspec.json.Encoder(enc_hook=attrgetter("_encoded"), order="deterministic").encode
parse: Callable[[bytes | msgspec.Raw], Any] = msgspec.json.Decoder().decode


@lru_cache(maxsize=4096, typed=True)
def _from_scalar(kind: Callable[[Any], Any], value: Any) -> Any:
    return kind(value)


@cache
def strict_decoder(kind: type[T]) -> Callable[[bytes], T]:
    """Decodes JSON that fits `kind` exactly, and raises `msgspec.DecodeError` on any other."""
    return msgspec.json.Decoder(kind, dec_hook=_from_scalar).decode


def decode(kind: type[T], data: bytes) -> T:
    """Decodes a server's response, ignoring nulls and fields from a newer Kubernetes."""
    decoder: Callable[[bytes], T] = strict_decoder(kind)  # type: ignore[arg-type]
    try:
        return decoder(data)
    except msgspec.ValidationError:
        if not (schema := getattr(kind, "SCHEMA", "")) and not hasattr(kind, "RESOURCE"):
            raise
    if schema:
        return decoder(encode(conform(parse(data), schema_named(schema))[0]))
    from minikube_py.api.encoding.trimming import trimmed

    return decoder(encode(trimmed(parse(data), kind)))


def presorted(mapping: dict[str, T]) -> dict[str, T]:
    """Sorts a large map that has gained keys, so that `encode` is quick.

    msgspec's sort takes quadratic time when a small key follows many sorted ones, and holds the GIL meanwhile.
    """
    return dict(sorted(mapping.items())) if len(mapping) > _WIDE_MAP_KEYS else mapping


def presorted_throughout(value: Any) -> Any:
    if isinstance(value, dict):
        return presorted({key: presorted_throughout(each) for key, each in value.items()})
    return [presorted_throughout(each) for each in value] if isinstance(value, list) else value


def is_same(one: Any, other: Any) -> bool:
    """Whether two values are the same JSON. Python's `==` is not enough, since it takes `True` for `1`."""
    return one is other or (one == other and (type(one) is str or encode(one) == encode(other)))


def to_dict(value: Any) -> Any:
    return parse(encode(value))


def from_dict(kind: type[T], value: Any) -> T:
    return decode(kind, encode(value))

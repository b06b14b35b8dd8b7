"""Caches the results of pure functions by the value of an object, and not by its identity.

The pods of one template have equal specs, and most updates leave a spec alone. Encoding a spec costs far less
than walking it.
"""

from collections.abc import Callable, Hashable
from functools import wraps
from hashlib import sha256
from typing import Any, Concatenate, ParamSpec, TypeVar

from msgspec import Struct

from minikube_py.api.encoding.codec import encode

T = TypeVar("T")
V = TypeVar("V")
P = ParamSpec("P")

_MOST_RESULTS = 256
_LARGEST_BYTES = 16 * 1024  # A larger value may have a result that is too large to keep.
_MOST_EMPTY_RESULTS = 8192  # "No errors" and "no change" take no room.
_UNCHANGED, _UNKNOWN = object(), object()

_latest: tuple[Any, bytes, int] = (_UNKNOWN, b"", 0)  # One write asks several functions about the same spec.


def memoized_by_value(function: Callable[Concatenate[V, P], T]) -> Callable[Concatenate[V, P], T]:
    """Caches by the JSON of the first argument, and by the other arguments."""
    results: dict[Hashable, Any] = {}
    empty_results: dict[Hashable, Any] = {}

    @wraps(function)
    def remembering(value: V, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        if kwargs:
            return function(value, *args, **kwargs)
        _, digest, size = latest if (latest := _latest)[0] is value else _digested(value)
        # Tuples of different types can have the same JSON, so the item type is part of the key.
        key: Any = (type(value[0] if isinstance(value, tuple) and value else value), digest, *args)
        if (known := empty_results.get(key, _UNKNOWN)) is not _UNKNOWN:
            return value if known is _UNCHANGED else known
        if (result := results.get(key, _UNKNOWN)) is not _UNKNOWN:
            return result
        result = function(value, *args, **kwargs)
        if result is value or not result:
            _keep(empty_results, _MOST_EMPTY_RESULTS, key, _UNCHANGED if result is value else result)
        elif size <= _LARGEST_BYTES:
            _keep(results, _MOST_RESULTS, key, result)
        return result

    return remembering


def _digested(value: object) -> tuple[Any, bytes, int]:
    global _latest
    data = encode(value)
    digested = value, sha256(data).digest(), len(data)
    if isinstance(value, Struct) and len(data) <= _LARGEST_BYTES:
        _latest = digested
    return digested


def _keep(results: dict[Hashable, Any], most: int, key: Hashable, result: object) -> None:
    if len(results) >= most:
        results.clear()
    results[key] = result

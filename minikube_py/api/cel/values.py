"""CEL's value types. The types that JSON also has are plain Python values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from minikube_py.api.cel.budget import Budget
from minikube_py.api.cel.errors import EvaluationError, excerpt

# For `isinstance` on the paths that every evaluation takes, where `list | tuple` would be built each time.
LISTS, MAPS, TEXTS = (list, tuple), (dict, Mapping), (str, bytes)
_NUMBERS, _SCALAR_KEYS = (int, float), (str, int, float)
LONGEST_FREE_COMPARISON = 1000  # In characters. A longer text costs a step for each so many.


class UInt(int):
    __slots__ = ()


class UnorderedList(list[Any]):
    """A list of type `set`, or of type `map` with these keys. Order does not count when it is compared."""

    keys: tuple[str, ...] = ()

    def identity(self, budget: Budget, item: Any) -> str:
        is_keyed = self.keys and isinstance(item, dict)
        return fingerprint(budget, [item.get(key) for key in self.keys] if is_keyed else item)


@dataclass(frozen=True, order=True)
class Timestamp:
    nanos: int
    zone: str = field(default="Z", compare=False, repr=False)  # The offset that it was written with, and prints with.
    is_stored: bool = field(default=False, compare=False, repr=False)  # An object's own may be in the year 0.

    def __post_init__(self) -> None:
        if not (self.is_stored or -62135596800 <= self.nanos // 10**9 <= 253402300799):  # The years 1 to 9999.
            raise EvaluationError("timestamp overflow")


@dataclass(frozen=True, order=True)
class Duration:
    nanos: int

    def __post_init__(self) -> None:
        checked_int(self.nanos)


@dataclass(frozen=True)
class Optional:
    value: Any = None
    has_value: bool = True


NOTHING = Optional(has_value=False)


class _Key:
    """A map's key that is not a scalar. Kubernetes finds it by its address, and not by what it holds."""

    __hash__, __eq__ = object.__hash__, object.__eq__


# Each class has the name of its CEL type, which `type_name` falls back on.
_KEYS: dict[str, type] = {
    name: type(name, (_Key, base), {}) for name, base in (("list", list), ("map", dict), ("optional_type", Optional))
}


@dataclass(frozen=True)
class TypeValue:
    name: str


@dataclass(frozen=True)
class Decision:
    allowed: bool
    reason: str = ""
    error: str = ""


@dataclass(frozen=True)
class AccessCheck:
    """The value of `authorizer`: an access review that an expression builds, and `decide` evaluates."""

    decide: Callable[["AccessCheck"], Decision] = field(compare=False)
    service_account: tuple[str, str] | None = None  # Its namespace and name. None asks about the requester.
    verb: str = ""
    path: str = ""
    group: str = ""
    resource: str = ""
    subresource: str = ""
    namespace: str = ""
    name: str = ""
    field_selector: str = ""
    label_selector: str = ""


# Each library adds its own.
TYPE_NAMES: dict[type, str] = {
    type(None): "null_type",
    bool: "bool",
    int: "int",
    UInt: "uint",
    float: "double",
    str: "string",
    bytes: "bytes",
    list: "list",
    tuple: "list",
    UnorderedList: "list",
    dict: "map",
    Timestamp: "google.protobuf.Timestamp",
    Duration: "google.protobuf.Duration",
    Optional: "optional_type",
    TypeValue: "type",
}
_UNHASHABLE_IN_GO = {"bytes": "types.Bytes", "kubernetes.Semver": "cel.Semver", "kubernetes.NamedFormat": "cel.Format"}
_UNNAMED_IN_ERRORS = {"size", "matches", "contains", "startsWith", "endsWith", "find", "findAll"}


def type_name(value: Any) -> str:
    if name := TYPE_NAMES.get(type(value)):
        return name
    return "map" if isinstance(value, Mapping) else "string" if isinstance(value, str) else type(value).__name__


def checked_int(number: int) -> int:
    if not -(2**63) <= number < 2**63:
        raise EvaluationError("integer overflow")
    return int(number)


def checked_uint(number: int) -> UInt:
    if not 0 <= number < 2**64:
        raise EvaluationError("unsigned integer overflow")
    return UInt(number)


def no_such_key(key: Any) -> EvaluationError:
    return EvaluationError(f"no such key: {excerpt(key)}")


def no_such_overload(function: str, *arguments: Any) -> EvaluationError:
    """Kubernetes names the argument types for its libraries' functions, and not for operators and the like."""
    if not function[0].isalpha() or function in _UNNAMED_IN_ERRORS:
        return EvaluationError("no such overload")
    return EvaluationError(f"no such overload: {function}({', '.join(map(type_name, arguments))})")


def unconvertible(kind: str) -> EvaluationError:
    return EvaluationError(f"type conversion error from 'string' to '{kind}'")


def map_key(key: Any) -> Any:
    return key if is_key(key) else _KEYS[type_name(key)](key.value if isinstance(key, Optional) else key)


def is_key(value: Any) -> bool:
    """Whether a map can have this very value as a key."""
    if name := _UNHASHABLE_IN_GO.get(kind := type_name(value)):
        raise EvaluationError(f"internal error: runtime error: hash of unhashable type {name}")
    return isinstance(value, _Key) or value is NOTHING or kind not in _KEYS


def qualifier(key: Any) -> Any:
    """Checks what stands between the brackets of an index."""
    if not isinstance(key, _SCALAR_KEYS):
        raise EvaluationError(f"invalid qualifier type: {type_name(key)}")
    return key


def valid(value: Any) -> Any:
    """Data that its schema's type cannot hold is kept as an error, which is raised only when the data is read."""
    if type(value) is EvaluationError:
        raise value.with_traceback(None)
    return value


def equal(budget: Budget, left: Any, right: Any) -> bool:
    if isinstance(left, TEXTS):
        if len(left) > LONGEST_FREE_COMPARISON:
            budget.spend(len(left) // LONGEST_FREE_COMPARISON)
        return bool(left == right)
    if isinstance(left, _NUMBERS):
        if (type(left) is float) != (type(right) is float) and type(right) in (int, UInt, float):
            return type(left) is not bool and float(left) == float(right)
        return left == right and (type(left) is bool) == (type(right) is bool)
    if isinstance(left, list | tuple):
        if not isinstance(right, list | tuple) or len(left) != len(right):
            return False
        if isinstance(left, UnorderedList):
            if left and not left.keys and isinstance(left[0], Mapping | list):  # Kubernetes' evaluator panics.
                kind = "[]interface {}" if isinstance(left[0], list) else "map[string]interface {}"
                raise EvaluationError(f"internal error: runtime error: hash of unhashable type {kind}")
            known = {left.identity(budget, each): each for each in left}
            partners = [known.get(left.identity(budget, each), NOTHING) for each in right]
            return all(equal(budget, one, other) for one, other in zip(partners, right, strict=True))
        budget.spend(2 * len(left))
        return all(equal(budget, one, other) for one, other in zip(left, right, strict=True))
    if isinstance(left, Mapping):
        if not isinstance(right, Mapping) or len(left) != len(right):
            return False
        left, right = getattr(left, "whole", left), getattr(right, "whole", right)  # Hidden fields count too.
        budget.spend(2 * len(left))
        return all(key in right and equal(budget, value, right[key]) for key, value in left.items())
    if isinstance(left, Optional) and isinstance(right, Optional):
        return left.has_value == right.has_value and equal(budget, left.value, right.value)
    return bool(valid(left) == right) and not getattr(right, "is_sum", False)


def fingerprint(budget: Budget, value: Any) -> str:
    """Text that equal values share, by which they can be sorted or put in a set."""
    if isinstance(value, list | tuple):
        parts = [fingerprint(budget, each) for each in value]
        text = f"[{','.join(sorted(parts) if isinstance(value, UnorderedList) else parts)}]"
    elif isinstance(value, Mapping):
        text = f"{{{','.join(sorted(fingerprint(budget, entry) for entry in value.items()))}}}"
    elif isinstance(value, Optional) and value.has_value:
        text = f"?{fingerprint(budget, value.value)}"
    else:
        text = repr(int(value) if isinstance(value, float) and value.is_integer() else value)
    budget.spend(3 + len(text) // 10)
    return text


def exported(budget: Budget, value: Any) -> Any:
    """Converts a result for the caller, charging its full size: a small value can hold one list a million times."""
    budget.spend(2)
    if isinstance(value, list | tuple):
        return [exported(budget, each) for each in value]
    if isinstance(value, Mapping):
        return {exported(budget, key): exported(budget, each) for key, each in value.items()}
    if isinstance(value, Optional) and value.has_value:
        return Optional(exported(budget, value.value))
    if isinstance(value, str | bytes):
        budget.spend_on_text(len(value))
    return value

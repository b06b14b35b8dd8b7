"""Arithmetic, ordering, indexing and optional values."""

import math
import operator
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import permutations
from typing import Any

from minikube_py.api.cel.budget import Budget
from minikube_py.api.cel.errors import EvaluationError, excerpt
from minikube_py.api.cel.functions import Implementation, declare, define, function, resolve
from minikube_py.api.cel.values import (
    LONGEST_FREE_COMPARISON,
    NOTHING,
    Optional,
    checked_int,
    checked_uint,
    equal,
    is_key,
    map_key,
    no_such_key,
    qualifier,
    type_name,
    valid,
)

NUMBERS = ("int", "uint", "double")
ORDERED = (*NUMBERS, "bool", "string", "bytes", "duration", "timestamp")

declare(
    *(f"_{symbol}_(bool, bool) -> bool" for symbol in ("&&", "||")),
    *(f"_{symbol}_(~A, ~A) -> bool" for symbol in ("==", "!=")),
    "_?_:_(bool, ~A, ~A) -> ~A",
    "!_(bool) -> bool",
    "@not_strictly_false(bool) -> bool",
    "(optional_type<~A>).or(optional_type<~A>) -> optional_type<~A>",
    "(optional_type<~A>).orValue(~A) -> ~A",
)
for _container, _key in {"list<~A>": "int", "map<~K,~A>": "~K"}.items():
    declare(f"_[_]({_container}, {_key}) -> ~A", f"_[?_]({_container}, {_key}) -> optional_type<~A>")
    declare(*(f"{name}(optional_type<{_container}>, {_key}) -> optional_type<~A>" for name in ("_[_]", "_[?_]")))


def quotient(dividend: int, divisor: int) -> int:
    """Integer division, rounded towards zero."""
    if divisor == 0:
        raise EvaluationError("division by zero")
    return abs(dividend) // abs(divisor) * (1 if (dividend < 0) == (divisor < 0) else -1)


def _remainder(dividend: int, divisor: int) -> int:
    if divisor == 0:
        raise EvaluationError("modulus by zero")
    if divisor == -1:
        checked_int(-dividend)  # The lowest int overflows here, as it does in a division.
    return dividend - divisor * quotient(dividend, divisor)


def _divide(dividend: float, divisor: float) -> float:
    return dividend / divisor if divisor else dividend * math.copysign(math.inf, divisor)


def _arithmetic(symbol: str, on_integers: Implementation, on_doubles: Implementation | None) -> None:
    define(f"_{symbol}_(int, int) -> int", lambda left, right: checked_int(on_integers(left, right)))
    define(f"_{symbol}_(uint, uint) -> uint", lambda left, right: checked_uint(on_integers(left, right)))
    if on_doubles:
        define(f"_{symbol}_(double, double) -> double", on_doubles)


_arithmetic("+", operator.add, operator.add)
_arithmetic("-", operator.sub, operator.sub)
_arithmetic("*", operator.mul, operator.mul)
_arithmetic("/", quotient, _divide)
_arithmetic("%", _remainder, None)
define("-_(int) -> int", lambda number: checked_int(-number))
define("-_(double) -> double", operator.neg)
define(["_+_(string, string) -> string", "_+_(bytes, bytes) -> bytes"], operator.add)


def _as_doubles(compare: Implementation, left: float, right: float) -> Any:
    """An integer is rounded to meet a double."""
    if math.isnan(left) or math.isnan(right):
        raise EvaluationError("NaN values cannot be ordered")
    return compare(float(left), float(right))


# The first overload that fits decides a type that is still open, so the order is Kubernetes'.
_COMPARABLE = sorted(
    [*zip(ORDERED, ORDERED, strict=True), *permutations(NUMBERS, 2)], key=lambda it: ORDERED.index(it[0])
)
for _symbol, _compare in {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}.items():
    for _pair in _COMPARABLE:
        _exact = "double" not in _pair
        define(f"_{_symbol}_({', '.join(_pair)}) -> bool", _compare if _exact else partial(_as_doubles, _compare))

for _sized in ("string", "bytes", "list<~A>", "map<~A,~B>"):
    define([f"size({_sized}) -> int", f"({_sized}).size() -> int"], lambda _, sized: len(sized), metered=True)


@function("@in(~A, map<~A,~B>) -> bool")
def _has_key(key: Any, entries: Mapping[Any, Any]) -> bool:
    return (isinstance(key, str | int | float) or (type(entries) is dict and is_key(key))) and key in entries


@function("@in(~A, list<~A>) -> bool", metered=True)
def is_in(budget: Budget, wanted: Any, items: Sequence[Any]) -> bool:
    budget.spend(len(items))
    if type(wanted) is str and len(wanted) <= LONGEST_FREE_COMPARISON:
        return wanted in items
    return any(equal(budget, wanted, each) for each in items)


@function("_[?_](list, dyn)", "_[?_](map, dyn)", metered=True)
def _optional_index(budget: Budget, container: Sequence[Any] | Mapping[Any, Any], key: Any) -> Optional:
    qualifier(key)
    if isinstance(container, Mapping):
        return Optional(container[key]) if key in container else NOTHING
    if isinstance(key, bool) or not isinstance(key, int | float) or key % 1 != 0:
        raise EvaluationError(f"unsupported index type '{type_name(key)}' in list")
    return Optional(container[int(key)]) if 0 <= key < len(container) else NOTHING


@function("_[_](list, dyn)", "_[_](map, dyn)", metered=True)
def _index(budget: Budget, container: Sequence[Any] | Mapping[Any, Any], key: Any) -> Any:
    if type(container) is dict and type(key) is str and key in container:
        return valid(container[key])
    if (found := _optional_index(budget, container, key)).has_value:
        return valid(found.value)
    raise no_such_key(key) if isinstance(container, Mapping) else EvaluationError(f"index out of bounds: {key}")


@function("_[_](optional_type, dyn)", "_[?_](optional_type, dyn)", metered=True)
def _index_inside(budget: Budget, optional: Optional, key: Any) -> Any:
    if not optional.has_value:
        return NOTHING
    arguments = (optional.value, valid(key))
    return resolve("_[?_]", arguments).call(budget, arguments)


@function("_[_](dyn, dyn)")
def _index_a_scalar(scalar: Any, key: Any) -> Any:
    raise no_such_key(key)


define("_[?_](dyn, dyn)", lambda scalar, key: NOTHING)


@function(
    "cel.@mapInsert(map<~A,~B>, ~A, ~B) -> map<~A,~B>",
    "cel.@mapInsert(map<~A,~B>, map<~A,~B>) -> map<~A,~B>",
    metered=True,
)
def _insert(budget: Budget, gathered: dict[Any, Any], *new: Any) -> dict[Any, Any]:
    """Adds entries to a map in place. That is safe because only macros call this, on their own maps."""
    entries = {map_key(new[0]): new[1]} if len(new) == 2 else new[0]
    budget.spend(len(entries))
    for key in entries:
        if key in gathered:
            raise EvaluationError(f"insert failed: key {excerpt(key)} already exists")
    gathered.update(entries)
    return gathered


@function("(optional_type<~A>).value() -> ~A")
def _value(optional: Optional) -> Any:
    if not optional.has_value:
        raise EvaluationError("optional.none() dereference")
    return optional.value


define("(optional_type<~A>).hasValue() -> bool", lambda optional: optional.has_value)
define("optional.of(~A) -> optional_type<~A>", Optional)
define("optional.none() -> optional_type<~A>", lambda: NOTHING)
define(
    "optional.ofNonZeroValue(~A) -> optional_type<~A>",
    lambda value: Optional(value) if getattr(value, "nanos", value) else NOTHING,
)

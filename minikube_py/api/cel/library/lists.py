"""Functions on lists and sets."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import pairwise
from typing import Any

from minikube_py.api.cel.budget import Budget
from minikube_py.api.cel.errors import EvaluationError
from minikube_py.api.cel.functions import define, function, resolve
from minikube_py.api.cel.library.operators import NUMBERS, ORDERED
from minikube_py.api.cel.values import NOTHING, Optional, UnorderedList, equal, fingerprint, no_such_overload, type_name

Items = Sequence[Any]


@function("_+_(list<~A>, list<~A>) -> list<~A>", metered=True)
def _concatenate(budget: Budget, left: Items, right: Items) -> Items:
    """Joins two lists. A `set` or `map` list is merged: a right item replaces the left one with the same key."""
    budget.spend(len(left) + len(right))
    if not isinstance(left, UnorderedList):
        return [*left, *right]
    merged = UnorderedList({left.identity(budget, each): each for each in (*left, *right)}.values())
    merged.keys = left.keys
    return merged


def _orderable(budget: Budget, items: Items) -> Items:
    """Charges for comparing the items, and raises if they cannot be ordered."""
    budget.spend(sum(2 + len(each) // 100 if isinstance(each, str | bytes) else 2 for each in items))
    for sample in {type(each): each for each in items}.values():
        resolve("_<_", (items[0], sample))
    return items


def _extreme(pick: Callable[[Items], Any], budget: Budget, items: Items) -> Any:
    if not items:
        raise EvaluationError(f"{pick.__name__} called on empty list")
    return pick(_orderable(budget, items))


def _is_sorted(budget: Budget, items: Items) -> bool:
    return all(one <= following for one, following in pairwise(_orderable(budget, items)))


def _sum(budget: Budget, items: Items) -> Any:
    if not items:
        return 0
    budget.spend(4 * len(items))
    if type_name(items[0]) not in (*NUMBERS, "google.protobuf.Duration"):
        raise no_such_overload("sum", items)
    if len({type(each) for each in items}) > 1:
        raise no_such_overload("_+_")
    return reduce(resolve("_+_", (items[0], items[0])).implementation, items)


for _kind in ORDERED:
    define(f"(list<{_kind}>).min() -> {_kind}", partial(_extreme, min), metered=True)
    define(f"(list<{_kind}>).max() -> {_kind}", partial(_extreme, max), metered=True)
    define(f"(list<{_kind}>).isSorted() -> bool", _is_sorted, metered=True)
define([f"(list<{kind}>).sum() -> {kind}" for kind in (*NUMBERS, "duration")], _sum, metered=True)


def _positions(budget: Budget, items: Items, wanted: Any) -> list[int]:
    budget.spend(len(items))
    return [index for index, each in enumerate(items) if equal(budget, each, wanted)] or [-1]


define("(list<~A>).indexOf(~A) -> int", lambda *arguments: _positions(*arguments)[0], metered=True)
define("(list<~A>).lastIndexOf(~A) -> int", lambda *arguments: _positions(*arguments)[-1], metered=True)


def _as_sets(relation: Callable[[set[str], set[str]], bool], budget: Budget, *lists: Items) -> bool:
    return relation(*({fingerprint(budget, each) for each in items} for items in lists))


define("sets.contains(list<~A>, list<~A>) -> bool", partial(_as_sets, set.issuperset), metered=True)
define("sets.equivalent(list<~A>, list<~A>) -> bool", partial(_as_sets, set.__eq__), metered=True)
define("sets.intersects(list<~A>, list<~A>) -> bool", partial(_as_sets, lambda a, b: bool(a & b)), metered=True)


@function("optional.unwrap(list<optional_type<~A>>) -> list<~A>", "(list<optional_type<~A>>).unwrapOpt() -> list<~A>")
def _unwrap(items: Items) -> Items:
    if not all(isinstance(each, Optional) for each in items):
        raise no_such_overload("optional.unwrap", items)
    return [each.value for each in items if each.has_value]


define(
    "(list<~A>).first() -> optional_type<~A>", lambda _, items: Optional(items[0]) if items else NOTHING, metered=True
)
define(
    "(list<~A>).last() -> optional_type<~A>", lambda _, items: Optional(items[-1]) if items else NOTHING, metered=True
)

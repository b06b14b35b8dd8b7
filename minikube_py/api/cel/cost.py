"""Estimates the most that an expression can cost, from the sizes that its variable's schema allows.

The numbers are Kubernetes', down to its blind spots, since they decide which definitions it refuses.
"""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import NamedTuple

from minikube_py.api.cel import prices
from minikube_py.api.cel.sizes import size_at
from minikube_py.api.cel.tree import ACCUMULATOR, Call, Constant, List, Loop, Map, Name, Node, Select
from minikube_py.api.cel.types import Type
from minikube_py.api.encoding.schema import Schema

UNKNOWN = 2**64 - 1  # Also the highest cost.

_SCALARS = {"bool", "double", "duration", "int", "timestamp", "uint"}
_KEEP_SIZE = {"lowerAscii", "upperAscii", "substring", "trim", "url", "find", "findAll"}


class _Estimate(NamedTuple):
    """What is known about one node's value."""

    cost: int
    size: int = UNKNOWN  # The most characters, items or entries.
    path: tuple[str, ...] = ()  # From a variable to this value.
    entries: tuple[int, int] | None = None  # The sizes of the keys and the values of a literal, or of what it yields.
    least: int = 0  # The fewest characters.
    least_item: int = 0  # The fewest that one of the values of a literal has.


Scope = Mapping[str, _Estimate]


def estimated_cost(tree: Node, schema: Schema) -> int:
    """`schema` is that of every variable, as it is for `self` and `oldSelf`."""
    return _Estimator(schema).estimate(tree, {}).cost


class _Estimator:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema

    def estimate(self, node: Node, scope: Scope) -> _Estimate:
        match node:
            case Constant():
                size = len(node.value) if isinstance(node.value, str | bytes) else 1
                found = _Estimate(0, size, least=size)
            case Name() if local := scope.get(node.text):
                found = _Estimate(1, self._size(node.type, local.path, local.size), local.path, local.entries)
            case Name():
                found = _Estimate(1, self._size(node.type, (node.text,)), (node.text,))
            case Select():
                found = self._select(node, self.estimate(node.operand, scope))
            case List():
                items = [self.estimate(each, scope) for each in node.items]
                found = _Estimate(prices.LIST + _total(items), len(items), entries=(1, _largest(items)))
                found = found._replace(least_item=min((each.least for each in items), default=0))
            case Map():
                keys = [self.estimate(each.key, scope) for each in node.entries]
                values = [self.estimate(each.value, scope) for each in node.entries]
                found = _Estimate(prices.MAP + _total(keys + values), len(keys), (), (_largest(keys), _largest(values)))
                found = found._replace(least_item=min((each.least for each in values), default=0))
            case Loop():
                found = self._loop(node, scope)
            case Call():
                operands = [self.estimate(each, scope) for each in node.operands]
                found = self._call(node, operands)._replace(least=_least_size(node, operands))
                if node.function in ("_+_", "_?_:_", "dyn"):
                    found = found._replace(least_item=min(each.least_item for each in operands[-2:]))
        return found._replace(cost=min(found.cost, UNKNOWN), size=min(found.size, UNKNOWN))

    def _size(self, kind: Type, path: tuple[str, ...], otherwise: int = UNKNOWN) -> int:
        # A path's first step is taken for the variable, even if it starts from a computed value.
        if path and (size := size_at(self._schema, path[1:])) is not None:
            return size
        while kind.name == "optional_type":
            kind = kind.parameters[0]
        return 1 if kind.name in _SCALARS else otherwise

    def _select(self, node: Select, owner: _Estimate) -> _Estimate:
        if node.tests_presence:
            return _Estimate(owner.cost, 1)
        path, kind = (*owner.path, node.field), node.operand.type
        return _Estimate(owner.cost + (kind.name == "map" or bool(kind.field_type)), self._size(node.type, path), path)

    def _loop(self, node: Loop, scope: Scope) -> _Estimate:
        items, start = self.estimate(node.range, scope), self.estimate(node.start, scope)
        scope, cost = {**scope, node.accumulator: start}, items.cost + start.cost
        result = self.estimate(node.result, scope)
        if node.accumulator != ACCUMULATOR:  # It only binds a variable.
            return _Estimate(cost + result.cost, result.size, entries=result.entries)
        is_list, sizes = node.range.type.name == "list", items.entries or (UNKNOWN, UNKNOWN)
        key = _Estimate(0, sizes[0], (*items.path, "@indices" if is_list else "@keys"))
        value = _Estimate(0, sizes[1], (*items.path, "@items" if is_list else "@values"))
        scope |= {node.variable: value if is_list and not node.second_variable else key, node.second_variable: value}
        step = self.estimate(node.step, scope)
        cost += result.cost + items.size * (self.estimate(node.condition, scope).cost + step.cost)
        return _Estimate(cost, 1) if isinstance(node.start, Constant) else _Estimate(cost, items.size, (), step.entries)

    def _call(self, node: Call, operands: list[_Estimate]) -> _Estimate:
        name, cost = node.function, _total(operands)
        kinds = {parameter.partition("<")[0] for each in node.overloads for parameter in each.parameters[:1]}
        match name, operands:
            case "_&&_" | "_||_", _:
                return _Estimate(cost, 1)
            case "_?_:_", [test, one, other]:
                size = max(one.size, other.size)
                return _Estimate(test.cost + max(one.cost, other.cost), size, entries=_merged(one, other))
            case "dyn", [only]:
                return _Estimate(cost + 1, only.size, entries=only.entries)
            case "_[_]", [owner, _] if kinds & {"list", "map"}:
                path = (*owner.path, "@values" if "map" in kinds else "@items")
                return _Estimate(cost + 1, owner.entries[1] if owner.entries else self._size(node.type, path), path)
            case "_+_", [one, other] if kinds & {"list", "string", "bytes"}:
                size = min(one.size + other.size, UNKNOWN)
                price = max(prices.of_text(size), len(kinds) > 1) if kinds & {"string", "bytes"} else 1
                return _Estimate(cost + price, size, entries=_merged(one, other))
            case "join", [items, *separator]:
                size = items.size * self._item_size(items) + _largest(separator) * max(items.size - 1, 0)
                return _Estimate(cost + prices.of_text(min(size, UNKNOWN)), size)
            case "replace", [text, old, new, *_]:
                return _Estimate(cost + prices.of_text(text.size, 2), _replaced(text.size, old.least, new.size))
            case _, [items, *_] if name in prices.SCANS:
                return _Estimate(cost + self._scan_price(node.operands[0].type, items), self._size(node.type, ()))
        sizes = [each.size for each in operands]
        overloads = [[each.partition("<")[0] for each in overload.parameters] for overload in node.overloads]
        price = max((_price(node, each, sizes) for each in overloads), default=1)
        known = _result_size(node, kinds, sizes)
        return _Estimate(cost + price, self._size(node.type, ()) if known is None else known)

    def _item_size(self, items: _Estimate) -> int:
        return self._size(Type("string"), (*items.path, "@items")) if items.path else UNKNOWN

    def _scan_price(self, kind: Type, items: _Estimate) -> int:
        if not kind.parameters:
            return prices.of_text(items.size)
        has_texts = kind.parameters[0].name in ("string", "bytes")
        return items.size * (1 + (prices.of_text(self._item_size(items)) if has_texts else 0))


def _price(node: Call, parameters: Sequence[str], sizes: Sequence[int]) -> int:
    """The price of one overload. Most are the same as at run time."""
    match node.function, [each.type.name for each in node.operands]:
        case "_==_", [one, other] if one == other == "kubernetes.URL":
            return 1 if sizes[1] == UNKNOWN else prices.of_text(sizes[1])
        case "_==_", [one, other] if one == other and one.startswith(("kubernetes.", "net.")):
            return 7 if one == "kubernetes.NamedFormat" else 1
        case "startsWith" | "endsWith", _:
            return prices.of_text(sizes[1])
        case "validate", _:
            return prices.of_text(sizes[1]) * 32
    price = prices.price_of(node, parameters)
    return price(*sizes) if price else 1


def _result_size(node: Call, kinds: set[str], sizes: Sequence[int]) -> int | None:
    match node.function, node.arguments:
        case "split", [_, Constant(value=int(most))]:
            return most % 2**64
        case "bytes", _ if "string" in kinds:
            return sizes[0] * 4
        case "strings.quote", _:
            return sizes[0] * 2 + 2
        case name, _ if name in _KEEP_SIZE or name == "split" or (name == "string" and "bytes" in kinds):
            return sizes[0]
    return None


def _replaced(text: int, old: int, new: int) -> int:
    """The size of a text in which everything that can be has been replaced."""
    if not old:
        return (text + 1) * new + text
    return text if new <= old else ceil(text / old) * new


def _least_size(node: Call, operands: Sequence[_Estimate]) -> int:
    match node.function, operands:
        case "_+_", [one, other]:
            return one.least + other.least
        case "_[_]", [owner, _]:
            return owner.least_item
        case "_?_:_", [_, one, other]:
            return min(one.least, other.least)
        case "replace", [text, old, new, *_] if 0 < new.least < old.size:
            return ceil(text.least / old.size) * new.least
        case "replace", [text, old, new, *_]:
            return _replaced(text.least, 0, new.least) if not old.size else text.least * bool(new.least)
        case "lowerAscii" | "upperAscii" | "substring" | "trim" | "dyn", [text, *_]:
            return text.least
        case "strings.quote", [text]:
            return text.least + 2
    return 0


def _total(estimates: Sequence[_Estimate]) -> int:
    return sum(each.cost for each in estimates)


def _largest(estimates: Sequence[_Estimate]) -> int:
    return max((each.size for each in estimates), default=0)


def _merged(one: _Estimate, other: _Estimate) -> tuple[int, int] | None:
    if one.entries and other.entries:
        return max(one.entries[0], other.entries[0]), max(one.entries[1], other.entries[1])
    return None

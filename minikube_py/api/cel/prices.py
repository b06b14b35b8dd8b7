"""What each operation costs in Kubernetes' units. A variable, a field and a call that is not listed here cost 1."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import Any

from minikube_py.api.cel.tree import Call, Constant, List, Map, Name, Node, Select
from minikube_py.api.cel.values import LISTS, MAPS, TEXTS, Optional

Price = Callable[..., int]  # From the operands' sizes. A `variable_price` takes the operands themselves.

LIST, MAP, MESSAGE = 10, 30, 40  # To build one.
SCANS = {"isSorted", "sum", "max", "min", "indexOf", "lastIndexOf"}
SHORT_CIRCUITS = {"_&&_", "_||_", "_?_:_", "or", "orValue"}

# The length that each named format's pattern is taken to have. The other formats' is 30.
_FORMAT_PATTERNS = {"labelValue": 40, "uri": 1103, "uuid": 70, "byte": 84, "date": 71, "datetime": 71}
_FORMAT_PATTERNS |= dict.fromkeys(("dns1123Subdomain", "dns1123SubdomainPrefix", "qualifiedName"), 60)
_SIZED = TEXTS + LISTS + MAPS
_NEVER_SIZED = {"bool", "double", "int", "uint", "null_type"}


def of_text(size: int, passes: int = 1) -> int:
    return ceil(size * (passes * 0.1))


def _one_pass(size: int, *_: int) -> int:
    return of_text(size)


def _two_passes(size: int, *_: int) -> int:
    return of_text(size, 2)


def _search(text: int, pattern: int, *_: int) -> int:
    return of_text(text + 1) * ceil(pattern * 0.25)


def _comparison(one: int, other: int) -> int:
    return of_text(min(one, other))


def _selector(_: int, text: int) -> int:
    return LIST + of_text(text) + 50 * ceil(text / 2)


# By a function's name, or by that and the types of its parameters.
_PRICES: dict[str, Price] = {
    **dict.fromkeys(("lowerAscii", "upperAscii", "substring", "trim", "startsWith", "endsWith", "format"), _one_pass),
    **dict.fromkeys(("url", "cidr", "isIP", "isCIDR", "quantity", "isQuantity", "semver", "isSemver"), _one_pass),
    **dict.fromkeys(("ip(string)", "bytes(string)", "string(bytes)", "strings.quote"), _one_pass),
    **dict.fromkeys(("replace", "split", "ip.isCanonical"), _two_passes),
    **dict.fromkeys(("matches", "find", "findAll"), _search),
    **dict.fromkeys(("_==_", "_!=_"), _comparison),
    **{f"_{sign}_({kind}, {kind})": _comparison for sign in ("<", "<=", ">", ">=") for kind in ("string", "bytes")},
    **dict.fromkeys(("_+_(string, string)", "_+_(bytes, bytes)"), lambda one, other: of_text(one + other)),
    **dict.fromkeys(("sets.contains", "sets.intersects"), lambda one, other: 1 + one * other),
    **dict.fromkeys(("fieldSelector", "labelSelector"), _selector),
    "sets.equivalent": lambda one, other: 1 + 2 * one * other,
    "@in(~A, list)": lambda _, items: items,
    "contains": lambda text, part: of_text(text) * of_text(part),
    "containsIP(net.CIDR, net.IP)": lambda *_: 4,
    "containsIP(net.CIDR, string)": lambda _, text: 4 + of_text(text),
    "containsCIDR(net.CIDR, net.CIDR)": lambda *_: 7,
    "containsCIDR(net.CIDR, string)": lambda _, text: 7 + of_text(text),
    "check": lambda *_: 350_000,
}


def price_of(call: Call, parameters: Sequence[str]) -> Price | None:
    """The price of one overload, or None if that is 1."""
    if call.function == "matches" and not call.target:
        return None
    if call.function.endswith("{}"):
        return lambda *_: MESSAGE
    return _PRICES.get(call.function) or _PRICES.get(f"{call.function}({', '.join(parameters)})")


def fixed_price(node: Node) -> int:
    """What a node costs each time that it runs, without its operands and its `variable_price`."""
    match node:
        case Name():
            return int(node.type.name != "type")
        case Select():
            return (not node.tests_presence) + (not _is_attribute(node.operand))
        case Call(function="_[_]" | "_[?_]" | "_?._"):
            return 1 + (not _is_attribute(node.operands[0]))
        case List():
            return 0 if _is_literal(node) else LIST
        case Map():
            return 0 if _is_literal(node) else MAP
        case Call(function="@in", arguments=[_, List() as items]) if _is_literal(items):
            return 0
        case Call():
            return 0 if node.function in SHORT_CIRCUITS or variable_price(node) else 1
    return 0


def variable_price(call: Call) -> Price | None:
    """A call's price from its operands, if it depends on them."""
    match call.function, call.operands:
        case "@in", [_, List() as items] if _is_literal(items):
            return None
        case "_==_" | "_!=_", operands if any(map(_is_small, operands)):
            return None
        case "validate", _:
            return lambda *operands: _search(
                _size(operands[1]), _FORMAT_PATTERNS.get(getattr(operands[0], "name", ""), 30)
            )
        case "join", _:
            return _joining
        case name, _ if name in SCANS:
            return lambda scanned, *_: _scanning(scanned)
    # Kubernetes prices an overload only if the checker could choose it.
    parameters = [each.partition("<")[0] for each in call.overloads[0].parameters] if len(call.overloads) == 1 else []
    if not (price := price_of(call, parameters)):
        return None
    if len(call.operands) == 2:
        return lambda one, other: price(_size(one), _size(other))
    return lambda *operands: price(*map(_size, operands))


def _is_attribute(node: Node) -> bool:
    """Whether a field or an item can be read from it at no extra charge."""
    return isinstance(node, Name | Select) or (isinstance(node, Call) and node.function in ("_[_]", "_[?_]", "_?._"))


def _is_small(node: Node) -> bool:
    is_short = isinstance(node, Constant) and isinstance(node.value, str) and 0 < len(node.value) <= 10
    return is_short or node.type.name in _NEVER_SIZED


def _is_literal(node: Node) -> bool:
    match node:
        case List():
            return all(map(_is_literal, node.items))
        case Map():
            return all(_is_literal(each.key) and _is_literal(each.value) for each in node.entries)
    return isinstance(node, Constant)


def _size(value: Any) -> int:
    if isinstance(value, _SIZED):
        return len(value)
    return _size(value.value) if type(value) is Optional else 1


def _joining(items: Any = None, *separator: Any) -> int:
    if not isinstance(items, list | tuple):
        return 1
    return of_text(sum(map(_size, items)) + sum(map(_size, separator)) * max(len(items) - 1, 0), 2)


def _scanning(value: Any) -> int:
    """A list within a list counts by its length: its own items may be shared a million times over."""
    if isinstance(value, list | tuple):
        return sum(_size(each) // 10 if isinstance(each, str | bytes) else _size(each) for each in value)
    return _size(value) // 10

"""The checks that Kubernetes makes of the literals in a well-typed expression."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from minikube_py.api.cel.checker import mismatch
from minikube_py.api.cel.errors import EvaluationError, Mistake
from minikube_py.api.cel.library import formatting, regex
from minikube_py.api.cel.timetext import parse_duration, parse_timestamp
from minikube_py.api.cel.tree import Call, Constant, List, Map, Node, children
from minikube_py.api.cel.types import DYN, Type, optional_of
from minikube_py.api.cel.values import Timestamp
from minikube_py.api.meta.times import SECOND

# Each is given the first argument, which for `matches(text, pattern)` is the text, as it is in Kubernetes.
_PARSERS: dict[str, Callable[[Any], object]] = {
    "duration": parse_duration,
    "timestamp": lambda value: parse_timestamp(value) if isinstance(value, str) else Timestamp(value * SECOND),
    "matches": regex.compiled,
}


def literal_mistakes(root: Node) -> Iterator[Mistake]:
    waiting = [(root, False)]
    while waiting:
        node, may_mix = waiting.pop()
        match node:
            case Call(function="format", target=Constant(value=template), arguments=[List(items=items)]):
                yield from _format_mistakes(node, template, items)
            case Call(arguments=[Constant() as literal, *_]) if parse := _PARSERS.get(node.function):
                try:
                    parse(literal.value)
                except (EvaluationError, TypeError):
                    yield Mistake(literal.offset, f"invalid {node.function} argument")
            case List() if not may_mix:
                yield from _mixed([(each, i in node.optional_indices) for i, each in enumerate(node.items)])[:1]
            case Map() if not may_mix:
                yield from _mixed([(each.key, False) for each in node.entries])
                yield from _mixed([(each.value, each.is_optional) for each in node.entries])
        may_mix = may_mix or (isinstance(node, Call) and node.function == "format")
        waiting += [(each, may_mix) for each in children(node)]


def _mixed(items: Sequence[tuple[Node, bool]]) -> list[Mistake]:
    if vague := [node for node, is_optional in items if is_optional and not node.type.parameters]:
        return [Mistake(vague[0].offset, mismatch(optional_of(DYN), DYN))]  # Kubernetes panics.
    kinds: list[Type] = [node.type.parameters[0] if is_optional else node.type for node, is_optional in items]
    pairs = zip(items, kinds, strict=True)
    return [Mistake(node.offset, mismatch(kinds[0], kind)) for (node, _), kind in pairs if kind != kinds[0]]


def _format_mistakes(call: Node, template: str, items: list[Node]) -> Iterator[Mistake]:
    used = 0
    try:
        for clause in formatting.CLAUSE.finditer(template):
            if clause[0] == "%%":
                continue
            verb = formatting.verb_of(clause, used, len(items))
            for each in _printed(items[used]):
                if each.type != DYN and (refusal := formatting.refusal(verb, each.type.runtime_name)):
                    yield Mistake(each.offset, refusal)
                    return
            used += 1
    except EvaluationError as error:
        yield Mistake(call.offset, str(error))
        return
    if used < len(items):
        yield Mistake(call.offset, f"too many arguments supplied to string.format (expected {used}, got {len(items)})")


def _printed(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, List | Map):
        for each in children(node):
            yield from _printed(each)

"""The syntax tree. Macros are already expanded in it, and the checker gives each node its type."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from minikube_py.api.cel.functions import Overload
from minikube_py.api.cel.types import DYN, Type

ACCUMULATOR = "@result"  # A macro's result so far. No expression can name it.


@dataclass(eq=False)
class Node:
    offset: int  # Where in the text an error about this node points.
    type: Type = field(default=DYN, kw_only=True)
    depth: int = field(default=0, kw_only=True)  # Of operators, selections and methods, which the parser limits.


@dataclass(eq=False)
class Constant(Node):
    value: Any


@dataclass(eq=False)
class Name(Node):
    text: str


@dataclass(eq=False)
class Select(Node):
    operand: Node
    field: str
    tests_presence: bool = False


@dataclass(eq=False)
class Call(Node):
    """A function, a method of `target`, or an operator such as `_+_`, `_[_]`, `@in` or `_?._`."""

    function: str
    arguments: list[Node]
    target: Node | None = None
    overloads: tuple[Overload, ...] = ()  # Those that fit the operands' types. A `dyn` operand can leave several.

    @property
    def operands(self) -> list[Node]:
        return [self.target, *self.arguments] if self.target else self.arguments


@dataclass(eq=False)
class List(Node):
    items: list[Node]
    optional_indices: frozenset[int] = frozenset()


@dataclass(eq=False)
class Entry:
    key: Node
    value: Node
    is_optional: bool


@dataclass(eq=False)
class Map(Node):
    entries: list[Entry]


@dataclass(eq=False)
class Loop(Node):
    """A comprehension. While `condition` holds, each item of `range` sets the accumulator to `step`."""

    variable: str
    range: Node
    accumulator: str
    start: Node
    condition: Node
    step: Node
    result: Node
    second_variable: str = ""


def children(node: Node) -> list[Node]:
    match node:
        case Select():
            return [node.operand]
        case Call():
            return node.operands
        case List():
            return node.items
        case Map():
            return [part for entry in node.entries for part in (entry.key, entry.value)]
        case Loop():
            return [node.range, node.start, node.condition, node.step, node.result]
    return []


def descendants(root: Node) -> Iterator[Node]:
    """The nodes of a tree, its root included."""
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(children(node))


def qualified_name(node: Node) -> str:
    """The text of a name such as `a.b.c`, or "" if the node is anything else."""
    fields = []
    while isinstance(node, Select) and not node.tests_presence:
        fields.append(node.field)
        node = node.operand
    return ".".join([node.text, *reversed(fields)]) if isinstance(node, Name) else ""

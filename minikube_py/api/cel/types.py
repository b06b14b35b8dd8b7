"""The types that the checker works with, and the inference of those that an expression leaves open."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count

from minikube_py.api.cel.errors import CompileError
from minikube_py.api.encoding.schema import Schema

LARGEST_TYPE = 500  # Each `.map(a, {a: a})` doubles a type's size, and the time to check it.

_RUNTIME_NAMES = {"timestamp": "google.protobuf.Timestamp", "duration": "google.protobuf.Duration"}
_NOT_NULLABLE = {"bool", "int", "uint", "double", "string", "bytes", "list", "map", "type"}


@dataclass(unsafe_hash=True, slots=True)
class Type:
    """A type such as `int`, `list` with its parameter, an object, or a type variable, whose name starts with `~`."""

    name: str
    parameters: tuple["Type", ...] = ()
    field_type: "Callable[[str], Type | None] | None" = field(default=None, compare=False)  # Only an object has this.
    schema: Schema | None = field(default=None, compare=False)  # If the type was made from one.
    is_wrapper: bool = field(default=False, compare=False)  # A scalar that may be null, declared as `int?`.
    size: int = field(init=False, compare=False)
    is_open: bool = field(init=False, compare=False)  # Whether it is or contains a type variable.

    def __post_init__(self) -> None:
        self.size = 1 + sum(each.size for each in self.parameters)
        self.is_open = self.is_variable or any(each.is_open for each in self.parameters)
        if self.size > LARGEST_TYPE:
            raise CompileError(f"a type may have at most {LARGEST_TYPE} parts")

    @property
    def is_variable(self) -> bool:
        return self.name[0] == "~"

    @property
    def runtime_name(self) -> str:
        return _RUNTIME_NAMES.get(self.name, self.name)

    def __str__(self) -> str:
        """As Kubernetes writes it in a message."""
        if self.is_wrapper:
            return f"wrapper({self.name})"
        name = "null" if self.name == "null_type" else self.name.replace("~", "_var")
        return f"{name}({', '.join(map(str, self.parameters))})" if self.parameters else name


BOOL, DYN, INT, NULL = Type("bool"), Type("dyn"), Type("int"), Type("null_type")
ANY = Type("dyn")  # It equals `DYN`, and differs only in that no loop may run over it.
ERROR = Type("!error!")  # Of a node that has been reported. It fits everywhere, so that one mistake is one message.


def optional_of(kind: Type) -> Type:
    return Type("optional_type", (kind,))


@lru_cache(maxsize=1024)
def parse_type(text: str) -> Type:
    """Reads a declaration such as `map<string,list<~A>>`."""
    levels: list[list[Type]] = [[]]
    for token in re.findall(r"[<>]|[^<>, ]+", text):
        if token == "<":
            levels.append([])
        elif token == ">":
            parameters = tuple(levels.pop())
            levels[-1][-1] = Type(levels[-1][-1].name, parameters)
        else:
            levels[-1].append(Type(token.removesuffix("?"), is_wrapper=token.endswith("?")))
    return levels[0][0]


def more_general(one: Type, other: Type) -> Type:
    return one if _is_as_general(one, other) else other


def _is_as_general(one: Type, other: Type) -> bool:
    if one is other or one.name == "dyn" or one.is_variable:
        return True
    return one.name == other.name and (one.name == "type" or all(map(_is_as_general, one.parameters, other.parameters)))


class Inference:
    """What is known so far about the type variables of one expression."""

    def __init__(self) -> None:
        self._bound: dict[str, Type] = {}
        self._replaced: list[tuple[str, Type | None]] = []
        self._numbers = count()

    def variable(self) -> Type:
        return Type(f"~{next(self._numbers)}")

    def instance(self, declared: Sequence[Type]) -> list[Type]:
        """A generic signature with variables of its own, for one call."""
        own: dict[str, Type] = {}

        def renamed(kind: Type) -> Type:
            if kind.is_variable:
                return own.get(kind.name) or own.setdefault(kind.name, self.variable())
            return Type(kind.name, tuple(map(renamed, kind.parameters))) if kind.is_open else kind

        return [renamed(each) for each in declared]

    def resolved(self, kind: Type, unknown: Type | None = None) -> Type:
        """The type with each variable replaced by what it is bound to, or else by `unknown`, if that is given."""
        while kind.name in self._bound:
            kind = self._bound[kind.name]
        if kind.is_variable:
            return unknown or kind
        return Type(kind.name, tuple([self.resolved(p, unknown) for p in kind.parameters])) if kind.is_open else kind

    def unify(self, ones: Sequence[Type], others: Sequence[Type]) -> bool:
        """Whether the types fit pair by pair. Variables are bound only if all of them do."""
        self._replaced.clear()
        if len(ones) == len(others) and all(map(self._fits, ones, others)):
            return True
        for name, before in reversed(self._replaced):
            if before:
                self._bound[name] = before
            else:
                del self._bound[name]
        return False

    def _fits(self, one: Type, other: Type) -> bool:
        if one is other:
            return True
        if other.is_variable and ((fits := self._bind(other, one)) or other.name in self._bound):
            return fits
        if one.is_variable:
            return self._bind(one, other)
        names = {one.name, other.name}
        if "dyn" in names or ERROR.name in names:
            return True
        if "null_type" in names:
            return one.is_wrapper or other.is_wrapper or not names & _NOT_NULLABLE
        return len(names) == 1 and (one.name == "type" or all(map(self._fits, one.parameters, other.parameters)))

    def _bind(self, variable: Type, kind: Type) -> bool:
        before = self._bound.get(variable.name)
        if kind in (variable, before):
            return True
        if before and not self._fits(kind, before):
            return False
        kind = more_general(kind, before) if before else kind
        if variable.name in self._variables_in(kind):
            return before is not None
        self._replaced.append((variable.name, self._bound.get(variable.name)))
        self._bound[variable.name] = kind
        return True

    def _variables_in(self, kind: Type) -> Iterator[str]:
        waiting, seen = [kind], set()
        while waiting:
            if not (kind := waiting.pop()).is_variable:
                waiting += kind.parameters if kind.is_open else ()
            elif kind.name not in seen:
                yield kind.name
                seen.add(kind.name)
                waiting += [self._bound[kind.name]] if kind.name in self._bound else []

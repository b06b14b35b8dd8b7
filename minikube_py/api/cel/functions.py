"""The table of CEL functions. Each entry declares an overload to the checker and implements it."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from minikube_py.api.cel.budget import CHARACTERS_A_STEP, Budget
from minikube_py.api.cel.values import no_such_overload, type_name

Implementation = Callable[..., Any]

_SIGNATURE = re.compile(r"(?:\((.+?)\)\.)?([^(]+)\((.*)\)(?: -> (.+))?")
_RUNTIME_NAMES = {"timestamp": "google.protobuf.Timestamp", "duration": "google.protobuf.Duration"}


class Overload(NamedTuple):
    parameters: tuple[str, ...]
    result: str
    is_method: bool
    implementation: Implementation
    is_metered: bool

    def accepts(self, arguments: Sequence[Any]) -> bool:
        wanted = [each.partition("<")[0] for each in self.parameters]
        return len(wanted) == len(arguments) and all(
            kind in ("dyn", "~A") or _RUNTIME_NAMES.get(kind, kind) == type_name(argument)
            for kind, argument in zip(wanted, arguments, strict=True)
        )

    def call(self, budget: Budget, arguments: Sequence[Any]) -> Any:
        if self.is_metered:
            return self.implementation(budget, *arguments)
        for each in arguments:
            if isinstance(each, str | bytes):
                if len(each) >= CHARACTERS_A_STEP:
                    budget.spend_on_text(len(each))
            elif isinstance(each, list | tuple):
                budget.spend(len(each))
        return self.implementation(*arguments)


IMPLEMENTED: dict[str, list[Overload]] = defaultdict(list)
DECLARED: dict[str, list[Overload]] = defaultdict(list)
RUNTIME_TYPES: dict[str, str] = {}  # The run-time type of each type that only the checker distinguishes.


def define(signatures: str | Sequence[str], implementation: Implementation, *, metered: bool = False) -> None:
    """Adds overloads such as `(string).split(string, int) -> list<string>`, which is a method of strings.

    `~A` is any type, the same throughout the signature.

    One that the checker already knows has no `-> result`. A call costs the size of its arguments, unless the
    implementation is `metered`: then it takes the budget first, and pays for itself.
    """
    for signature in [signatures] if isinstance(signatures, str) else signatures:
        found = _SIGNATURE.fullmatch(signature)
        assert found, signature
        receiver, name, listed, result = found.groups("")
        parameters = tuple(filter(None, (receiver, *listed.split(", "))))
        overload = Overload(parameters, result, bool(receiver), implementation, metered)
        IMPLEMENTED[name].append(overload._replace(parameters=tuple(RUNTIME_TYPES.get(p, p) for p in parameters)))
        if result:
            DECLARED[name].append(overload)


def function(*signatures: str, metered: bool = False) -> Callable[[Implementation], Implementation]:
    def register(implementation: Implementation) -> Implementation:
        define(signatures, implementation, metered=metered)
        return implementation

    return register


def resolve(name: str, arguments: Sequence[Any]) -> Overload:
    for overload in IMPLEMENTED.get(name, ()):
        if overload.accepts(arguments):
            return overload
    raise no_such_overload(name, *arguments)

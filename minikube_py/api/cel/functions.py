"""The table of CEL functions. Each entry declares an overload to the checker and implements it."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from minikube_py.api.cel.budget import CHARACTERS_A_STEP, Budget
from minikube_py.api.cel.errors import EvaluationError
from minikube_py.api.cel.types import Type, parse_type
from minikube_py.api.cel.values import LISTS, TEXTS, no_such_overload, type_name

Implementation = Callable[..., Any]

_SIGNATURE = re.compile(r"(?:\((.+?)\)\.)?([^(]+)\((.*)\)(?: -> (.+))?")
# A failure names one of these if no overload takes the first operand's type, and that type has no methods.
_OPERATIONS = {"size", "matches", "-_", *(f"_{sign}_" for sign in (*"+-*/%<>", "<=", ">="))}


class Overload(NamedTuple):
    parameters: tuple[str, ...]
    result: str
    is_method: bool
    implementation: Implementation
    is_metered: bool

    @property
    def types(self) -> list[Type]:
        """Of the parameters, and then of the result."""
        return [parse_type(each) for each in (*self.parameters, self.result)]

    def accepts(self, arguments: Sequence[Any]) -> bool:
        return len(self.parameters) == len(arguments) and all(
            kind.name == "dyn" or kind.is_variable or kind.runtime_name == type_name(argument)
            for kind, argument in zip(map(parse_type, self.parameters), arguments, strict=True)
        )

    def call(self, budget: Budget, arguments: Sequence[Any]) -> Any:
        return self.metered_for(arguments)(budget, *arguments)

    def metered_for(self, samples: Sequence[Any]) -> Implementation:
        """The implementation for arguments of these types. It takes the budget first, and pays for their sizes."""
        implementation = self.implementation
        sized = [
            (index, 1 if isinstance(each, LISTS) else CHARACTERS_A_STEP)
            for index, each in enumerate(samples)
            if isinstance(each, LISTS + TEXTS)
        ]

        def metered(budget: Budget, *arguments: Any) -> Any:
            for index, length_a_step in sized:
                if steps := len(arguments[index]) // length_a_step:
                    budget.spend(steps)
            return implementation(*arguments)

        return implementation if self.is_metered else metered


IMPLEMENTED: dict[str, list[Overload]] = defaultdict(list)
DECLARED: dict[str, list[Overload]] = defaultdict(list)
RUNTIME_TYPES: dict[str, str] = {}  # The run-time type of each type that only the checker distinguishes.


def define(signatures: str | Sequence[str], implementation: Implementation, *, metered: bool = False) -> None:
    """Adds overloads such as `(string).split(string, int) -> list<string>`, which is a method of strings.

    `~A` is any type, the same throughout the signature.

    One without a `-> result` is for run time only, and goes with a `declare`. A call costs the size of its arguments,
    unless the implementation is `metered`: then it takes the budget first, and pays for itself.
    """
    for signature in [signatures] if isinstance(signatures, str) else signatures:
        name, overload = _overload(signature, implementation, metered)
        at_run_time = tuple(RUNTIME_TYPES.get(each, each) for each in overload.parameters)
        IMPLEMENTED[name].append(overload._replace(parameters=at_run_time))
        if overload.result:
            DECLARED[name].append(overload)


def declare(*signatures: str) -> None:
    """Adds overloads for the checker only. The planner runs them itself, or a looser `define` does."""
    for signature in signatures:
        name, overload = _overload(signature, NotImplemented, False)
        DECLARED[name].append(overload)


def _overload(signature: str, implementation: Implementation, metered: bool) -> tuple[str, Overload]:
    found = _SIGNATURE.fullmatch(signature)
    assert found, signature
    receiver, name, listed, result = found.groups("")
    parameters = tuple(filter(None, (receiver, *listed.split(", "))))
    return name, Overload(parameters, result, bool(receiver), implementation, metered)


def function(*signatures: str, metered: bool = False) -> Callable[[Implementation], Implementation]:
    def register(implementation: Implementation) -> Implementation:
        define(signatures, implementation, metered=metered)
        return implementation

    return register


def resolve(name: str, arguments: Sequence[Any], is_method: bool | None = None) -> Overload:
    """The overload for these values. `is_method` is given where the checker has chosen an overload."""
    for overload in (known := IMPLEMENTED.get(name, ())):
        if overload.accepts(arguments) and is_method in (None, overload.is_method):
            return overload
    if name in _OPERATIONS:
        takers = {parse_type(each.parameters[0]).runtime_name for each in known}
        if type_name(arguments[0]) not in takers | {"string", "google.protobuf.Duration", "google.protobuf.Timestamp"}:
            raise EvaluationError(f"no such overload: {name}")
    raise no_such_overload(name, *arguments)

"""The functions of CEL and of Kubernetes. Importing a module defines them."""

from collections.abc import Callable

from minikube_py.api.cel.errors import CompileError, EvaluationError
from minikube_py.api.cel.functions import DECLARED
from minikube_py.api.cel.library import (
    authorizer,
    conversions,
    formats,
    lists,
    network,
    numbers,
    operators,
    regex,
    strings,
    times,
)
from minikube_py.api.cel.timetext import parse_duration, parse_timestamp

__all__ = [
    "DECLARED",
    "authorizer",
    "check_literal",
    "conversions",
    "formats",
    "lists",
    "network",
    "numbers",
    "operators",
    "strings",
    "times",
]

_LITERALS: dict[tuple[str, int], Callable[[str], object]] = {
    ("duration", 0): parse_duration,
    ("timestamp", 0): parse_timestamp,
    **{(name, 1): regex.compiled for name in ("matches", "find", "findAll")},
}


def check_literal(function: str, position: int, text: str) -> None:
    """Rejects at compile time a literal argument that would always fail."""
    try:
        if parse := _LITERALS.get((function, position)):
            parse(text)
    except EvaluationError as error:
        raise CompileError(f"invalid {function} argument: {error}") from None

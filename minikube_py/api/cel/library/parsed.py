"""Helpers for the types that are parsed from strings, such as URLs and quantities."""

from collections.abc import Callable
from typing import Any

from minikube_py.api.cel.errors import EvaluationError, excerpt
from minikube_py.api.cel.functions import define


def succeeds(parse: Callable[..., Any], *arguments: Any) -> bool:
    try:
        parse(*arguments)
    except ValueError:
        return False
    return True


def or_error(parse: Callable[..., Any], what: str) -> Callable[..., Any]:
    def parsed(text: str, *options: Any) -> Any:
        try:
            return parse(text, *options)
        except ValueError:
            raise EvaluationError(f'"{excerpt(text)}" is not a valid {what}') from None

    return parsed


def define_parser(kind: str, name: str, test: str, parse: Callable[..., Any], parameters: str = "string") -> None:
    """Defines a pair such as `url()` and `isURL()`, from a function that raises ValueError."""
    define(f"{name}({parameters}) -> {kind}", or_error(parse, test.removeprefix("is")))
    define(f"{test}({parameters}) -> bool", lambda *arguments: succeeds(parse, *arguments))

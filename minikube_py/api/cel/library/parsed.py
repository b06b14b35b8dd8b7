"""Helpers for the types that are parsed from strings, such as URLs and quantities."""

import json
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


def or_error(parse: Callable[..., Any]) -> Callable[..., Any]:
    def parsed(*arguments: Any) -> Any:
        try:
            return parse(*arguments)
        except ValueError as error:
            raise EvaluationError(str(error)) from None

    return parsed


def quoted(text: str) -> str:
    return json.dumps(excerpt(text), ensure_ascii=False)


def define_parser(kind: str, name: str, test: str, parse: Callable[..., Any], parameters: str = "string") -> None:
    """Defines a pair such as `url()` and `isURL()`, from a function that raises ValueError with the message."""
    define(f"{name}({parameters}) -> {kind}", or_error(parse))
    define(f"{test}({parameters}) -> bool", lambda *arguments: succeeds(parse, *arguments))

"""Functions on strings."""

from collections.abc import Sequence
from typing import Any

from minikube_py.api.cel.budget import Budget
from minikube_py.api.cel.errors import EvaluationError, excerpt
from minikube_py.api.cel.functions import define, function
from minikube_py.api.cel.values import no_such_overload, type_name

define("(string).contains(string) -> bool", str.__contains__)
define("(string).startsWith(string) -> bool", str.startswith)
define("(string).endsWith(string) -> bool", str.endswith)
define("(string).lowerAscii() -> string", lambda text: text.encode().lower().decode())
define("(string).upperAscii() -> string", lambda text: text.encode().upper().decode())
define("(string).trim() -> string", str.strip)
define("(string).charAt(int) -> string", lambda text, at: text[_position(text, at) : at + 1])


def _position(text: str, at: int) -> int:
    if not 0 <= at <= len(text):
        raise EvaluationError(f"index out of range: {at}")
    return at


@function("(string).indexOf(string) -> int", "(string).indexOf(string, int) -> int")
def _index_of(text: str, part: str, start: int = 0) -> int:
    return text.find(part, _position(text, min(start, len(text)))) if part else start


@function("(string).lastIndexOf(string) -> int", "(string).lastIndexOf(string, int) -> int")
def _last_index_of(text: str, part: str, start: int | None = None) -> int:
    if start is not None and (not part or start >= len(text)):
        return -1 if part else start
    searched = text if start is None else text[: _position(text, start) + len(part)]
    from_end = searched[::-1].find(part[::-1])  # `rfind` can take quadratic time.
    return -1 if from_end < 0 else len(searched) - from_end - len(part)


@function("(string).substring(int) -> string", "(string).substring(int, int) -> string")
def _substring(text: str, start: int, end: int | None = None) -> str:
    if end is not None and start > end:
        raise EvaluationError(f"invalid substring range. start: {start}, end: {end}")
    return text[_position(text, start) : len(text) if end is None else _position(text, end)]


@function("(string).replace(string, string) -> string", "(string).replace(string, string, int) -> string", metered=True)
def _replace(budget: Budget, text: str, old: str, new: str, limit: int = -1) -> str:
    count = text.count(old) if limit < 0 else min(text.count(old), limit)
    budget.spend_on_text(len(text) + count * len(new))
    return text.replace(old, new, count)


@function("(string).split(string) -> list<string>", "(string).split(string, int) -> list<string>", metered=True)
def _split(budget: Budget, text: str, separator: str, limit: int = -1) -> list[str]:
    parts = text.count(separator) + 1 if separator else len(text)
    parts = parts if limit < 0 else min(parts, limit)
    budget.spend(len(text) // 10 + parts)
    if not parts:
        return []
    return text.split(separator, parts - 1) if separator else [*text[: parts - 1], text[parts - 1 :]]


@function("(list<string>).join() -> string", "(list<string>).join(string) -> string", metered=True)
def _join(budget: Budget, parts: Sequence[Any], separator: str = "") -> str:
    budget.spend(len(parts))
    if parts and not isinstance(parts[0], str):  # The first item decides whether it is a list of strings.
        raise no_such_overload("join", parts, *([separator] if separator else []))
    for each in parts:
        if not isinstance(each, str):
            raise EvaluationError(
                f"join: invalid input: {excerpt(each) if isinstance(each, int | float) else type_name(each)}"
            )
    budget.spend_on_text(sum(map(len, parts)) + len(parts) * len(separator))
    return separator.join(parts)

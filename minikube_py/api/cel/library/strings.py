"""Functions on strings."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from minikube_py.api.cel.budget import Budget
from minikube_py.api.cel.errors import EvaluationError
from minikube_py.api.cel.functions import define, function, resolve
from minikube_py.api.cel.values import TypeValue, no_such_overload, type_name

_QUOTED = str.maketrans({raw: f"\\{letter}" for raw, letter in zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True)})
_CLAUSE = re.compile(r"%(?:\.([0-9]{1,2}))?(.?)", re.DOTALL)
_FORMATTABLE = {"d": "int uint", "o": "int uint", "b": "int uint bool", "f": "double", "e": "double"}
_FORMATTABLE |= dict.fromkeys("xX", "int uint string bytes")

define("contains(string, string)", str.__contains__)
define("startsWith(string, string)", str.startswith)
define("endsWith(string, string)", str.endswith)
define("(string).lowerAscii() -> string", lambda text: text.encode().lower().decode())
define("(string).upperAscii() -> string", lambda text: text.encode().upper().decode())
define("(string).trim() -> string", str.strip)
define("(string).charAt(int) -> string", lambda text, at: text[_position(text, at) : at + 1])


def _position(text: str, at: int) -> int:
    if not 0 <= at <= len(text):
        raise EvaluationError(f"index out of range: {at}")
    return at


@function("strings.quote(string) -> string")
def _quote(text: str) -> str:
    return f'"{text.translate(_QUOTED)}"'


@function("(string).indexOf(string) -> int", "(string).indexOf(string, int) -> int")
def _index_of(text: str, part: str, start: int = 0) -> int:
    return text.find(part, _position(text, start))


@function("(string).lastIndexOf(string) -> int", "(string).lastIndexOf(string, int) -> int")
def _last_index_of(text: str, part: str, start: int | None = None) -> int:
    searched = text if start is None else text[: _position(text, start) + len(part)]
    from_end = searched[::-1].find(part[::-1])  # `rfind` can take quadratic time.
    return -1 if from_end < 0 else len(searched) - from_end - len(part)


@function("(string).substring(int) -> string", "(string).substring(int, int) -> string")
def _substring(text: str, start: int, end: int | None = None) -> str:
    if _position(text, start) > _position(text, len(text) if end is None else end):
        raise EvaluationError(f"invalid substring range. start: {start}, end: {end}")
    return text[start:end]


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
    if not all(isinstance(each, str) for each in parts):
        raise EvaluationError("join: the list must hold only strings")
    budget.spend_on_text(sum(map(len, parts)) + len(parts) * len(separator))
    return separator.join(parts)


@function("(string).format(list<dyn>) -> string", metered=True)
def _format(budget: Budget, template: str, arguments: Sequence[Any]) -> str:
    budget.spend_on_text(len(template))
    remaining = iter(arguments)

    def fill(clause: re.Match[str]) -> str:
        budget.spend(5)
        if clause[0] == "%%":
            return "%"
        for value in remaining:
            text = _formatted(budget, value, clause[2], int(clause[1] or 6))
            budget.spend_on_text(len(text))
            return text
        raise EvaluationError(f"index {len(arguments)} out of range")

    return _CLAUSE.sub(fill, template)


def _formatted(budget: Budget, value: Any, verb: str, precision: int) -> str:
    if verb == "s":
        return _described(budget, value)
    if type_name(value) not in _FORMATTABLE.get(verb, "").split():
        raise no_such_overload(f"%{verb}", value)
    if isinstance(value, str | bytes):
        digits = (value.encode() if isinstance(value, str) else value).hex()
        return digits.upper() if verb == "X" else digits
    return format(value, f".{precision}{verb}" if verb in "fe" else verb)


def _described(budget: Budget, value: Any, *, is_nested: bool = False) -> str:
    if isinstance(value, list | tuple):
        text = f"[{', '.join(_described(budget, each, is_nested=True) for each in value)}]"
    elif isinstance(value, Mapping):
        entries = (":".join(_described(budget, part, is_nested=True) for part in each) for each in value.items())
        text = f"{{{', '.join(sorted(entries))}}}"
    elif value is None or isinstance(value, TypeValue):
        text = value.name if value else "null"
    elif is_nested and isinstance(value, str | float):
        text = _quote(value) if isinstance(value, str) else f"{value:f}"
    else:
        text = resolve("string", [value]).call(budget, [value])
    budget.spend(5 + len(text) // 10)
    return text

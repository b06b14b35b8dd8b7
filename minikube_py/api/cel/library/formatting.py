"""`format`, as in `'%s has %d'.format([name, count])`."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from minikube_py.api.cel.budget import Budget
from minikube_py.api.cel.errors import EvaluationError
from minikube_py.api.cel.functions import function, resolve
from minikube_py.api.cel.values import Duration, Timestamp, TypeValue, type_name, valid

CLAUSE = re.compile(r"%(?:\.([0-9]*))?(.?)", re.DOTALL)

_TIMES = "google.protobuf.Timestamp google.protobuf.Duration"
_PRINTABLE = f"string bool bytes int uint double map list type null_type {_TIMES}"
_PRINTABLE_KEYS = {"string", "bool", "int", "uint"}
_PRINTABLE_IN_WORDS = "strings, bools, bytes, ints, doubles, maps, lists, types, durations, and timestamps"
# The types that each verb takes, and what is said of others.
_VERBS = {
    "s": (_PRINTABLE, f"string clause can only be used on {_PRINTABLE_IN_WORDS}"),
    "d": ("int uint", "decimal clause can only be used on integers"),
    "o": ("int uint", "octal clause can only be used on integers"),
    "b": ("int uint bool", "only integers and bools can be formatted as binary"),
    "f": ("double string", "fixed-point clause can only be used on doubles"),
    "e": ("double string", "scientific clause can only be used on doubles"),
    **dict.fromkeys(
        "xX", ("int uint string bytes", "only integers, byte buffers, and strings can be formatted as hex")
    ),
}
_ESCAPES = {raw: f"\\{letter}" for raw, letter in zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True)}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def verb_of(clause: re.Match[str], index: int, arguments: int) -> str:
    """The letter of a well-formed clause that has an argument."""
    unreadable = "could not parse formatting clause"
    if clause[0] == "%" and index < arguments:
        raise EvaluationError("unexpected end of string")
    if index >= arguments:
        raise EvaluationError(f"index {index} out of range")
    if not clause[2]:
        raise EvaluationError(f"{unreadable}: error while parsing precision: could not find end of precision specifier")
    if clause[1] == "" or len(clause[1] or "") > 18:
        raise EvaluationError(
            f"{unreadable}: error while parsing precision: error while converting precision to integer"
        )
    if clause[2] not in _VERBS:
        raise EvaluationError(f'{unreadable}: unrecognized formatting clause "{clause[2]}"')
    return clause[2]


def refusal(verb: str, kind: str) -> str:
    """Why a verb does not take a type, or "" if it does."""
    kinds, complaint = _VERBS[verb]
    return "" if kind in kinds.split() else f"error during formatting: {complaint}, was given {kind}"


@function("strings.quote(string) -> string")
def _quote(text: str) -> str:
    return f'"{text.translate(str.maketrans(_ESCAPES))}"'


@function("(string).format(list<dyn>) -> string", metered=True)
def _format(budget: Budget, template: str, arguments: Sequence[Any]) -> str:
    budget.spend_on_text(len(template))
    indexes = count()

    def fill(clause: re.Match[str]) -> str:
        if clause[0] == "%%":
            return "%"
        verb = verb_of(clause, index := next(indexes), len(arguments))
        budget.spend(5 + (precision := int(clause[1] or 6)))
        text = _formatted(budget, arguments[index], verb, precision)
        budget.spend_on_text(len(text))
        return text

    return CLAUSE.sub(fill, template)


def _formatted(budget: Budget, value: Any, verb: str, precision: int) -> str:
    if verb in "fe" and isinstance(value, str) and value not in ("NaN", "Infinity", "-Infinity"):
        raise EvaluationError(f"error during formatting: {_VERBS[verb][1]}, was given string")
    if why := refusal(verb, type_name(value)):
        raise EvaluationError(why)
    if verb == "s":
        return _described(budget, value)
    if verb in "fe":
        return _in_english(float(value), verb, precision)
    if isinstance(value, str | bytes):
        digits = (value.encode() if isinstance(value, str) else value).hex()
        return digits.upper() if verb == "X" else digits
    return format(value, verb)


def _in_english(number: float, verb: str, precision: int) -> str:
    """A double as Kubernetes prints it for people. With `%e`, it takes the precision for a width."""
    if not math.isfinite(number):
        return ("NaN" if math.isnan(number) else "∞" if number > 0 else "-∞").rjust(precision * (verb == "e"))
    if verb == "f":
        return f"{number + 0.0:,.{precision}f}"
    digits, exponent = f"{number + 0.0:e}".split("e")
    return f"{digits}\u00d710{exponent.lstrip('+').translate(_SUPERSCRIPTS)}".rjust(precision)


def _described(budget: Budget, value: Any, describe_scalar: Any = None) -> str:
    if isinstance(valid(value), list | tuple):
        text = f"[{', '.join(_described(budget, each, _as_literal) for each in value)}]"
    elif isinstance(value, Mapping):
        if odd := next((kind for kind in map(type_name, value) if kind not in _PRINTABLE_KEYS), ""):
            raise EvaluationError(f"error during formatting: no formatting function for map key of type {odd}")
        entries = sorted([_described(budget, part, _as_literal) for part in each] for each in value.items())
        text = f"{{{', '.join(map(':'.join, entries))}}}"
    else:
        text = (describe_scalar or _as_text)(budget, value)
    budget.spend(5 + len(text) // 10)
    return text


def _as_text(budget: Budget, value: Any) -> str:
    if value is None or isinstance(value, TypeValue):
        return value.name if value else "null"
    if refusal("s", type_name(value)):
        raise EvaluationError(f"error during formatting: no formatting function for {type_name(value)}")
    try:
        return str(resolve("string", [value]).call(budget, [value]))
    except EvaluationError as error:
        raise EvaluationError(f'error during formatting: could not convert argument "{error}" to string') from None


def _as_literal(budget: Budget, value: Any) -> str:
    """A scalar as it is printed inside a list or a map."""
    text = _as_text(budget, value)
    if isinstance(value, float):
        return f"{value:f}" if math.isfinite(value) else f'"{text}"'
    if isinstance(value, Timestamp | Duration):
        return f'{type(value).__name__.lower()}("{text}")'
    if isinstance(value, str | bytes):
        escaped = (_ESCAPES.get(c) or (c if c.isprintable() else c.encode("unicode_escape").decode()) for c in text)
        return f'{"b" * isinstance(value, bytes)}"{"".join(escaped)}"'
    return text

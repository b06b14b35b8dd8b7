"""Conversions between scalar types."""

import math
import re
from decimal import Decimal

from minikube_py.api.cel.errors import EvaluationError
from minikube_py.api.cel.functions import define, function
from minikube_py.api.cel.values import TypeValue, checked_int, checked_uint, type_name, unconvertible
from minikube_py.api.meta.booleans import BOOLEANS

_DIGITS = "[0-9]++(?:_[0-9]++)*+"
_DOUBLE = re.compile(
    rf"[-+]?(?:(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:e[-+]?{_DIGITS})?|inf|infinity)|nan", re.I | re.ASCII
)


def _int(value: str | float) -> int:
    if isinstance(value, str) and not (re.fullmatch("[-+]?[0-9]{1,99}", value) and -(2**63) <= int(value) < 2**63):
        raise unconvertible("int")
    if isinstance(value, float) and not -(2**63) < value < 2**63:
        raise EvaluationError("integer overflow")
    return checked_int(int(value))


def _uint(value: str | float) -> int:
    if isinstance(value, str) and not (re.fullmatch("[0-9]{1,99}", value) and int(value) < 2**64):
        raise unconvertible("uint")
    if isinstance(value, float) and not 0 <= value < 2**64:
        raise EvaluationError("unsigned integer overflow")
    return checked_uint(int(value))


@function("double(string) -> double")
def _parse_double(text: str) -> float:
    if not _DOUBLE.fullmatch(text) or (math.isinf(float(text)) and text[-1].isdigit()):
        raise unconvertible("double")
    return float(text)


@function("bool(string) -> bool")
def _parse_bool(text: str) -> bool:
    if text not in BOOLEANS:
        raise unconvertible("bool")
    return BOOLEANS[text]


@function("string(double) -> string")
def format_double(number: float) -> str:
    """The shortest digits, with an exponent where Go's `%g` has one."""
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "+Inf" if number > 0 else "-Inf"
    exact = Decimal(repr(number)).normalize()
    if -4 <= exact.adjusted() < 6:
        return f"{exact:f}"
    return f"{exact.scaleb(-exact.adjusted()):f}e{exact.adjusted():+03}"


@function("string(bytes) -> string")
def _decode(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise EvaluationError("invalid UTF-8 in bytes, cannot convert to string") from None


_SOURCES = ("int", "uint", "double", "string")
define([f"int({kind}) -> int" for kind in _SOURCES], _int)
define([f"uint({kind}) -> uint" for kind in _SOURCES], _uint)
define([f"double({kind}) -> double" for kind in ("int", "uint", "double")], float)
define(["string(int) -> string", "string(uint) -> string", "string(string) -> string"], str)
define("string(bool) -> string", lambda value: str(value).lower())
define("bytes(string) -> bytes", str.encode)
define("type(~A) -> type<~A>", lambda _, value: TypeValue(type_name(value)), metered=True)
for _kind in ("bool", "bytes", "dyn", "duration", "timestamp"):
    define(f"{_kind}({_kind}) -> {_kind}", lambda _, value: value, metered=True)

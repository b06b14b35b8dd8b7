"""Literals of protobuf's well-known types, such as `google.protobuf.Duration{seconds: 5}`.

Each is a plain CEL value. The parser makes a literal a call of the function `NAME{}`, with an argument for each field.
"""

import struct
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import copysign, inf
from typing import Any

from minikube_py.api.cel.budget import Budget
from minikube_py.api.cel.errors import EvaluationError
from minikube_py.api.cel.functions import Implementation, define
from minikube_py.api.cel.values import TYPE_NAMES, Duration, Timestamp, UInt, type_name
from minikube_py.api.meta.times import SECOND

FIELDS: dict[str, dict[str, Any]] = {}  # For each type, its fields' values where a literal leaves them out.


def _message(name: str, result: str, build: Implementation, **fields: Any) -> None:
    FIELDS[name := f"google.protobuf.{name}"] = fields
    parameters = ("map<string,dyn>" if each == {} else type_name(each) for each in fields.values())
    define(f"{name}{{}}({', '.join(parameters)}) -> {result}", build, metered=build is _as_json)


def _in_32_bits(field: str, number: int) -> int:
    if number not in (range(2**32) if isinstance(number, UInt) else range(-(2**31), 2**31)):
        why = "unsigned integer overflow" if isinstance(number, UInt) else "integer overflow"
        raise EvaluationError(f"field type conversion error for google.protobuf.{field} value type: {why}")
    return number


def _time(kind: type[Duration | Timestamp], seconds: int, nanos: int) -> Duration | Timestamp:
    return kind(seconds * SECOND + _in_32_bits(f"{kind.__name__}.nanos", nanos))


def _single_precision(number: float) -> Any:
    with suppress(OverflowError):
        return struct.unpack("f", struct.pack("f", number))[0]
    return copysign(inf, number)


def _as_json(budget: Budget, value: Any) -> Any:
    """JSON has one type of number."""
    budget.spend(2)
    if isinstance(value, list | tuple):
        return [_as_json(budget, each) for each in value]
    if isinstance(value, Mapping):
        return {key: _as_json(budget, each) for key, each in value.items()}
    return float(value) if type(value) in (int, UInt) else value


@dataclass(frozen=True)
class _Empty:
    pass


def _unpacked(type_url: str, value: bytes) -> Any:
    raise EvaluationError("unsupported conversion to ref.Val: (*dynamicpb.Message)")


TYPE_NAMES[_Empty] = "google.protobuf.Empty"
_message("Empty", TYPE_NAMES[_Empty], _Empty)
_message("Any", "dyn", _unpacked, type_url="", value=b"")
for _kind in Duration, Timestamp:
    _message(_kind.__name__, _kind.__name__.lower(), partial(_time, _kind), seconds=0, nanos=0)
for _name, _zero in {"Bool": False, "Bytes": b"", "Double": 0.0, "Int64": 0, "String": "", "UInt64": UInt()}.items():
    _message(f"{_name}Value", f"{type_name(_zero)}?", lambda value: value, value=_zero)
for _name, _zero in {"Int32Value": 0, "UInt32Value": UInt()}.items():
    _message(_name, f"{type_name(_zero)}?", partial(_in_32_bits, f"{_name}.value"), value=_zero)
_message("FloatValue", "double?", _single_precision, value=0.0)
_message("ListValue", "list<dyn>", _as_json, values=[])
_message("Struct", "map<string,dyn>", _as_json, fields={})
# A `Value` has one of its fields, so each is a message of its own.
_message("Value", "dyn", lambda: None)
_message("Value:null_value", "dyn", lambda _: None, null_value=0)
for _name, _zero in {"number": 0.0, "string": "", "bool": False, "struct": {}, "list": []}.items():
    _message(f"Value:{_name}_value", "dyn", _as_json, **{f"{_name}_value": _zero})

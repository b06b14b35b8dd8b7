"""Quantities and semantic versions."""

import operator
import re
from dataclasses import dataclass
from decimal import Decimal

from minikube_py.api.cel.errors import EvaluationError
from minikube_py.api.cel.functions import define, function
from minikube_py.api.cel.library.parsed import define_parser
from minikube_py.api.cel.values import TYPE_NAMES
from minikube_py.api.meta.quantity import Quantity
from minikube_py.api.meta.semver import Semver, parse_semver

_NANO = 10**9
_LONGEST = 1000


@dataclass(frozen=True, order=True)
class Amount:
    nano: int

    def is_integer(self) -> bool:
        return self.nano % _NANO == 0 and abs(self.nano) < 2**63 * _NANO


@dataclass(frozen=True, order=True)
class Version:
    parts: Semver


TYPE_NAMES.update({Amount: "kubernetes.Quantity", Version: "kubernetes.Semver"})


def _parse_amount(text: str) -> Amount:
    if len(text) > _LONGEST or text != text.strip():
        raise ValueError(text)
    return Amount(Quantity(text).nano)


def _parse_version(text: str, normalize: bool = False) -> Version:
    """Parses a version. `normalize` allows a leading `v`, leading zeros, and a missing minor or patch number."""
    if len(text) > _LONGEST:
        raise ValueError(text)
    if normalize and (found := re.fullmatch(r"v?([0-9]+)(?:\.([0-9]+)(?:\.([0-9]+)([-+].*)?)?)?", text)):
        text = ".".join(str(int(number or 0)) for number in found.groups()[:3]) + (found[4] or "")
    if (parts := parse_semver(text)) is None:
        raise ValueError(text)
    return Version(parts)


@function("(kubernetes.Quantity).asInteger() -> int")
def _as_integer(amount: Amount) -> int:
    if not amount.is_integer():
        raise EvaluationError("cannot convert value to integer")
    return amount.nano // _NANO


_Q = "kubernetes.Quantity"
define_parser(_Q, "quantity", "isQuantity", _parse_amount)
define(f"({_Q}).isInteger() -> bool", Amount.is_integer)
define(f"({_Q}).asApproximateFloat() -> double", lambda amount: float(Decimal(amount.nano) / _NANO))
define(f"sign({_Q}) -> int", lambda amount: (amount.nano > 0) - (amount.nano < 0))
define(f"({_Q}).add({_Q}) -> {_Q}", lambda amount, other: Amount(amount.nano + other.nano))
define(f"({_Q}).sub({_Q}) -> {_Q}", lambda amount, other: Amount(amount.nano - other.nano))
define(f"({_Q}).add(int) -> {_Q}", lambda amount, units: Amount(amount.nano + units * _NANO))
define(f"({_Q}).sub(int) -> {_Q}", lambda amount, units: Amount(amount.nano - units * _NANO))

define_parser("kubernetes.Semver", "semver", "isSemver", _parse_version)
define_parser("kubernetes.Semver", "semver", "isSemver", _parse_version, "string, bool")
for _part in ("major", "minor", "patch"):
    define(f"(kubernetes.Semver).{_part}() -> int", operator.attrgetter(f"parts.{_part}"))

for _kind in TYPE_NAMES[Amount], TYPE_NAMES[Version]:
    define(f"({_kind}).isLessThan({_kind}) -> bool", operator.lt)
    define(f"({_kind}).isGreaterThan({_kind}) -> bool", operator.gt)
    define(f"({_kind}).compareTo({_kind}) -> int", lambda one, other: (one > other) - (one < other))

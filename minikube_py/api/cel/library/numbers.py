"""Quantities and semantic versions."""

import operator
import re
from dataclasses import dataclass, field
from decimal import Decimal

from minikube_py.api.cel.errors import EvaluationError
from minikube_py.api.cel.functions import define, function
from minikube_py.api.cel.library.parsed import define_parser, quoted
from minikube_py.api.cel.values import TYPE_NAMES
from minikube_py.api.meta.quantity import DECIMAL_SUFFIXES, MALFORMED, NO_NUMBER, Quantity
from minikube_py.api.meta.semver import Semver, parse_semver

_NANO = 10**9
_LONGEST = 1000
_IN_SUFFIXES = set("eEinumkKMGTP+-0123456789")


@dataclass(frozen=True, order=True)
class Amount:
    """A quantity. Kubernetes holds it as an int64 times a power of ten, `scale`, or else as a decimal, with none.

    Only the first form can be an integer, and only if its scale is not negative: `1.5Gi` and `1000m` are not.
    """

    nano: int
    scale: int | None = field(default=0, compare=False, repr=False)
    is_sum: bool = field(default=False, compare=False, repr=False)  # Kubernetes fails on one to the right of `==`.
    decimal_scale: int = field(default=-9, compare=False, repr=False)  # A decimal's own power of ten.

    @property
    def exponent(self) -> int:
        return self.decimal_scale if self.scale is None else self.scale

    def is_integer(self) -> bool:
        return self.scale is not None and self.scale >= 0 and -(2**63) <= self.nano // _NANO < 2**63

    def as_double(self) -> float:
        """Digits times a power of ten, which rounds twice, as in Kubernetes."""
        return float(Decimal(self.nano // 10 ** (self.exponent + 9))) * float(f"1e{self.exponent}")

    def plus(self, other: "Amount | int", sign: int = 1) -> "Amount":
        other = Amount(other * _NANO) if isinstance(other, int) else other
        nano = self.nano + sign * other.nano
        decimal = Amount(nano, None, is_sum=True, decimal_scale=min(self.exponent, other.exponent))
        if self.scale is None or other.scale is None:
            return decimal
        scale = min((each.scale or 0 for each in (self, other) if each.nano), default=self.scale)
        limit = 2**63 * 10 ** (scale + 9)
        term = other.nano if other.nano == -(2**63) * _NANO else sign * other.nano  # Its negative overflows to itself.
        if all(-limit <= each < limit for each in (self.nano, term, self.nano + term)):
            return Amount(self.nano + term, scale, is_sum=True)
        return decimal


@dataclass(frozen=True, order=True)
class Version:
    parts: Semver


TYPE_NAMES.update({Amount: "kubernetes.Quantity", Version: "kubernetes.Semver"})


def _parse_amount(text: str) -> Amount:
    if not 0 < len(text) <= _LONGEST or not (
        found := re.fullmatch(r"[-+]?0*([0-9]*)\.?([0-9]*)([A-Za-z]*[-+]?[0-9]*)", text)
    ):
        raise ValueError(MALFORMED)
    whole, fraction, suffix = found[1] or "0", found[2], found[3]
    try:
        nano = Quantity(text).nano
    except ValueError as error:
        if str(error) == NO_NUMBER:
            raise
        raise ValueError("unable to parse quantity's suffix" if set(suffix) <= _IN_SUFFIXES else MALFORMED) from None
    if suffix.endswith("i") and abs(nano) == (2**63 - 1) * _NANO:
        return Amount(nano, None, decimal_scale=0)  # It has been capped.
    if suffix.endswith("i"):
        return Amount(nano, 0 if not fraction and len(whole) + 3 * "KMGTPE".index(suffix[0]) <= 11 else None)
    scale = (DECIMAL_SUFFIXES[suffix] if suffix in DECIMAL_SUFFIXES else int(suffix[1:])) - len(fraction)
    return Amount(nano, scale if len(whole + fraction) <= 18 and scale >= -9 else None)


def _parse_version(text: str, normalize: bool = False) -> Version:
    """Parses a version. `normalize` allows a leading `v`, leading zeros, and a missing minor or patch number."""
    if normalize:
        numbers = [_unpadded(each) if len(each.encode()) > 1 else each for each in text.removeprefix("v").split(".", 2)]
        if len(numbers) < 3 and re.search("[-+]", numbers[-1]):
            raise ValueError("short version cannot contain PreRelease/Build meta data")
        text = ".".join([*numbers, "0", "0"][:3])
    if len(text) > _LONGEST or (parts := parse_semver(text)) is None:
        raise ValueError(_version_complaint(text))
    return Version(parts)


def _unpadded(part: str) -> str:
    """Without leading zeros, but with one where it would not start with a digit: `-rc` counts as `0-rc`."""
    return rest if re.match("[0-9]", rest := part.lstrip("0")) else f"0{rest}"


def _version_complaint(text: str) -> str:
    if len(parts := text.split(".", 2)) < 3:
        return "No Major.Minor.Patch elements found" if text else "Version string empty"
    rest, has_build, build = parts[2].partition("+")
    parts[2], has_pre_release, pre_release = rest.partition("-")
    for name, part in zip(("major", "minor", "patch"), parts, strict=True):
        if re.search("[^0-9]", part):
            return f"Invalid character(s) found in {name} number {quoted(part)}"
        if re.match("0.", part):
            return f"{name.title()} number must not contain leading zeroes {quoted(part)}"
        if not 0 < len(part) <= 20 or int(part) >= 2**64:
            return f"strconv.ParseUint: parsing {quoted(part)}: {'value out of range' if part else 'invalid syntax'}"
    labels = [("prerelease", each) for each in pre_release.split(".") if has_pre_release]
    for name, label in labels + [("build meta data", each) for each in build.split(".") if has_build]:
        if not label:
            return f"{name.capitalize()} is empty"
        if re.search("[^-0-9A-Za-z]", label):
            return f"Invalid character(s) found in {name} {quoted(label)}"
        if name == "prerelease" and re.fullmatch("0[0-9]+", label):
            return f"Numeric PreRelease version must not contain leading zeroes {quoted(label)}"
    return f"{quoted(text)} is not a semantic version"


@function("(kubernetes.Quantity).asInteger() -> int")
def _as_integer(amount: Amount) -> int:
    if not amount.is_integer():
        raise EvaluationError("cannot convert value to integer")
    return amount.nano // _NANO


_Q = "kubernetes.Quantity"
define_parser(_Q, "quantity", "isQuantity", _parse_amount)
define(f"({_Q}).isInteger() -> bool", Amount.is_integer)
define(f"({_Q}).asApproximateFloat() -> double", Amount.as_double)
define(f"sign({_Q}) -> int", lambda amount: (amount.nano > 0) - (amount.nano < 0))
define([f"({_Q}).add({other}) -> {_Q}" for other in (_Q, "int")], Amount.plus)
define([f"({_Q}).sub({other}) -> {_Q}" for other in (_Q, "int")], lambda amount, other: amount.plus(other, -1))

define_parser("kubernetes.Semver", "semver", "isSemver", _parse_version)
define_parser("kubernetes.Semver", "semver", "isSemver", _parse_version, "string, bool")
for _part in ("major", "minor", "patch"):
    define(f"(kubernetes.Semver).{_part}() -> int", operator.attrgetter(f"parts.{_part}"))

for _kind in TYPE_NAMES[Amount], TYPE_NAMES[Version]:
    define(f"({_kind}).isLessThan({_kind}) -> bool", operator.lt)
    define(f"({_kind}).isGreaterThan({_kind}) -> bool", operator.gt)
    define(f"({_kind}).compareTo({_kind}) -> int", lambda one, other: (one > other) - (one < other))

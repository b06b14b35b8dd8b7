"""Kubernetes' `resource.Quantity`: amounts such as `500m` and `1.5Gi`."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import astuple

_BINARY = {f"{prefix}i": 1024**power for power, prefix in enumerate("KMGTPE", start=1)}
DECIMAL_SUFFIXES = dict(zip(["n", "u", "m", "", "k", "M", "G", "T", "P", "E"], range(-9, 19, 3), strict=True))
_SUFFIX_OF = {exponent: suffix for suffix, exponent in DECIMAL_SUFFIXES.items()}
_SYNTAX = re.compile(r"([+-]?)([0-9]{0,200})(?:\.([0-9]{0,200}))?([KMGTPE]i|[numkMGTPE]?|[eE][+-]?[0-9]{1,3})")
MALFORMED = "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"
NO_NUMBER = "unable to parse numeric part of quantity"
_TOO_LONG = "the quantity has too many digits"
_NANO = 10**9
_LARGEST_BINARY = 2**63 - 1
_LARGEST_MILLI = 10**199  # Sums are capped here, so that they can still be parsed.


class Quantity(str):
    """An amount in Kubernetes' canonical form: `Quantity(0.5) == "500m"`. Compare amounts by `nano`."""

    __slots__ = ()
    _encoded = property(str.__str__)  # What `encode` writes.

    def __new__(cls, amount: str | float) -> Self:
        if isinstance(amount, bool) or not isinstance(amount, str | int | float):
            raise ValueError(MALFORMED)
        if isinstance(amount, float) and amount.is_integer() and abs(amount) < 1e21:
            amount = int(amount)
        return super().__new__(cls, _parse(str(amount).strip(" "))[1])

    @classmethod
    def from_milli(cls, milli: int, *, binary: bool = False) -> Self:
        milli = max(-_LARGEST_MILLI, min(milli, _LARGEST_MILLI))
        return cls(_format(milli * 10**6, "Ki" if binary else ""))

    @property
    def nano(self) -> int:
        return _parse(self)[0]

    @property
    def milli(self) -> int:
        """Thousandths, rounded up."""
        return -(-self.nano // 10**6)

    @property
    def value(self) -> int:
        """Whole units, rounded up."""
        return -(-self.nano // _NANO)

    def times(self, count: int) -> "Quantity":
        return self if count == 1 else Quantity.from_milli(self.milli * count, binary=self.endswith("i"))


def total(amounts: Iterable[Quantity]) -> Quantity:
    """The sum to the thousandth, in the format (binary or decimal) of the first amount that is not zero."""
    parts = [each for each in amounts if each.nano]
    return Quantity.from_milli(sum(each.milli for each in parts), binary=bool(parts) and parts[0].endswith("i"))


def larger(one: Quantity, other: Quantity) -> Quantity:
    return other if other.nano > one.nano else one


def equivalent(one: Any, other: Any) -> bool:
    """Whether two API values are equal, comparing quantities by amount: `1Ki` equals `1024`."""
    if one == other:
        return True
    if type(one) is not type(other):
        return False
    if isinstance(one, Struct):
        return equivalent(astuple(one), astuple(other))
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(equivalent(each, other[key]) for key, each in one.items())
    if isinstance(one, tuple | list):
        return len(one) == len(other) and all(map(equivalent, one, other))
    return isinstance(one, Quantity) and one.nano == other.nano


@lru_cache(maxsize=4096)
def _parse(text: str) -> tuple[int, str]:
    """The amount in billionths, and its stored spelling."""
    if not text or not (found := _SYNTAX.fullmatch(text)):
        raise ValueError(_TOO_LONG if re.search("(?<![0-9])[0-9]{201}|[eE][+-]?[0-9]{4}", text) else MALFORMED)
    sign, whole, fraction, suffix = found.groups("")
    digits = (whole.lstrip("0") or "0") + fraction
    # Kubernetes keeps a spelling that looks canonical at a glance, such as "1.500" or "+1Ki".
    if suffix in _BINARY:
        nano = min(_scaled(int(digits) * _BINARY[suffix], 9 - len(fraction)), _LARGEST_BINARY * _NANO)
        stays = not fraction and int(digits) % 8 != 0 and len(digits) + 3 * "KMGTPE".index(suffix[0]) <= 11
    else:
        scale = (DECIMAL_SUFFIXES[suffix] if suffix in DECIMAL_SUFFIXES else int(suffix[1:])) - len(fraction)
        nano = _scaled(int(digits), scale + 9)
        stays = scale % 3 == 0 and scale >= -9 and len(digits) <= 18 and not re.search("^0|000$", digits)
    if not whole + fraction and (suffix in ("Pi", "Ei") or (suffix not in _BINARY and scale < -9)):
        raise ValueError(NO_NUMBER)  # With any other suffix, no digits mean 0.
    nano = -nano if sign == "-" else nano
    canonical = text if stays else _format(nano, suffix)
    if not _SYNTAX.fullmatch(canonical):  # Once stored, it could not be read back.
        raise ValueError(_TOO_LONG)
    return nano, canonical


def _scaled(number: int, exponent: int) -> int:
    """The number times that power of ten, rounded up."""
    power: int = 10 ** abs(exponent)
    return number * power if exponent >= 0 else -(-number // power)


@lru_cache(maxsize=4096)
def _format(nano: int, suffix_like: str) -> str:
    """The shortest spelling without a fraction, in the same family of suffixes."""
    if nano == 0:
        return "0"
    if suffix_like in _BINARY and abs(nano) >= 1024 * _NANO and nano % _NANO == 0:
        units = nano // _NANO
        exact = (f"{units // size}{suffix}" for suffix, size in reversed(_BINARY.items()) if units % size == 0)
        return next(exact, str(units))
    scientific = suffix_like not in _BINARY and suffix_like not in DECIMAL_SUFFIXES
    mantissa, exponent = nano, -9
    while mantissa % 1000 == 0 and (scientific or exponent < DECIMAL_SUFFIXES["E"]):
        mantissa, exponent = mantissa // 1000, exponent + 3
    return f"{mantissa}e{exponent}" if scientific and exponent else f"{mantissa}{_SUFFIX_OF[exponent]}"

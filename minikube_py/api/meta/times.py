"""Timestamps and durations, as Kubernetes writes them."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Self, cast

ZERO_TIME = "0001-01-01T00:00:00"  # Go's, which stands for no time.
NO_TIMES = (None, f"{ZERO_TIME}Z")
SECOND = 10**9
NANOS_IN = {"ns": 1, "us": 10**3, "ms": 10**6, "s": SECOND, "m": 60 * SECOND, "h": 3600 * SECOND}
NANOS_IN |= dict.fromkeys(("\u00b5s", "\u03bcs"), 10**3)

# The day, the time, its decimals and the zone. Go also takes an hour of one digit, and a decimal comma.
RFC_3339 = re.compile(
    r"(\d{4}-\d\d-\d\d)T((?:[01]?\d|2[0-3]):\d\d:\d\d)(?:[.,](\d++))?(Z|[+-](?:[01]\d|2[0-3]):(?:[0-5]\d|60))", re.ASCII
)
_SIX_DECIMALS = re.compile(r":\d\d[.,]\d{6}[Z+-]")
_DURATION_PART = rf"([0-9]{{1,30}}(?:\.[0-9]{{0,30}})?|\.[0-9]{{1,30}})({'|'.join(NANOS_IN)})"


class _Timestamp(str):
    __slots__ = ()
    PRECISION = "seconds"
    _LENGTH = len("2006-01-02T15:04:05Z")
    _encoded: Any = property(str.__str__)  # What `encode` writes.

    def __new__(cls, text: str | None) -> Self:
        text = f"{ZERO_TIME}Z" if text is None else text
        if not isinstance(text, str) or not RFC_3339.fullmatch(text):
            raise ValueError(f'parsing time "{text}" as "2006-01-02T15:04:05Z07:00": not an RFC 3339 time')
        try:
            is_padded = text[13] == ":"
            moment = datetime.fromisoformat(text if is_padded else text.replace("T", "T0"))
            is_canonical = is_padded and len(text) == cls._LENGTH and text[-1] == "Z" and "," not in text
            return cls._spelled(text) if is_canonical else cls._of(moment.astimezone(UTC))
        except OverflowError as error:
            raise ValueError(f'parsing time "{text}": year out of range') from error

    @classmethod
    def at(cls, epoch: float) -> Self:
        return cls._of(datetime.fromtimestamp(epoch, UTC))

    @classmethod
    def _of(cls, moment: datetime) -> Self:
        return cls._spelled(moment.isoformat(timespec=cls.PRECISION).replace("+00:00", "Z"))

    @classmethod
    def _spelled(cls, text: str) -> Self:
        return cast(Self, str.__new__(_ZEROS.get(text, cls), text))

    @property
    def epoch(self) -> float:
        return datetime.fromisoformat(self).timestamp()


class Time(_Timestamp):
    """A moment in UTC, to the second. Times order as their text does."""

    __slots__ = ()


class MicroTime(_Timestamp):
    """A moment in UTC, to the microsecond."""

    __slots__ = ()
    PRECISION = "microseconds"
    _LENGTH = len("2006-01-02T15:04:05.000000Z")

    def __new__(cls, text: str | None) -> Self:
        if isinstance(text, str) and not _SIX_DECIMALS.search(text):
            raise ValueError(f'parsing time "{text}" as "2006-01-02T15:04:05.000000Z07:00": it needs six decimals')
        return super().__new__(cls, text)


class _ZeroTime(Time):
    """Go's zero time. A field that holds it counts as set, and is written as null."""

    __slots__ = ()
    _encoded = None


class _ZeroMicroTime(MicroTime):
    __slots__ = ()
    _encoded = None


_ZEROS: dict[str, type[_Timestamp]] = {f"{ZERO_TIME}Z": _ZeroTime, f"{ZERO_TIME}.000000Z": _ZeroMicroTime}
time_of_second = lru_cache(maxsize=8)(Time.at)


def parse_duration(text: str) -> float:
    """Seconds in a duration such as `90s` or `1h30m`."""
    return _nanos(text, text) / SECOND


def duration_nanos(text: str) -> int:
    """A duration as Kubernetes reads one. It may have a sign, and must fit in 64 bits."""
    nanos = _nanos(text[1:] if text.startswith(("-", "+")) else text, text) * (-1 if text.startswith("-") else 1)
    if nanos not in range(-(2**63), 2**63):
        raise ValueError(f'invalid duration "{text}": the longest is 292 years')
    return nanos


def _nanos(unsigned: str, text: str) -> int:
    if not re.fullmatch(f"0|(?:{_DURATION_PART}){{1,99}}", unsigned):
        raise ValueError(f'invalid duration "{text}": write it like 500ms, 30s, 5m or 1h30m')
    nanos = 0
    for amount, unit in re.findall(_DURATION_PART, unsigned):
        whole, _, fraction = amount.partition(".")
        nanos += int(whole + fraction) * NANOS_IN[unit] // 10 ** len(fraction)
    return nanos


# Up to this many seconds, an age shows this unit and, if one is named, the next smaller one.
_MINUTE, _HOUR, _DAY, _YEAR = 60, 3600, 86400, 365 * 86400
_AGE_UNITS = {"s": 1, "m": _MINUTE, "h": _HOUR, "d": _DAY, "y": _YEAR}
_AGE_STEPS = [
    (2 * _MINUTE, "s"),
    (10 * _MINUTE, "ms"),
    (3 * _HOUR, "m"),
    (8 * _HOUR, "hm"),
    (2 * _DAY, "h"),
    (8 * _DAY, "dh"),
    (2 * _YEAR, "d"),
    (8 * _YEAR, "yd"),
]


def format_age(seconds: float) -> str:
    """A span as kubectl's AGE column shows it: `45s`, `3m20s`, `5d`."""
    if seconds <= -2:
        return "<invalid>"
    rest = max(int(seconds), 0)
    text = ""
    for unit in next((units for limit, units in _AGE_STEPS if rest < limit), "y"):
        count, rest = divmod(rest, _AGE_UNITS[unit])
        if count or not text:
            text += f"{count}{unit}"
    return text

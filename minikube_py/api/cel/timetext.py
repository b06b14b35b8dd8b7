"""Timestamps and durations as text, to the nanosecond."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from minikube_py.api.cel.errors import EvaluationError, excerpt
from minikube_py.api.cel.values import Duration, Timestamp

SECOND = 10**9
NANOS_IN = {"ns": 1, "us": 10**3, "µs": 10**3, "ms": 10**6, "s": SECOND, "m": 60 * SECOND, "h": 3600 * SECOND}

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,99}))?(Z|[+-]\d\d:\d\d)", re.ASCII)
_DURATION_PART = re.compile(rf"([0-9]{{1,30}}(?:\.[0-9]{{0,30}})?|\.[0-9]{{1,30}})({'|'.join(NANOS_IN)})")
_DURATION = re.compile(rf"[-+]?(?:0|(?:{_DURATION_PART.pattern}){{1,99}})")


def parse_timestamp(text: str) -> Timestamp:
    try:
        if found := _TIMESTAMP.fullmatch(text):
            seconds = (datetime.fromisoformat(found[1] + found[3]) - _EPOCH) // timedelta(seconds=1)
            return Timestamp(seconds * SECOND + int((found[2] or "").ljust(9, "0")[:9]))
    except ValueError:
        pass
    raise EvaluationError(f'invalid timestamp "{excerpt(text)}": write it like 2024-01-31T12:00:00Z')


def parse_duration(text: str) -> Duration:
    if not _DURATION.fullmatch(text):
        raise EvaluationError(f'invalid duration "{excerpt(text)}": write it like 500ms, 30s or 1h30m')
    nanos = sum(int(Decimal(amount) * NANOS_IN[unit]) for amount, unit in _DURATION_PART.findall(text))
    return Duration(-nanos if text.startswith("-") else nanos)


def to_datetime(moment: Timestamp) -> datetime:
    return _EPOCH + timedelta(microseconds=moment.nanos // 1000)


def _fraction(nanos: int) -> str:
    return f".{nanos % SECOND:09}".rstrip("0").rstrip(".")


def format_timestamp(moment: Timestamp) -> str:
    return f"{to_datetime(moment).isoformat()[:19]}{_fraction(moment.nanos)}Z"


def format_duration(duration: Duration) -> str:
    return f"{'-' * (duration.nanos < 0)}{abs(duration.nanos) // SECOND}{_fraction(abs(duration.nanos))}s"

"""Timestamps and durations as text, to the nanosecond."""

import re
from contextlib import suppress
from datetime import MAXYEAR, MINYEAR, UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal

from minikube_py.api.cel.errors import EvaluationError
from minikube_py.api.cel.values import Duration, Timestamp, checked_int, unconvertible
from minikube_py.api.meta.times import RFC_3339, SECOND, duration_nanos

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNITS_IN_WORDS = {
    "ns|nano.*": 1,
    "us|µs|micro.*": 10**3,
    "ms|milli.*": 10**6,
    "s|sec.*": SECOND,
    "m|min.*": 60 * SECOND,
    "h|hr|hour.*": 3600 * SECOND,
    "d|day.*": 86400 * SECOND,
    "w|wk|week.*": 7 * 86400 * SECOND,
}


def parse_timestamp(text: str) -> Timestamp:
    try:
        if found := RFC_3339.fullmatch(text):
            day, time, decimals, zone = found.groups("")
            seconds = (datetime.fromisoformat(f"{day}T{time:0>8}{zone}") - _EPOCH) // timedelta(seconds=1)
            zone = f"{zone[0]}{int(zone[1:3]) + 1:02}:00" if zone.endswith("60") else zone
            return Timestamp(seconds * SECOND + int(decimals[:9].ljust(9, "0")), zone)
    except ValueError:
        pass
    raise unconvertible("google.protobuf.Timestamp")


def parse_schema_timestamp(text: str) -> Timestamp:
    """A value of `format: date-time`, which may also be empty, or without a zone."""
    text = text or "1970-01-01T00:00:00"
    if text.startswith("0000"):  # Python has no year 0, but the calendar repeats every 400 years.
        later = parse_schema_timestamp(f"0400{text[4:]}")
        return Timestamp(later.nanos - 146_097 * 86_400 * SECOND, later.zone, is_stored=True)
    return parse_timestamp(text if re.search(r"(Z|[+-]\d\d:\d\d)$", text) else f"{text}Z")


def parse_duration(text: str) -> Duration:
    try:
        return Duration(duration_nanos(text))
    except ValueError:
        raise unconvertible("google.protobuf.Duration") from None


def parse_schema_duration(text: str) -> Duration:
    """A value of `format: duration`, which may also be like `1d` or `2 weeks`. Other text between those is ignored."""
    with suppress(EvaluationError):
        return parse_duration(text)
    parts = [
        checked_int(int(count)) * nanos
        for count, word in re.findall(r"(?<!\d)(\d++)\s*+([A-Za-zµ]+)", text, re.ASCII)
        for unit, nanos in _UNITS_IN_WORDS.items()
        if re.fullmatch(unit, word.lower())
    ]
    if not parts:
        raise unconvertible("google.protobuf.Duration")
    return Duration((sum(parts) + 2**63) % 2**64 - 2**63)  # It wraps around in Kubernetes too.


def local_time(moment: Timestamp, zone: tzinfo) -> tuple[int, datetime]:
    """The year, and the rest of the date and time. Near its limits, the `datetime` is 400 years off."""
    utc = _EPOCH + timedelta(microseconds=moment.nanos // 1000)
    shift = 400 * ((utc.year == MINYEAR) - (utc.year == MAXYEAR))
    local = utc.replace(year=utc.year + shift).astimezone(zone)
    return local.year - shift, local


def offset_of(zone: str) -> timedelta | None:
    """How far ahead of UTC a zone such as `-08:00` is. It may be days."""
    if not (offset := re.fullmatch("([-+]?)([0-9]{1,6}):([-+]?[0-9]{1,6})", zone)):
        return None
    ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3]))
    return -ahead if offset[1] == "-" else ahead


def _fraction(nanos: int) -> str:
    return f".{nanos % SECOND:09}".rstrip("0").rstrip(".")


def format_timestamp(moment: Timestamp) -> str:
    year, local = local_time(moment, timezone(offset_of(moment.zone) or timedelta()))
    return f"{year:04}{local.isoformat()[4:19]}{_fraction(moment.nanos)}{moment.zone if local.utcoffset() else 'Z'}"


def format_duration(duration: Duration) -> str:
    """Kubernetes prints the seconds as a double, so the nanoseconds may be rounded."""
    whole, nanos = divmod(abs(duration.nanos), SECOND)
    return f"{'-' * (duration.nanos < 0)}{Decimal(repr(whole + nanos / SECOND)).normalize():f}s"

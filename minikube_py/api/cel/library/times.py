"""Timestamps and durations."""

from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from functools import partial
from zoneinfo import ZoneInfo

from minikube_py.api.cel import timetext
from minikube_py.api.cel.errors import EvaluationError, excerpt
from minikube_py.api.cel.functions import define
from minikube_py.api.cel.library.operators import quotient
from minikube_py.api.cel.values import Duration, Timestamp
from minikube_py.api.meta.times import NANOS_IN, SECOND

_PARTS: dict[str, Callable[[datetime], int]] = {
    "Month": lambda local: local.month - 1,
    "DayOfYear": lambda local: local.timetuple().tm_yday - 1,
    "DayOfMonth": lambda local: local.day - 1,
    "Date": lambda local: local.day,
    "DayOfWeek": lambda local: local.isoweekday() % 7,
    "Hours": lambda local: local.hour,
    "Minutes": lambda local: local.minute,
    "Seconds": lambda local: local.second,
    "Milliseconds": lambda local: local.microsecond // 1000,
}


def _part(read: Callable[[datetime], int], moment: Timestamp, zone: str = "+00:00") -> int:
    return read(_in_zone(moment, zone)[1])


def _in_zone(moment: Timestamp, zone: str = "+00:00") -> tuple[int, datetime]:
    try:
        if (ahead := timetext.offset_of(zone or "+00:00")) is None:
            return timetext.local_time(moment, ZoneInfo(zone[:100]))
        days = timedelta(days=int(ahead / timedelta(days=1)))  # Python has no zone that is a day ahead.
        moved = Timestamp(moment.nanos + int(days.total_seconds()) * SECOND, is_stored=True)
        return timetext.local_time(moved, timezone(ahead - days))
    except (KeyError, ValueError, OSError, OverflowError):
        raise EvaluationError(f"unknown time zone {excerpt(zone)}") from None


define([f"(timestamp).getFullYear({zone}) -> int" for zone in ("", "string")], lambda *given: _in_zone(*given)[0])
for _name, _read in _PARTS.items():
    define([f"(timestamp).get{_name}({zone}) -> int" for zone in ("", "string")], partial(_part, _read))
for _name, _unit in {"Hours": "h", "Minutes": "m", "Seconds": "s", "Milliseconds": "ms"}.items():
    define(
        f"(duration).get{_name}() -> int",
        lambda duration, unit=_unit: quotient(duration.nanos, NANOS_IN[unit]),
    )

define("timestamp(string) -> timestamp", timetext.parse_timestamp)
define("timestamp(int) -> timestamp", lambda seconds: Timestamp(seconds * SECOND))
define("duration(string) -> duration", timetext.parse_duration)
define("string(timestamp) -> string", timetext.format_timestamp)
define("string(duration) -> string", timetext.format_duration)
define("int(timestamp) -> int", lambda moment: moment.nanos // SECOND)
define("int(duration) -> int", lambda duration: duration.nanos)
define("-_(duration)", lambda duration: Duration(-duration.nanos))
define("_+_(timestamp, duration) -> timestamp", lambda a, b: Timestamp(a.nanos + b.nanos, a.zone))
define("_+_(duration, timestamp) -> timestamp", lambda a, b: Timestamp(a.nanos + b.nanos, b.zone))
define("_+_(duration, duration) -> duration", lambda a, b: Duration(a.nanos + b.nanos))
define("_-_(timestamp, duration) -> timestamp", lambda a, b: Timestamp(a.nanos - b.nanos, a.zone))
define(
    ["_-_(timestamp, timestamp) -> duration", "_-_(duration, duration) -> duration"],
    lambda a, b: Duration(a.nanos - b.nanos),
)

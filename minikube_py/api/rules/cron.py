"""Computes when a CronJob's schedule is due. Times are seconds since the epoch."""

import math
import re
from bisect import bisect_right
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from minikube_py.api.meta.times import SECOND, duration_nanos
from minikube_py.api.meta.validation import shown

MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}

# The lowest and the highest value of each field, and the names that its values have.
_FIELDS = (
    (0, 59, ()),
    (0, 23, ()),
    (1, 31, ()),
    (1, 12, ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")),
    (0, 6, ("sun", "mon", "tue", "wed", "thu", "fri", "sat")),
)


class Schedule:
    """A validated cron schedule. A time that daylight saving skips never fires, and one that it repeats fires twice."""

    def __init__(self, text: str, zone: str | None = None) -> None:
        self.zone: tzinfo = ZoneInfo(zone) if zone else UTC
        self._interval, self._expression = 0.0, ""
        if text.startswith("@every "):
            self._interval = max(duration_nanos(text.removeprefix("@every ")) // SECOND, 1)
        else:
            self._expression = _for_cronsim(MACROS.get(text, text))

    def next_after(self, moment: float) -> float:
        """The first due time after `moment`, or infinity if there is none. `@every` counts from `moment`."""
        if self._interval:
            return moment + self._interval
        from cronsim import CronSim, CronSimError

        # cronsim gets plain wall times: with a zone it treats daylight saving as Debian's cron does.
        local = datetime.fromtimestamp(moment, self.zone)
        about_to_repeat = timedelta(seconds=local.replace(fold=1).timestamp() - local.timestamp())
        try:
            wall_times = CronSim(self._expression, local.replace(tzinfo=None) - about_to_repeat)
        except CronSimError:
            return math.inf
        found: list[float] = []
        for wall in wall_times:
            first, second = (wall.replace(tzinfo=self.zone, fold=fold).timestamp() for fold in (0, 1))
            if first <= second:  # A skipped time has them the other way round.
                found += [each for each in (first, second) if each > moment]
                if first > moment:
                    break
        return min(found, default=math.inf)

    def latest(self, after: float, until: float) -> float | None:
        """The last due time in the interval. It is found by bisection, so missed runs cost nothing."""
        if (first := self.next_after(after)) > until:
            return None
        if self.next_after(first) > until:
            return first
        if self._interval:
            return after + (until - after) // self._interval * self._interval
        seconds = range(int(first), int(until) + 1)
        return seconds[bisect_right(seconds, until, key=self.next_after)]


def _for_cronsim(expression: str) -> str:
    """Lists every value, since cronsim reads steps and weekdays in its own way."""
    return " ".join("*" if each is None else ",".join(map(str, sorted(each))) for each in parse_fields(expression))


def parse_fields(expression: str) -> list[set[int] | None]:
    """The values of the five fields, with None for `*`. It raises `ValueError` in Kubernetes' words."""
    if len(fields := expression.split()) != len(_FIELDS):
        raise ValueError(f"expected exactly 5 fields, found {len(fields)}: [{' '.join(fields)}]")
    parsed: list[set[int] | None] = []
    for field, bounds in zip(fields, _FIELDS, strict=True):
        terms = [_term(each, *bounds) for each in dict.fromkeys(field.split(",")) if each]
        parsed.append(None if None in terms else {value for term in terms for value in term or ()})
    return parsed


def _term(term: str, lowest: int, highest: int, names: tuple[str, ...]) -> range | None:
    span, *steps = term.split("/")
    ends = span.split("-")
    if is_any := ends[0] in ("*", "?"):
        first, last = lowest, highest
    else:
        read = ends[:1] if len(ends) > 2 else ends
        numbers = [lowest + names.index(each.lower()) if each.lower() in names else _number(each) for each in read]
        if len(ends) > 2:
            raise ValueError(f"too many hyphens: {term}")
        first, last = numbers[0], highest if steps and len(ends) == 1 else numbers[-1]
    if len(steps) > 1:
        raise ValueError(f"too many slashes: {term}")
    step = _number(steps[0]) if steps else 1
    for is_wrong, why in (
        (first < lowest, f"beginning of range ({first}) below minimum ({lowest})"),
        (last > highest, f"end of range ({last}) above maximum ({highest})"),
        (first > last, f"beginning of range ({first}) beyond end of range ({last})"),
        (step == 0, "step of range should be a positive number"),
    ):
        if is_wrong:
            raise ValueError(f"{why}: {term}")
    return None if is_any and step == 1 else range(first, last + 1, step)


def _number(text: str) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,18}", text):
        raise ValueError(f"failed to parse int from {text}: strconv.Atoi: parsing {shown(text)}: invalid syntax")
    if (number := int(text)) < 0:
        raise ValueError(f"negative number ({number}) not allowed: {text}")
    return number

"""Computes when a CronJob's schedule is due. Times are seconds since the epoch."""

import math
import re
from bisect import bisect_right
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from minikube_py.api.meta.times import parse_duration

MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}


class Schedule:
    """A validated cron schedule. A time that daylight saving skips never fires, and one that it repeats fires twice."""

    def __init__(self, text: str, zone: str | None = None) -> None:
        self.zone: tzinfo = ZoneInfo(zone) if zone else UTC
        self._interval, self._expression = 0.0, ""
        if text.startswith("@every "):
            self._interval = max(parse_duration(text.removeprefix("@every ")) // 1, 1)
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
    fields = [list(filter(None, field.replace("?", "*").split(","))) for field in expression.split()]
    fields[2], fields[4] = _days(fields[2], 1, 31), _days(fields[4], 0, 6)
    return " ".join(map(",".join, fields))


def _days(terms: list[str], first: int, last: int) -> list[str]:
    """Spells out the range of each step, since cronsim takes `*/2` for "any day", and counts weekdays up to 7."""
    if any(re.fullmatch(r"\*(/0*1)?", term) for term in terms):
        return ["*"]
    return [re.sub(r"^(\w+)/", rf"\1-{last}/", term.replace("*", str(first))) for term in terms]

"""The trials of a test: one for each sort of fault at each call of a run without a fault."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

WRITE_FAULTS = ("kill", "lose", "refuse")
WATCH_FAULTS = ("hold", "expire")
FIRST_OPERATOR = "operator"

_MEANINGS = {
    "kill": "{operator} was killed and restarted after its {nth} {verb} of {resource}",
    "lose": "{operator} got no reply to its {nth} {verb} of {resource}, which was made",
    "refuse": "{operator} had its {nth} {verb} of {resource} refused once, with a 500",
    "hold": "{operator} had its watch of {resource} held back from the {nth} change, and then got the changes late",
    "expire": "{operator} had its watch of {resource} held back from the {nth} change, and then had to list again",
}
_SYNTAX = re.compile(r"(\w+):(\w+):([^:@]+):([1-9]\d*)(?:@(.+))?")


class Point(NamedTuple):
    """An operator's nth write of one sort, or for the verb `watch` the nth change that it is sent.

    It has no object's name and no place among all calls, since those may differ from run to run.
    """

    operator: str
    verb: str
    resource: str
    nth: int


@dataclass
class Call:
    """One line of a run's log: a request, a change that a watch delivered, or a restart."""

    operator: str
    text: str
    point: Point | None = None
    is_fault: bool = False


class Trial(NamedTuple):
    fault: str
    point: Point

    @classmethod
    def parse(cls, text: str) -> Self:
        if found := _SYNTAX.fullmatch(text):
            fault, verb, resource, nth, operator = found.groups(FIRST_OPERATOR)
            if fault in _faults_of(verb):
                return cls(fault, Point(operator, verb, resource, int(nth)))
        raise ValueError(f'"{text}" names no trial: copy it from a report, as in kill:create:configmaps:1')

    def __str__(self) -> str:
        operator, verb, resource, nth = self.point
        return f"{self.fault}:{verb}:{resource}:{nth}" + ("" if operator == FIRST_OPERATOR else f"@{operator}")

    @property
    def meaning(self) -> str:
        nth = self.point.nth
        suffix = "th" if nth % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(nth % 10, "th")
        return _MEANINGS[self.fault].format_map(self.point._asdict() | {"nth": f"{nth}{suffix}"})


def trials_of(calls: Iterable[Call]) -> list[Trial]:
    return [Trial(fault, call.point) for call in calls if call.point for fault in _faults_of(call.point.verb)]


def bounded(trials: Sequence[Trial], most: int) -> list[Trial]:
    """At most that many, in their order. Each sort of call gets a turn before any gets another.

    The turns of one sort are spread over the test: its first call, its middle one, and so on.
    """
    sorts: dict[tuple[str, ...], list[Trial]] = {}
    for trial in trials:
        sorts.setdefault((trial.fault, *trial.point[:3]), []).append(trial)
    turns = {
        alike[index]: turn
        for alike in sorts.values()
        for turn, index in enumerate(sorted(range(len(alike)), key=lambda index: f"{index:032b}"[::-1]))
    }
    chosen = set(sorted(trials, key=turns.__getitem__)[:most])
    return [trial for trial in trials if trial in chosen]


def _faults_of(verb: str) -> tuple[str, ...]:
    return WATCH_FAULTS if verb == "watch" else WRITE_FAULTS

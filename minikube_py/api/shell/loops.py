"""Notices when a `while` loop has become regular, and jumps over its turns, so that a ticking loop is cheap."""

import re
from math import inf
from typing import NamedTuple

from minikube_py.api.shell.process import MOST_STEPS, Machine, Paused

WHOLE_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})")
_TURNS_TO_BE_SURE = 2


class _Pace(NamedTuple):
    """The effect of one turn. A loop is regular once several turns in a row have had the same."""

    era: int
    milliseconds: int
    increments: dict[str, int]


class LoopWatch:
    def __init__(self, machine: Machine, variables: dict[str, str]) -> None:
        self._machine = machine
        self._variables = variables
        self._pace: _Pace | None = None
        self._repeats = 0
        self._begin_turn()

    def end_turn(self) -> None:
        pace = self._pace_of_turn()
        self._pace, self._repeats = pace, self._repeats + 1 if pace and pace == self._pace else 0
        if pace and self._repeats >= _TURNS_TO_BE_SURE:
            self._jump(pace)
        self._begin_turn()

    def _begin_turn(self) -> None:
        machine = self._machine
        self._former = dict(self._variables)
        self._era, self._began, self._steps, self._printed = (
            machine.era,
            machine.now,
            machine.steps,
            len(machine.output),
        )
        self._decisions, self._changes = machine.decisions, machine.changes

    def _pace_of_turn(self) -> _Pace | None:
        machine, increments = self._machine, {}
        changed = [
            (name, self._former.get(name, ""), new) for name, new in self._variables.items() - self._former.items()
        ]
        may_differ = bool(changed) or machine.changes > self._changes
        if machine.era != self._era or (may_differ and machine.decisions > self._decisions):
            return None
        for name, old, new in changed:
            if WHOLE_NUMBER.fullmatch(old) and WHOLE_NUMBER.fullmatch(new):
                increments[name] = int(new) - int(old)
            elif len(old) != len(new):  # It grows. One that keeps its length, like `now=$(date)`, is regular.
                return None
        return _Pace(self._era, machine.now - self._began, increments)

    def _jump(self, pace: _Pace) -> None:
        """Skips ahead to the first turn whose output is wanted, or in which the files have changed."""
        machine = self._machine
        if not pace.milliseconds:  # A busy loop: only a change of files can end it.
            machine.sleep(machine.next_era_at - machine.now)
            return
        is_silent = len(machine.output) == self._printed and machine.changes == self._changes
        kept = 0 if is_silent else int(MOST_STEPS / (machine.steps - self._steps))
        if machine.tail is not None:
            kept = min(kept, machine.tail + 1)
        wanted_from = max(machine.since, machine.until - kept * pace.milliseconds)
        if (goal := min(wanted_from, machine.next_era_at)) == inf:
            raise Paused
        if (turns := int(goal - machine.now) // pace.milliseconds - 1) > 0:
            machine.now += turns * pace.milliseconds
            if len(machine.output) > self._printed:
                machine.output.clear()  # Like log rotation: drop the old lines rather than leave a gap.
            for name, increment in pace.increments.items():
                self._variables[name] = str(int(self._variables[name]) + turns * increment)

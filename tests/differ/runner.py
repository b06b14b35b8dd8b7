"""Runs generated cases on both sides, and gathers the differences that no known departure explains."""

import asyncio
import re
import secrets
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import count

from tests.differ.cases import Case
from tests.differ.comparing import ACCEPTS, Difference, differences
from tests.differ.departures import DEPARTURES
from tests.differ.shrinking import shrunk

_CASES_AT_ONCE = 8
_LASTING = re.compile(r"^object: \w+ \.metadata\.(managedFields|generation)")  # It stays in the stored object.


@dataclass
class Finding:
    difference: Difference
    case: Case
    times: int = 0

    def __str__(self):
        lines = [f"{self.times} x {self.difference.signature}", *(f"    {step}" for step in self.case.steps)]
        lines += [f"  mkp:        {self.difference.ours}", f"  Kubernetes: {self.difference.theirs}"]
        return "\n".join(line[:1200] for line in lines)


@dataclass
class Runner:
    ours: object
    theirs: object
    requests: int = 0  # Those that were compared.
    accepted: int = 0  # By Kubernetes. A generator whose requests are all refused tests little.
    findings: dict[str, Finding] = field(default_factory=dict)
    known: Counter = field(default_factory=Counter)

    def __post_init__(self):
        self._run, self._ids = f"r{secrets.token_hex(3)}", count()
        self._today = {str((datetime.now(UTC) + timedelta(hours=hours)).date()) for hours in (0, 12, 24)}

    async def run(self, cases, requests):
        """Takes cases until that many more requests have been compared."""
        goal = self.requests + requests

        async def work():
            while self.requests < goal and (case := next(cases, None)):
                for found, up_to_it in await self._compare(case, counts=True):
                    self.findings.setdefault(found.signature, Finding(found, up_to_it)).times += 1

        await asyncio.gather(*(work() for _ in range(_CASES_AT_ONCE)))

    async def report(self, most):
        """The findings, the worst first, each shrunk."""
        worst = sorted(self.findings.values(), key=lambda each: (each.difference.aspect != ACCEPTS, -each.times))[:most]
        await asyncio.gather(*map(self._shrink, worst))
        return worst

    async def _shrink(self, finding):
        async def still_differs(case):
            for found, _ in await self._compare(case):
                if found.signature == finding.difference.signature:
                    finding.difference = found
                    return True
            return False

        finding.case = await shrunk(finding.case, still_differs)

    async def _compare(self, case, counts=False):
        """The unexplained differences of the first step that has any, each with the case up to that step."""
        words = {"$ID": f"{self._run}x{next(self._ids)}", "$RUN": self._run, "$RV": "1", "$UID": "none"}
        answers = await asyncio.gather(self.ours.run(case, words), self.theirs.run(case, words))
        for index, (step, ours, theirs) in enumerate(zip(case.steps, *answers, strict=True)):
            if step.until:
                continue
            self.requests += counts
            self.accepted += counts and theirs.code < 400
            unexplained, have_parted = [], (ours.code < 400) != (theirs.code < 400)
            for found in differences(ours, theirs, self._today, case.compares_messages):
                if departure := next((each for each in DEPARTURES if each.explains(found, step)), None):
                    self.known[departure.says] += counts
                    have_parted |= bool(_LASTING.search(found.signature))
                else:
                    unexplained.append((found, replace(case, steps=case.steps[: index + 1])))
            if unexplained or have_parted:  # From here on their objects would differ.
                return unexplained
        return []

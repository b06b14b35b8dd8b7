"""Sets of completion indexes, kept as runs, since a Job may have two billion."""

import sys
from collections.abc import Iterable, Iterator
from typing import Self

from minikube_py.api.rules.jobs import parse_indexes


class Indexes:
    def __init__(self, runs: Iterable[range] = ()) -> None:
        self._runs: list[range] = []
        for run in sorted(filter(None, runs), key=lambda run: run.start):
            if self._runs and run.start <= (last := self._runs[-1]).stop:
                self._runs[-1] = range(last.start, max(last.stop, run.stop))
            else:
                self._runs.append(run)

    @classmethod
    def parse(cls, text: str | None, completions: int) -> Self:
        """Parses text such as `1,3-5`, leaving out the indexes that a Job has lost by being scaled down."""
        return cls(range(run.start, min(run.stop, completions)) for run in parse_indexes(text or "", sys.maxsize))

    @classmethod
    def of(cls, indexes: Iterable[int]) -> Self:
        return cls(range(index, index + 1) for index in indexes)

    def __or__(self, other: "Indexes") -> "Indexes":
        return Indexes(self._runs + other._runs)

    def __len__(self) -> int:
        return sum(map(len, self._runs))

    def __contains__(self, index: int) -> bool:
        return any(index in run for run in self._runs)

    def __str__(self) -> str:
        return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 2 else ",".join(map(str, run)) for run in self._runs)

    def count_shared(self, other: "Indexes") -> int:
        return len(self) + len(other) - len(self | other)

    def missing_below(self, limit: int) -> Iterator[int]:
        start = 0
        for run in self._runs:
            yield from range(start, min(run.start, limit))
            start = run.stop
        yield from range(start, limit)

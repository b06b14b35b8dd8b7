"""Exponential backoff between retries."""

from random import Random


class Backoff:
    """A delay that doubles up to a ceiling. Jitter keeps clients that failed together from retrying together."""

    def __init__(self, random: Random, *, first: float = 0.02, longest: float = 1.0) -> None:
        self._random = random
        self._first = first
        self._longest = longest
        self._ceiling = first

    def next(self) -> float:
        delay = self._random.uniform(self._ceiling / 2, self._ceiling)
        self._ceiling = min(self._ceiling * 2, self._longest)
        return delay

    def reset(self) -> None:
        self._ceiling = self._first

"""Reads a command line as Go's pflag does, which argparse and click do not: `--flag=false` for a switch, for one."""

import csv
import re
from collections.abc import Container, Iterable

from minikube_py.api.meta.booleans import BOOLEANS

_UNIT_SECONDS = {"h": 3600, "ms": 1e-3, "m": 60, "s": 1, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
_DURATION_PART = re.compile(rf"(\d+\.?\d*|\.\d+)({'|'.join(_UNIT_SECONDS)})")


class Flags:
    """The values of each flag, in order. A flag among `switches` takes a value only after `=`."""

    def __init__(self, arguments: Iterable[str], switches: Container[str]) -> None:
        self.given: dict[str, list[str]] = {}
        self.strays: list[str] = []  # Arguments that are not flags.
        words = iter(arguments)
        for word in words:
            if word == "--":
                self.strays += filter(None, words)
            elif word.startswith("--"):
                name, has_value, value = word.lstrip("-").partition("=")
                name = name.replace("_", "-")
                self._add(name, value if has_value else "true" if name in switches else next(words, None))
            elif word.startswith("-") and word[1:]:
                self._add(word[1], word[2:].removeprefix("=") or next(words, None))
            elif word:
                self.strays.append(word)

    def every(self, name: str) -> list[str]:
        return self.given.get(name, [])

    def last(self, name: str, default: str = "") -> str:
        return self.given.get(name, [default])[-1]

    def items(self, name: str) -> list[str]:
        """The items of a list flag. Each use of it adds a line of comma-separated values."""
        return [item for value in self.every(name) for row in csv.reader(value.splitlines()) for item in row]

    def is_on(self, name: str, default: bool) -> bool:
        return boolean(f"--{name}", self.last(name, str(default)))

    def seconds(self, name: str, default: str) -> float:
        if (text := self.last(name, default)) != "0" and (not text or _DURATION_PART.sub("", text)):
            raise ValueError(f"--{name}={text} is not a duration, such as 1h30m")
        return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in _DURATION_PART.findall(text))

    def _add(self, name: str, value: str | None) -> None:
        if value is None:
            raise ValueError(f"--{name} needs a value")
        self.given.setdefault(name, []).append(value)


def boolean(what: str, text: str) -> bool:
    if text not in BOOLEANS:
        raise ValueError(f"{what}={text} is neither true nor false")
    return BOOLEANS[text]

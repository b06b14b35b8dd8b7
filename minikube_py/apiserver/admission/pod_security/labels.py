"""What a namespace's `pod-security.kubernetes.io` labels ask for."""

import re
from collections.abc import Iterator, Mapping
from math import inf
from typing import NamedTuple

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import Cause

PREFIX = "pod-security.kubernetes.io/"
LEVELS = ("privileged", "baseline", "restricted")  # From the most lenient.

_VERSION = re.compile(r"latest|v1\.(0|[1-9][0-9]{0,17})")


class Standard(NamedTuple):
    level: str
    version: str

    def __str__(self) -> str:
        return f'"{self.level}:{self.version}"'

    @property
    def strictness(self) -> int:
        return LEVELS.index(self.level)

    @property
    def minor(self) -> float:
        return inf if self.version == "latest" else int(self.version.removeprefix("v1."))


def enforced(labels: Mapping[str, str]) -> Standard:
    """A snapshot can bring in a misspelt level, which must not let everything through."""
    level = labels.get(f"{PREFIX}enforce", "privileged")
    return Standard(level if level in LEVELS else "restricted", _version(labels, "enforce"))


def warned_of(labels: Mapping[str, str]) -> Standard:
    """Unless the namespace says otherwise, it warns of what it enforces."""
    if (level := labels.get(f"{PREFIX}warn")) is not None:
        return Standard(level if level in LEVELS else "privileged", _version(labels, "warn"))
    return Standard(
        enforced(labels).level, _version(labels, "warn" if f"{PREFIX}warn-version" in labels else "enforce")
    )


def label_errors(labels: Mapping[str, str]) -> Iterator[Cause]:
    for mode in ("enforce", "audit", "warn"):
        if (level := labels.get(key := f"{PREFIX}{mode}", "privileged")) not in LEVELS:
            yield check.invalid(f"metadata.labels[{key}]", level, f"must be one of {', '.join(LEVELS)}")
        if not _VERSION.fullmatch(version := labels.get(key := f"{key}-version", "latest")):
            yield check.invalid(f"metadata.labels[{key}]", version, 'must be "latest" or "v1.x"')


def _version(labels: Mapping[str, str], mode: str) -> str:
    version = labels.get(f"{PREFIX}{mode}-version", "")
    return version if _VERSION.fullmatch(version) else "latest"

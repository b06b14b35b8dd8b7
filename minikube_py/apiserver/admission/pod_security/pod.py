"""A pod or a template as the checks see it, and helpers that word their messages."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from minikube_py.api.types.core_v1 import PodSecurityContext, PodSpec, SecurityContext
from minikube_py.apiserver.auth.action import quoted
from minikube_py.apiserver.kinds.core.pods.validation.common import all_containers

AnyContext = PodSecurityContext | SecurityContext


class Violation(NamedTuple):
    reason: str
    detail: str

    def __str__(self) -> str:
        return f"{self.reason} ({self.detail})"


class CheckedPod:
    def __init__(self, annotations: Mapping[str, str], spec: PodSpec, minor: float) -> None:
        self.annotations = annotations
        self.spec = spec
        self.minor = minor  # The minor version of the standard.
        self.pod_context = spec.security_context or PodSecurityContext()
        self.containers = [each for _, each in all_containers("", spec)]
        self.contexts = [(each.name, each.security_context or SecurityContext()) for each in self.containers]

    @property
    def every_context(self) -> list[AnyContext]:
        return [self.pod_context, *(context for _, context in self.contexts)]

    def containers_that(self, offend: Callable[[SecurityContext], object]) -> str:
        """Names the offending containers, as in `containers "a", "b"`. Empty if there are none."""
        return named("container", [name for name, context in self.contexts if offend(context)])

    def parts_that(self, offend: Callable[[AnyContext], object]) -> str:
        """Like `containers_that`, for a setting that the pod has too: `pod and container "a"`."""
        return both("pod" if offend(self.pod_context) else "", self.containers_that(offend))


def listed(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def named(noun: str, names: Collection[str]) -> str:
    return f"{counted(noun, names)} {listed(names)}" if names else ""


def counted(noun: str, things: Collection[object]) -> str:
    return noun if len(things) == 1 else f"{noun}s"


def users(noun: str, names: Collection[str]) -> str:
    return f"{named(noun, names)} {'uses' if len(names) == 1 else 'use'}"


def both(*parts: str) -> str:
    return " and ".join(filter(None, parts))


def assignments(pairs: Mapping[str, str]) -> list[str]:
    return sorted(f"{key}={quoted(value)}" for key, value in pairs.items())

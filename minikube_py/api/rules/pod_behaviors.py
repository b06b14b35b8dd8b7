"""Matches PodBehaviors against containers."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from math import inf

from minikube_py.api.addons.mkp_v1 import NEVER, PodBehavior
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.meta.times import parse_duration
from minikube_py.api.types.core_v1 import Container, EphemeralContainer, Pod

_ONLY_STARS = str.maketrans({"[": "[[]", "?": "[?]"})


def fits(text: str, pattern: str) -> bool:
    return fnmatchcase(text, pattern.translate(_ONLY_STARS))


def matches(rule: PodBehavior, pod: Pod, container: Container | EphemeralContainer) -> bool:
    if (match := rule.spec.match) is None:
        return True
    return (
        match.namespace in ("", pod.metadata.namespace)
        and match.container in ("", container.name)
        and (not match.image or fits(container.image, match.image))
        and (not match.command or fits(" ".join(container.command + container.args), match.command))
        and (match.selector is None or Selector.of(match.selector).matches(pod.metadata.labels))
    )


def effective_rule(
    rules: Iterable[PodBehavior], pod: Pod, container: Container | EphemeralContainer, *fields: str
) -> PodBehavior | None:
    """Of the rules that match and set one of these fields, the one whose name sorts last."""
    setting = (rule for rule in rules if any(getattr(rule.spec, field) is not None for field in fields))
    return max((rule for rule in setting if matches(rule, pod, container)), key=lambda rule: rule.key, default=None)


def seconds(duration: str | None, unset: float = 0.0) -> float:
    if not duration:
        return unset
    return inf if duration == NEVER else parse_duration(duration)

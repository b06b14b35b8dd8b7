"""The Pod Security Standards: which one a namespace's labels ask for, and the checks in each version of each."""

import re
from collections.abc import Callable, Iterator, Mapping
from math import inf
from typing import NamedTuple

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import Cause
from minikube_py.api.types.core_v1 import Pod, PodTemplateSpec
from minikube_py.apiserver.admission.pod_security import baseline, restricted
from minikube_py.apiserver.admission.pod_security.pod import CheckedPod, Violation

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
    """The standard to enforce. A misspelt level, which a snapshot can bring in, counts as restricted."""
    level = labels.get(f"{PREFIX}enforce", "privileged")
    return Standard(level if level in LEVELS else "restricted", _version(labels, "enforce"))


def warned_of(labels: Mapping[str, str]) -> Standard:
    """The standard to warn about, which defaults to the enforced one."""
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


Check = Callable[[CheckedPod], baseline.Violations]


class _RestrictedCheck(NamedTuple):
    check: Check
    since: int = 0  # A minor version.
    replaces: Check | None = None


# In the order that Kubernetes reports violations.
_BASELINE: tuple[Check, ...] = (
    baseline.app_armor,
    baseline.capabilities,
    baseline.host_namespaces,
    baseline.host_paths,
    baseline.host_ports,
    baseline.probed_hosts,
    baseline.privileged,
    baseline.proc_mount,
    baseline.se_linux,
    baseline.seccomp,
    baseline.sysctls,
    baseline.host_process,
)
_RESTRICTED = (
    _RestrictedCheck(restricted.privilege_escalation, since=8),
    _RestrictedCheck(restricted.capabilities, since=22, replaces=baseline.capabilities),
    _RestrictedCheck(restricted.volume_types, replaces=baseline.host_paths),
    _RestrictedCheck(restricted.non_root),
    _RestrictedCheck(restricted.root_user, since=23),
    _RestrictedCheck(restricted.seccomp, since=19, replaces=baseline.seccomp),
)


def violations(standard: Standard, pod: Pod | PodTemplateSpec) -> list[Violation]:
    if standard.level == "privileged":
        return []
    stricter = [each for each in _RESTRICTED if standard.level == "restricted" and each.since <= standard.minor]
    replaced = {each.replaces for each in stricter}
    checks = [*(each for each in _BASELINE if each not in replaced), *(each.check for each in stricter)]
    checked = CheckedPod(pod.metadata.annotations, pod.spec, standard.minor)
    return [violation for run in checks for violation in run(checked)]

"""Which controls make up each version of each standard, in the order that their violations are told."""

from collections.abc import Callable
from typing import NamedTuple

from minikube_py.api.types.core_v1 import Pod, PodTemplateSpec
from minikube_py.apiserver.admission.pod_security import baseline, restricted
from minikube_py.apiserver.admission.pod_security.labels import Standard
from minikube_py.apiserver.admission.pod_security.pod import Suspect, Violation

Control = Callable[[Suspect], baseline.Violations]


class _Stricter(NamedTuple):
    control: Control
    since: int = 0  # A minor version.
    replaces: Control | None = None


_BASELINE: tuple[Control, ...] = (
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
    _Stricter(restricted.privilege_escalation, since=8),
    _Stricter(restricted.capabilities, since=22, replaces=baseline.capabilities),
    _Stricter(restricted.volume_types, replaces=baseline.host_paths),
    _Stricter(restricted.non_root),
    _Stricter(restricted.root_user, since=23),
    _Stricter(restricted.seccomp, since=19, replaces=baseline.seccomp),
)


def violations(standard: Standard, pod: Pod | PodTemplateSpec) -> list[Violation]:
    if standard.level == "privileged":
        return []
    stricter = [each for each in _RESTRICTED if standard.level == "restricted" and each.since <= standard.minor]
    replaced = {each.replaces for each in stricter}
    controls = [*(each for each in _BASELINE if each not in replaced), *(each.control for each in stricter)]
    suspect = Suspect(pod.metadata.annotations, pod.spec, standard.minor)
    return [violation for control in controls for violation in control(suspect)]

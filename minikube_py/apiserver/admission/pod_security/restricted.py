"""The checks that the restricted Pod Security Standard adds to the baseline."""

from msgspec.structs import fields

from minikube_py.api.types.core_v1 import Volume
from minikube_py.apiserver.admission.pod_security.baseline import Violations, added_capabilities, unconfined_seccomp
from minikube_py.apiserver.admission.pod_security.pod import CheckedPod, Violation, named, users

_ALLOWED_VOLUME_FIELDS = {
    *("name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim"),
    *("projected", "secret"),
}
_RESTRICTED_SOURCES = {
    each.name: each.encode_name for each in fields(Volume) if each.encode_name not in _ALLOWED_VOLUME_FIELDS
}


def privilege_escalation(pod: CheckedPod) -> Violations:
    who = pod.containers_that(lambda context: context.allow_privilege_escalation is not False)
    if who and not _is_windows(pod):
        detail = f"{who} must set securityContext.allowPrivilegeEscalation=false"
        yield Violation("allowPrivilegeEscalation != false", detail)


def capabilities(pod: CheckedPod) -> Violations:
    keepers = pod.containers_that(lambda context: not context.capabilities or "ALL" not in context.capabilities.drop)
    kept = keepers and f'{keepers} must set securityContext.capabilities.drop=["ALL"]'
    detail = "; ".join(filter(None, (kept, added_capabilities(pod, {"NET_BIND_SERVICE"}))))
    if detail and not _is_windows(pod):
        yield Violation("unrestricted capabilities", detail)


def volume_types(pod: CheckedPod) -> Violations:
    sources = _RESTRICTED_SOURCES.items()
    found = {each.name: source for each in pod.spec.volumes for field, source in sources if getattr(each, field)}
    if found:
        types = named("restricted volume type", sorted(set(found.values())))
        yield Violation("restricted volume types", f"{users('volume', found)} {types}")


def non_root(pod: CheckedPod) -> Violations:
    reason = "runAsNonRoot != true"
    if who := pod.parts_that(lambda context: context.run_as_non_root is False):
        yield Violation(reason, f"{who} must not set securityContext.runAsNonRoot=false")
    elif not pod.pod_context.run_as_non_root and (
        who := pod.containers_that(lambda context: not context.run_as_non_root)
    ):
        yield Violation(reason, f"pod or {who} must set securityContext.runAsNonRoot=true")


def root_user(pod: CheckedPod) -> Violations:
    if who := pod.parts_that(lambda context: context.run_as_user == 0):
        yield Violation("runAsUser=0", f"{who} must not set runAsUser=0")


def seccomp(pod: CheckedPod) -> Violations:
    if _is_windows(pod):
        return
    if unconfined := list(unconfined_seccomp(pod)):
        yield from unconfined
    elif not pod.pod_context.seccomp_profile and (
        who := pod.containers_that(lambda context: not context.seccomp_profile)
    ):
        detail = f'pod or {who} must set securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost"'
        yield Violation("seccompProfile", detail)


def _is_windows(pod: CheckedPod) -> bool:
    """Whether the pod runs on Windows, where these settings are not allowed at all."""
    return pod.minor >= 25 and pod.spec.os is not None and pod.spec.os.name == "windows"

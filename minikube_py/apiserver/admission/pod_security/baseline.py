"""The checks of the baseline Pod Security Standard, which keep a pod from reaching into its node."""

from collections.abc import Iterator

from minikube_py.api.rules.sysctls import SAFE_SYSCTLS
from minikube_py.api.types.core_v1 import Capabilities, Lifecycle, SELinuxOptions
from minikube_py.apiserver.admission.pod_security.pod import (
    AnyContext,
    CheckedPod,
    Violation,
    assignments,
    both,
    counted,
    listed,
    named,
    users,
)
from minikube_py.apiserver.kinds.core.pods.validation.annotations import APP_ARMOR, CONTAINER_SECCOMP, POD_SECCOMP
from minikube_py.apiserver.kinds.core.pods.validation.common import AnyContainer

Violations = Iterator[Violation]

CONFINED = ("RuntimeDefault", "Localhost")

_DEFAULT_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"),
    *("SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}
# Each value is the Kubernetes minor version from which the key is allowed.
_SE_LINUX_TYPES = {"": 0, "container_t": 0, "container_init_t": 0, "container_kvm_t": 0, "container_engine_t": 31}


def app_armor(pod: CheckedPod) -> Violations:
    def unconfined(context: AnyContext) -> set[str]:
        return {context.app_armor_profile.type}.difference(CONFINED) if context.app_armor_profile else set()

    by_annotation = assignments(
        {
            key: value
            for key, value in pod.annotations.items()
            if key.startswith(APP_ARMOR) and _is_unconfined(value, "")
        }
    )
    if profiles := [*sorted(set().union(*map(unconfined, pod.every_context))), *by_annotation]:
        who = both(pod.parts_that(unconfined), counted("annotation", by_annotation) if by_annotation else "")
        detail = f"{who} must not set AppArmor profile type to {listed(profiles)}"
        yield Violation(counted("forbidden AppArmor profile", profiles), detail)


def capabilities(pod: CheckedPod) -> Violations:
    if detail := added_capabilities(pod, _DEFAULT_CAPABILITIES):
        yield Violation("non-default capabilities", detail)


def host_namespaces(pod: CheckedPod) -> Violations:
    shared = {"hostNetwork": pod.spec.host_network, "hostPID": pod.spec.host_pid, "hostIPC": pod.spec.host_ipc}
    if any(shared.values()):
        yield Violation("host namespaces", ", ".join(f"{name}=true" for name in shared if shared[name]))


def host_paths(pod: CheckedPod) -> Violations:
    if names := [volume.name for volume in pod.spec.volumes if volume.host_path]:
        yield Violation("hostPath volumes", named("volume", names))


def host_ports(pod: CheckedPod) -> Violations:
    taken = [(each.name, str(port.host_port)) for each in pod.containers for port in each.ports if port.host_port]
    if taken:
        names, ports = dict(taken), sorted({port for _, port in taken})
        yield Violation("hostPort", f"{users('container', names)} {counted('hostPort', ports)} {', '.join(ports)}")


def probed_hosts(pod: CheckedPod) -> Violations:
    dialled = [(each.name, host) for each in pod.containers for host in _dialled_hosts(each)]
    if dialled and pod.minor >= 34:
        names, hosts = sorted(dict(dialled)), sorted({host for _, host in dialled})
        reason = "probe or lifecycle host"
        yield Violation(reason, f"{users('container', names)} {named(reason, hosts)}")


def privileged(pod: CheckedPod) -> Violations:
    if who := pod.containers_that(lambda context: context.privileged):
        yield Violation("privileged", f"{who} must not set securityContext.privileged=true")


def proc_mount(pod: CheckedPod) -> Violations:
    if types := {each.proc_mount for _, each in pod.contexts if each.proc_mount is not None} - {"Default"}:
        who = pod.containers_that(lambda context: context.proc_mount in types)
        yield Violation("procMount", f"{who} must not set securityContext.procMount to {listed(sorted(types))}")


def se_linux(pod: CheckedPod) -> Violations:
    allowed = {name for name, since in _SE_LINUX_TYPES.items() if since <= pod.minor}

    def options(context: AnyContext) -> SELinuxOptions:
        return context.se_linux_options or SELinuxOptions()

    if who := pod.parts_that(lambda it: options(it).type not in allowed or options(it).user or options(it).role):
        every = [options(each) for each in pod.every_context]
        what = [named("type", sorted({each.type for each in every} - allowed))]
        what += [f"{field} may not be set" for field in ("user", "role") if any(getattr(it, field) for it in every)]
        detail = f"{who} set forbidden securityContext.seLinuxOptions: {'; '.join(filter(None, what))}"
        yield Violation("seLinuxOptions", detail)


def seccomp(pod: CheckedPod) -> Violations:
    if pod.minor >= 19:
        yield from unconfined_seccomp(pod)
        return
    keys = [POD_SECCOMP, *(CONTAINER_SECCOMP + each.name for each in pod.containers)]
    given = {key: pod.annotations[key] for key in keys if key in pod.annotations}
    if found := assignments({key: value for key, value in given.items() if _is_unconfined(value, "docker/default")}):
        yield Violation("seccompProfile", f"forbidden {counted('annotation', found)} {', '.join(found)}")


def sysctls(pod: CheckedPod) -> Violations:
    allowed = {name for name, since in SAFE_SYSCTLS.items() if since <= pod.minor}
    if names := [each.name for each in pod.pod_context.sysctls if each.name not in allowed]:
        yield Violation("forbidden sysctls", ", ".join(names))


def host_process(pod: CheckedPod) -> Violations:
    if who := pod.parts_that(lambda context: context.windows_options and context.windows_options.host_process):
        yield Violation("hostProcess", f"{who} must not set securityContext.windowsOptions.hostProcess=true")


def added_capabilities(pod: CheckedPod, allowed: set[str]) -> str:
    added = {name for _, each in pod.contexts for name in (each.capabilities or Capabilities()).add} - allowed
    who = pod.containers_that(lambda context: context.capabilities and not added.isdisjoint(context.capabilities.add))
    return who and f"{who} must not include {listed(sorted(added))} in securityContext.capabilities.add"


def unconfined_seccomp(pod: CheckedPod) -> Violations:
    if types := {each.seccomp_profile.type for each in pod.every_context if each.seccomp_profile}.difference(CONFINED):
        who = pod.parts_that(lambda context: context.seccomp_profile and context.seccomp_profile.type in types)
        detail = f"{who} must not set securityContext.seccompProfile.type to {listed(sorted(types))}"
        yield Violation("seccompProfile", detail)


def _is_unconfined(annotated_profile: str, also_confined: str) -> bool:
    is_local = annotated_profile.startswith("localhost/")
    return not is_local and annotated_profile not in ("runtime/default", also_confined)


def _dialled_hosts(container: AnyContainer) -> list[str]:
    hooks = container.lifecycle or Lifecycle()
    handlers = container.liveness_probe, container.readiness_probe, container.startup_probe
    actions = (
        action
        for handler in (*handlers, hooks.post_start, hooks.pre_stop)
        if handler is not None
        for action in (handler.http_get, handler.tcp_socket)
    )
    return [action.host for action in actions if action and action.host]

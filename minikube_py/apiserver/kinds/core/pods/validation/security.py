"""Security contexts, and what a pod shares with its host."""

import re

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.kinds.core.pods.validation.common import all_containers, descending_path
from minikube_py.apiserver.kinds.core.pods.validation.systems import windows_option_errors
from minikube_py.apiserver.kinds.shared.checks import INT32_MAX, between, indexed, repeats, required_choice

_SYSCTL_PART = "[a-z0-9]([-_a-z0-9]*[a-z0-9])?"
_SYSCTL = rf"^({_SYSCTL_PART}[\./])*{_SYSCTL_PART}$"
_IPC_SYSCTLS = ("kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue.")
_PROFILE_TYPES = ("Localhost", "RuntimeDefault", "Unconfined")
_LONGEST_PROFILE = 4095


def container_security_errors(path: str, context: v1.SecurityContext, spec: v1.PodSpec) -> Errors:
    yield from _common_context_errors(path, context)
    yield from check.one_of(f"{path}.procMount", context.proc_mount, ("Default", "Unmasked"))
    if context.proc_mount == "Unmasked" and spec.host_users is not False:
        yield check.invalid(f"{path}.procMount", "Unmasked", "`hostUsers` must be false to use `Unmasked`")
    if context.allow_privilege_escalation is False:
        why = "cannot set `allowPrivilegeEscalation` to false and"
        if context.privileged:
            yield check.invalid(path, context, f"{why} `privileged` to true")
        if context.capabilities and "CAP_SYS_ADMIN" in context.capabilities.add:
            yield check.invalid(path, context, f"{why} `capabilities.Add` CAP_SYS_ADMIN")


def pod_security_errors(path: str, spec: v1.PodSpec) -> Errors:
    context, at = spec.security_context or v1.PodSecurityContext(), f"{path}.securityContext"
    yield from _common_context_errors(at, context)
    yield from between(f"{at}.fsGroup", context.fs_group, 0, INT32_MAX)
    for group_at, group in indexed(f"{at}.supplementalGroups", context.supplemental_groups):
        yield from between(group_at, group, 0, INT32_MAX)
    yield from _sysctls(f"{at}.sysctls", context.sysctls, spec)
    yield from check.one_of(f"{at}.fsGroupChangePolicy", context.fs_group_change_policy, ("Always", "OnRootMismatch"))
    yield from check.one_of(f"{at}.supplementalGroupsPolicy", context.supplemental_groups_policy, ("Merge", "Strict"))
    yield from check.one_of(f"{at}.seLinuxChangePolicy", context.se_linux_change_policy, ("Recursive",))
    if spec.share_process_namespace and spec.host_pid:
        why = "ShareProcessNamespace and HostPID cannot both be enabled"
        yield check.invalid(f"{at}.shareProcessNamespace", True, why)
    if spec.host_users is False:
        yield from _own_users(path, spec)


def _own_users(path: str, spec: v1.PodSpec) -> Errors:
    for name, is_shared in (("hostNetwork", spec.host_network), ("HostPID", spec.host_pid), ("HostIPC", spec.host_ipc)):
        if is_shared:
            yield check.forbidden(f"{path}.{name}", "when `hostUsers` is false")
    for at, container in all_containers(path, spec):
        if container.volume_devices:
            yield check.forbidden(f"{at}.volumeDevices", "when `hostUsers` is false")


def _common_context_errors(path: str, context: v1.SecurityContext | v1.PodSecurityContext) -> Errors:
    yield from between(f"{path}.runAsUser", context.run_as_user, 0, INT32_MAX)
    yield from between(f"{path}.runAsGroup", context.run_as_group, 0, INT32_MAX)
    if context.seccomp_profile:
        yield from _seccomp(f"{path}.seccompProfile", context.seccomp_profile)
    if context.windows_options:
        yield from windows_option_errors(f"{path}.windowsOptions", context.windows_options)
    if context.app_armor_profile:
        yield from _app_armor(f"{path}.appArmorProfile", context.app_armor_profile)


def _seccomp(path: str, profile: v1.SeccompProfile) -> Errors:
    yield from required_choice(
        f"{path}.type", profile.type, _PROFILE_TYPES, "type is required when seccompProfile is set"
    )
    at, file = f"{path}.localhostProfile", profile.localhost_profile
    if profile.type != "Localhost":
        if file is not None:
            yield check.invalid(at, profile, "can only be set when seccomp type is Localhost")
    elif file is None:
        yield check.required(at, "must be set when seccomp type is Localhost")
    else:
        yield from descending_path(at, file)


def _app_armor(path: str, profile: v1.AppArmorProfile) -> Errors:
    why = "type is required when appArmorProfile is set"
    yield from required_choice(f"{path}.type", profile.type, _PROFILE_TYPES, why)
    at, name = f"{path}.localhostProfile", profile.localhost_profile
    if profile.type != "Localhost":
        if name is not None and profile.type in _PROFILE_TYPES:
            yield check.invalid(at, name, "can only be set when AppArmor type is Localhost")
    elif not name:
        yield check.required(at, "must be set when AppArmor type is Localhost")
    elif name != name.strip():
        yield check.invalid(at, name, "must not be padded with whitespace")
    elif len(name) > _LONGEST_PROFILE:
        yield check.too_long(at, _LONGEST_PROFILE)


def _sysctls(path: str, sysctls: tuple[v1.Sysctl, ...], spec: v1.PodSpec) -> Errors:
    seen: set[str] = set()
    for at, sysctl in indexed(path, sysctls):
        name, dotted = sysctl.name, sysctl.name.replace("/", ".")
        if not name:
            yield check.required(f"{at}.name")
        elif len(name) > 253 or not re.fullmatch(_SYSCTL, name):
            yield check.invalid(f"{at}.name", name, f"must have at most 253 characters and match regex {_SYSCTL}")
        elif repeats(name, seen):
            yield check.duplicate(f"{at}.name", name)
        if spec.host_network and dotted.startswith("net."):
            yield check.invalid(f"{at}.name", name, "may not be specified when 'hostNetwork' is true")
        elif spec.host_ipc and dotted.startswith(_IPC_SYSCTLS):
            yield check.invalid(f"{at}.name", name, "may not be specified when 'hostIPC' is true")

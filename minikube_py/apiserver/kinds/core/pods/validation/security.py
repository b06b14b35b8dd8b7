"""Security contexts, what a pod shares with its host, and the fields that its `spec.os` rules out."""

import re
from collections.abc import Iterator

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.encoding.empty_lists import SENT_EMPTY
from minikube_py.apiserver.kinds.core.pods.validation.common import all_containers, descending_path
from minikube_py.apiserver.kinds.shared import INT32_MAX, between, by_json_name, indexed, repeats, required_choice

_SYSCTL_PART = "[a-z0-9]([-_a-z0-9]*[a-z0-9])?"
_SYSCTL = rf"^({_SYSCTL_PART}[\./])*{_SYSCTL_PART}$"
_IPC_SYSCTL = r"kernel\.(sem|shm(all|max|mni|_rmid_forced)?|msg(max|mnb|mni)?)|fs\.mqueue\..*"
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
        elif spec.host_ipc and re.fullmatch(_IPC_SYSCTL, dotted):
            yield check.invalid(f"{at}.name", name, "may not be specified when 'hostIPC' is true")


_Context = v1.SecurityContext | v1.PodSecurityContext

_ON_WINDOWS = ("windowsOptions", "runAsNonRoot")  # The fields of a security context that are not Linux's alone.
_LARGEST_CREDENTIAL = 64 * 1024
_NETBIOS_NAME = re.compile(r'[^\\/:*?"<>|.][^\\/:*?"<>|]{0,14}')
_DNS_NAME = re.compile(r"[a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?(\.[a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?)*")


def system_errors(path: str, spec: v1.PodSpec) -> Errors:
    yield from _host_process(path, spec)
    if spec.os is None:
        return
    yield from required_choice(f"{path}.os" + ".name" * (not spec.os.name), spec.os.name, ("linux", "windows"))
    if spec.os.name == "linux":
        for at, context in _contexts(path, spec):
            if context.windows_options:
                yield check.forbidden(f"{at}.windowsOptions", "windows options cannot be set for a linux pod")
    elif spec.os.name == "windows":
        sharing = {
            "hostUsers": spec.host_users is not None,
            "hostPID": spec.host_pid,
            "hostIPC": spec.host_ipc,
            "shareProcessNamespace": spec.share_process_namespace is not None,
        }
        unwanted = [f"{path}.{name}" for name, is_set in sharing.items() if is_set] + [
            f"{at}.{name}"
            for at, context in _contexts(path, spec)
            for name, value in by_json_name(context).items()
            if (value not in (None, ()) or value is SENT_EMPTY) and name not in _ON_WINDOWS
        ]
        yield from (check.forbidden(at, "cannot be set for a windows pod") for at in unwanted)


def _contexts(path: str, spec: v1.PodSpec) -> Iterator[tuple[str, _Context]]:
    if spec.security_context:
        yield f"{path}.securityContext", spec.security_context
    for at, container in all_containers(path, spec):
        if container.security_context:
            yield f"{at}.securityContext", container.security_context


def _is_host_process(context: _Context | None) -> bool | None:
    return context.windows_options.host_process if context and context.windows_options else None


def _host_process(path: str, spec: v1.PodSpec) -> Errors:
    of_pod = _is_host_process(spec.security_context)
    in_effect = []
    for at, container in all_containers(path, spec):
        own = _is_host_process(container.security_context)
        in_effect.append(of_pod if own is None else own)
        if None not in (own, of_pod) and own != of_pod:
            why = f"pod hostProcess value must be identical if both are specified, was {check.shown(of_pod)}"
            yield check.invalid(f"{at}.securityContext.windowsOptions.hostProcess", own, why)
    if any(in_effect) and not all(in_effect):
        why = "If pod contains any hostProcess containers then all containers must be HostProcess containers"
        yield check.invalid(path, "", why)
    if any(in_effect) and not spec.host_network:
        why = "hostNetwork must be true if pod contains any hostProcess containers"
        yield check.invalid(f"{path}.hostNetwork", False, why)


def windows_option_errors(path: str, options: v1.WindowsSecurityContextOptions) -> Errors:
    if options.gmsa_credential_spec_name is not None:
        yield from check.spelling(
            f"{path}.gmsaCredentialSpecName", options.gmsa_credential_spec_name, names.dns_subdomain
        )
    credential, at = options.gmsa_credential_spec, f"{path}.gmsaCredentialSpec"
    if credential == "":
        yield check.invalid(at, credential, "gmsaCredentialSpec cannot be an empty string")
    elif credential and len(credential) > _LARGEST_CREDENTIAL:
        yield check.invalid(at, credential, "gmsaCredentialSpec size must be under 64 KiB")
    if options.run_as_user_name is not None:
        yield from check.spelling(f"{path}.runAsUserName", options.run_as_user_name, _user_name)


def _user_name(text: str) -> tuple[str, ...]:
    if not text:
        return ("runAsUserName cannot be an empty string",)
    if re.search(r"[\x00-\x1f\x7f]", text):
        return ("runAsUserName cannot contain control characters",)
    if text.count("\\") > 1:
        return ("runAsUserName cannot contain more than one backslash",)
    domain, backslash, user = text.rpartition("\\")
    is_domain = not backslash or _NETBIOS_NAME.fullmatch(domain) or _DNS_NAME.fullmatch(domain)
    faults = {
        "Domain length must be under 256 characters": len(domain) >= 256,
        "Domain doesn't match the NetBios nor the DNS format": not is_domain,
        "User cannot be empty": not user,
        "User length must not be longer than 104 characters": len(user) > 104,
        "User cannot contain only periods or spaces": user and not user.strip(". "),
        'User cannot contain the following characters: "/\\:;|=,+*?<>@[]': set(user) & set('"/:;|=,+*?<>@[]'),
    }
    return tuple(f"runAsUserName's {complaint}" for complaint, applies in faults.items() if applies)

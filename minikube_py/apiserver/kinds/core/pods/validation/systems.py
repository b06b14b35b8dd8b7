"""The fields that a pod may not set, given its `spec.os`."""

import re
from collections.abc import Iterator

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.kinds.core.pods.validation.common import all_containers
from minikube_py.apiserver.kinds.shared.checks import by_json_name, required_choice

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
            if value not in (None, ()) and name not in _ON_WINDOWS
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

"""The annotations that mean something on a pod or a pod template."""

import re
from collections.abc import Mapping

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.annotations import DELETION_COST, MIRROR
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.kinds.core.pods.validation.common import (
    all_containers,
    annotated_list_errors,
    descending_path,
)
from minikube_py.apiserver.kinds.core.pods.validation.scheduling import toleration_errors
from minikube_py.apiserver.kinds.shared import INT32_MAX

_TOLERATIONS = "scheduler.alpha.kubernetes.io/tolerations"
APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/"
POD_SECCOMP = "seccomp.security.alpha.kubernetes.io/pod"
CONTAINER_SECCOMP = "container.seccomp.security.alpha.kubernetes.io/"
_PROFILE_TYPES = {"runtime/default": "RuntimeDefault", "docker/default": "RuntimeDefault", "unconfined": "Unconfined"}


def annotated_profile(value: str) -> tuple[str, str | None] | None:
    """The type of the profile that an annotation names, and its file."""
    if value.startswith("localhost/"):
        return "Localhost", value.removeprefix("localhost/")
    return (_PROFILE_TYPES[value], None) if value in _PROFILE_TYPES else None


def annotation_errors(path: str, annotations: Mapping[str, str], spec: v1.PodSpec) -> Errors:
    containers = {each.name for _, each in all_containers("", spec)}
    for key, value in annotations.items():
        at = f"{path}[{key}]"
        if key == MIRROR and not spec.node_name:
            yield check.invalid(at, value, "must set spec.nodeName if mirror pod annotation is set")
        elif key == DELETION_COST and not _is_int32(value):
            yield check.invalid(at, value, "must be a 32bit integer")
        elif key == _TOLERATIONS:
            yield from annotated_list_errors(path, key, value, v1.Toleration, toleration_errors)
        elif key == POD_SECCOMP or key.startswith(CONTAINER_SECCOMP):
            if (profile := annotated_profile(value)) is None:
                yield check.invalid(f"{path}.{key}", value, "must be a valid seccomp profile")
            else:
                yield from descending_path(f"{path}.{key}", profile[1] or "")
        elif key.startswith(APP_ARMOR):
            if (name := key.removeprefix(APP_ARMOR)) not in containers:
                yield check.invalid(at, name, "container not found")
            if value and (value == "docker/default" or annotated_profile(value) is None):
                yield check.invalid(at, value, f"invalid AppArmor profile name: {check.shown(value)}")


def _is_int32(text: str) -> bool:
    return bool(re.fullmatch("0|-[0-9]{1,10}|[1-9][0-9]{0,9}", text)) and -INT32_MAX - 1 <= int(text) <= INT32_MAX


def profile_mismatches(path: str, annotations: Mapping[str, str], spec: v1.PodSpec) -> Errors:
    """An annotation and the field that replaced it must agree."""
    of_pod = spec.security_context or v1.PodSecurityContext()
    yield from _mismatch(f"{path}.securityContext", "seccomp", annotations.get(POD_SECCOMP), of_pod.seccomp_profile)
    for at, container in all_containers(path, spec):
        at, own = f"{at}.securityContext", container.security_context or v1.SecurityContext()
        yield from _mismatch(at, "seccomp", annotations.get(CONTAINER_SECCOMP + container.name), own.seccomp_profile)
        if not (spec.os and spec.os.name == "windows"):
            in_effect = own.app_armor_profile or of_pod.app_armor_profile
            yield from _mismatch(at, "appArmor", annotations.get(APP_ARMOR + container.name), in_effect)


def _mismatch(
    path: str, module: str, value: str | None, field: v1.SeccompProfile | v1.AppArmorProfile | None
) -> Errors:
    if value is None or field is None or field.type not in ("Localhost", *_PROFILE_TYPES.values()):
        return
    kind, file = annotated_profile(value) or ("", None)
    why = "in annotation and field must match"
    if kind != field.type:
        yield check.forbidden(f"{path}.{module}Profile.type", f"{module.lower()} type {why}")
    elif kind == "Localhost" and file != field.localhost_profile:
        yield check.forbidden(f"{path}.{module}Profile.localhostProfile", f"{module.lower()} profile {why}")


def changed_annotation_errors(old: Mapping[str, str], new: Mapping[str, str]) -> Errors:
    for key in sorted(old.keys() | new.keys()) if old != new else ():
        if old.get(key) != new.get(key) and (key == MIRROR or key.startswith(APP_ARMOR)):
            what = "mirror pod annotation" if key == MIRROR else "AppArmor annotations"
            verb = "remove or update" if key in old else "add"
            yield check.forbidden(f"metadata.annotations[{key}]", f"may not {verb} {what}")

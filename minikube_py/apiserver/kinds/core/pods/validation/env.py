"""Environment variables, and the references to a pod's own fields that volumes make too."""

import re

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import core_v1 as v1
from minikube_py.apiserver.kinds.core.pods.validation.common import AnyContainer
from minikube_py.apiserver.kinds.shared import alternatives, indexed, optional_name, required_name

_IDENTITY = ("metadata.name", "metadata.namespace", "metadata.uid")
VOLUME_FIELDS = ("metadata.annotations", "metadata.labels", *_IDENTITY)
_ENV_FIELDS = (
    *_IDENTITY,
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
)
_KNOWN_FIELDS = {*VOLUME_FIELDS, *_ENV_FIELDS, "spec.restartPolicy", "spec.schedulerName", "status.phase"}
_RESOURCES = [f"{side}.{name}" for side in ("limits", "requests") for name in ("cpu", "ephemeral-storage", "memory")]
_BYTE_DIVISORS = ("1", *(f"1{unit}" for unit in "kMGTPE"), *(f"1{unit}i" for unit in "KMGTPE"))
_DIVISORS_OF = {"memory": "memory", "ephemeral-storage": "local ephemeral storage", "hugepages": "hugepages"}
_SOURCES = "`fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`"


def env_errors(path: str, container: AnyContainer) -> Errors:
    for at, variable in indexed(f"{path}.env", container.env):
        yield from required_name(f"{at}.name", variable.name, _variable_name)
        if variable.value_from:
            yield from _value_from(f"{at}.valueFrom", variable.value_from, has_value=bool(variable.value))
    for at, source in indexed(f"{path}.envFrom", container.env_from):
        yield from optional_name(f"{at}.prefix", source.prefix, _variable_name)
        references = alternatives(source)
        for name, reference in references.items():
            yield from required_name(f"{at}.{name}.name", reference.name, names.as_prefix(names.dns_subdomain))
        if not references:
            yield check.invalid(f"{path}.envFrom", "", "must specify one of: `configMapRef` or `secretRef`")
        elif len(references) > 1:
            yield check.invalid(f"{path}.envFrom", "", "may not have more than one field specified at a time")


def _variable_name(text: str) -> tuple[str, ...]:
    if text.isascii() and text.isprintable() and "=" not in text:
        return ()
    return ("a valid environment variable name must consist only of printable ASCII characters other than '='",)


def _value_from(path: str, source: v1.EnvVarSource, *, has_value: bool) -> Errors:
    if source.field_ref:
        yield from field_reference_errors(f"{path}.fieldRef", source.field_ref, _ENV_FIELDS)
    if source.resource_field_ref:
        yield from resource_reference_errors(f"{path}.resourceFieldRef", source.resource_field_ref)
    for name, key in (("configMapKeyRef", source.config_map_key_ref), ("secretKeyRef", source.secret_key_ref)):
        if key:
            yield from check.spelling(f"{path}.{name}.name", key.name, names.dns_subdomain)
            yield from required_name(f"{path}.{name}.key", key.key, names.config_key)
    if not (count := len(alternatives(source))):
        yield check.invalid(path, "", f"must specify one of: {_SOURCES}")
    elif has_value:
        yield check.invalid(path, "", "may not be specified when `value` is not empty")
    elif count > 1:
        yield check.invalid(path, "", "may not have more than one field specified at a time")


def field_reference_errors(path: str, reference: v1.ObjectFieldSelector, supported: tuple[str, ...]) -> Errors:
    at, field = f"{path}.fieldPath", reference.field_path
    subscript = re.fullmatch(r"(.+?)\['(.*)'\]", field, re.DOTALL) if field.endswith("']") else None
    if not field:
        yield check.required(at)
    elif reference.api_version != "v1":
        yield check.invalid(at, field, f"error converting fieldPath: unsupported pod version: {reference.api_version}")
    elif subscript and subscript[1] == "metadata.labels":
        yield from check.spelling(path, subscript[2], names.qualified_name)
    elif subscript and subscript[1] == "metadata.annotations":
        yield from (check.invalid(path, subscript[2], each) for each in names.qualified_name(subscript[2].lower()))
    elif subscript:
        yield check.invalid(at, field, f"error converting fieldPath: field label does not support subscript: {field}")
    elif (field := "spec.nodeName" if field == "spec.host" else field) not in _KNOWN_FIELDS:
        yield check.invalid(at, field, f"error converting fieldPath: field label not supported: {field}")
    else:
        yield from check.one_of(at, field, supported)


def resource_reference_errors(path: str, reference: v1.ResourceFieldSelector, *, in_volume: bool = False) -> Errors:
    is_huge_pages = reference.resource.startswith(("limits.hugepages-", "requests.hugepages-"))
    if in_volume and not reference.container_name:
        yield check.required(f"{path}.containerName")
    elif not reference.resource:
        yield check.required(f"{path}.resource")
    elif not is_huge_pages:
        yield from check.one_of(f"{path}.resource", reference.resource, _RESOURCES)
    if reference.divisor.nano == 0 or not (is_huge_pages or reference.resource in _RESOURCES):
        return
    name = "hugepages" if is_huge_pages else reference.resource.partition(".")[2]
    if name == "cpu" and reference.divisor not in ("1m", "1"):
        why = "only divisor's values 1m and 1 are supported with the cpu resource"
        yield check.invalid(f"{path}.divisor", reference.resource, why)
    elif name != "cpu" and reference.divisor not in _BYTE_DIVISORS:
        why = f"only divisor's values {', '.join(_BYTE_DIVISORS)} are supported with the {_DIVISORS_OF[name]} resource"
        yield check.invalid(f"{path}.divisor", reference.resource, why)

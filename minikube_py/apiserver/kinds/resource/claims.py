"""ResourceClaims and their templates."""

from typing import TypeVar

from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import resource_v1 as v1
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.resource.allocations import reference_errors, status_errors
from minikube_py.apiserver.kinds.resource.common import (
    MOST_ITEMS,
    attribute_name_errors,
    configuration_errors,
    selector_errors,
)
from minikube_py.apiserver.kinds.shared import at_most, duplicates, indexed, optional_name, positive, required_name
from minikube_py.apiserver.kinds.shared.expressions import Compiler
from minikube_py.apiserver.registry.defaults import constant_defaults, defaults_for
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.registry.subresources import STATUS_ALONE

Wanted = TypeVar("Wanted", bound=v1.ExactDeviceRequest | v1.DeviceSubRequest)


def _wanted(wanted: Wanted) -> Wanted:
    mode = wanted.allocation_mode or "ExactCount"
    count = wanted.count or int(mode == "ExactCount")
    return replace(wanted, allocation_mode=mode, count=count, capacity=None)


defaults_for(v1.ExactDeviceRequest)(_wanted)
defaults_for(v1.DeviceSubRequest)(_wanted)
constant_defaults(v1.DeviceToleration, operator="Equal")


@defaults_for(v1.DeviceConstraint)
def _constraint(constraint: v1.DeviceConstraint) -> v1.DeviceConstraint:
    return replace(constraint, distinct_attribute=None)


def _state(claim: v1.ResourceClaim, now: float) -> str:
    states = {
        "deleted": claim.metadata.deletion_timestamp,
        "allocated": claim.status.allocation,
        "reserved": claim.status.allocation and claim.status.reserved_for,
    }
    return ",".join(state for state, holds in states.items() if holds) or "pending"


class ResourceClaims(Strategy[v1.ResourceClaim]):
    type = v1.ResourceClaim
    subresources = (STATUS_ALONE,)
    returns_deleted_object = True
    columns = (Column("State", _state), AGE)

    def validate_create(self, claim: v1.ResourceClaim) -> Errors:
        return _claim_errors("spec.devices", claim.spec.devices)

    def validate_update(self, old: v1.ResourceClaim, new: v1.ResourceClaim) -> Errors:
        return check.immutable("spec", old.spec, new.spec)

    def validate_status(self, old: v1.ResourceClaim, new: v1.ResourceClaim) -> Errors:
        return status_errors(old.status, new)


class ResourceClaimTemplates(Strategy[v1.ResourceClaimTemplate]):
    type = v1.ResourceClaimTemplate
    returns_deleted_object = True
    columns = (AGE,)

    def validate_create(self, template: v1.ResourceClaimTemplate) -> Errors:
        spec = template.spec
        yield from check.labels("spec.metadata.labels", spec.metadata.labels)
        yield from check.annotations("spec.metadata.annotations", spec.metadata.annotations)
        yield from _claim_errors("spec.spec.devices", spec.spec.devices)

    def validate_update(self, old: v1.ResourceClaimTemplate, new: v1.ResourceClaimTemplate) -> Errors:
        return check.immutable("spec", old.spec, new.spec)


def _claim_errors(path: str, claim: v1.DeviceClaim) -> Errors:
    lists = {"requests": claim.requests, "constraints": claim.constraints, "config": claim.config}
    if excess := [error for name, items in lists.items() for error in at_most(f"{path}.{name}", items, MOST_ITEMS)]:
        yield from excess
        return
    yield from duplicates(f"{path}.requests", (each.name for each in claim.requests), ".name")
    compiler = Compiler(allows_bind=True)
    for at, request in indexed(f"{path}.requests", claim.requests):
        yield from _request_errors(at, request, compiler)
    yield from compiler.errors
    for at, constraint in indexed(f"{path}.constraints", claim.constraints):
        yield from reference_errors(f"{at}.requests", constraint.requests, claim)
        if (name := constraint.match_attribute) is None:
            yield check.required(f"{at}.matchAttribute")
            continue
        yield from attribute_name_errors(f"{at}.matchAttribute", name)
        if name and "/" not in name:
            yield check.invalid(f"{at}.matchAttribute", name, "must include a domain")
    for at, config in indexed(f"{path}.config", claim.config):
        yield from reference_errors(f"{at}.requests", config.requests, claim)
        yield from configuration_errors(at, config.opaque)


def _request_errors(path: str, request: v1.DeviceRequest, compiler: Compiler) -> Errors:
    yield from check.spelling(f"{path}.name", request.name, names.dns_label)
    one = "exactly one of `exactly` or `firstAvailable` is required"
    if request.exactly and request.first_available:
        yield check.invalid(path, None, f"{one}, but multiple fields are set")
    elif request.exactly:
        yield from _wanted_errors(f"{path}.exactly", request.exactly, compiler)
    elif choices := request.first_available:
        yield from at_most(f"{path}.firstAvailable", choices, 8)
        yield from duplicates(f"{path}.firstAvailable", (each.name for each in choices), ".name")
        for at, choice in indexed(f"{path}.firstAvailable", choices[:8]):
            yield from check.spelling(f"{at}.name", choice.name, names.dns_label)
            yield from _wanted_errors(at, choice, compiler)
    else:
        yield check.required(path, one)


def _wanted_errors(path: str, wanted: v1.ExactDeviceRequest | v1.DeviceSubRequest, compiler: Compiler) -> Errors:
    yield from required_name(f"{path}.deviceClassName", wanted.device_class_name, names.dns_subdomain)
    yield from selector_errors(f"{path}.selectors", wanted.selectors, compiler)
    yield from check.one_of(f"{path}.allocationMode", wanted.allocation_mode, ("All", "ExactCount"))
    if wanted.allocation_mode == "ExactCount":
        yield from positive(f"{path}.count", wanted.count)
    elif wanted.allocation_mode == "All" and wanted.count:
        yield check.invalid(f"{path}.count", wanted.count, "must not be specified when allocationMode is 'All'")
    for at, toleration in indexed(f"{path}.tolerations", wanted.tolerations):
        yield from _toleration_errors(at, toleration)


def _toleration_errors(path: str, toleration: v1.DeviceToleration) -> Errors:
    yield from optional_name(f"{path}.key", toleration.key, names.qualified_name)
    yield from check.one_of(f"{path}.operator", toleration.operator, ("Equal", "Exists"))
    yield from check.one_of(f"{path}.effect", toleration.effect or None, ("NoExecute", "NoSchedule"))
    if toleration.operator == "Equal":
        yield from check.spelling(f"{path}.value", toleration.value, names.label_value)
    elif toleration.operator == "Exists" and toleration.value:
        yield check.invalid(f"{path}.value", toleration.value, "must be empty for operator `Exists`")

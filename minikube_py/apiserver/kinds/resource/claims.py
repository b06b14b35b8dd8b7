"""ResourceClaims and their templates."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.times import NO_TIMES
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import resource_v1 as v1
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.apiserver.encoding.empty_lists import SENT_EMPTY
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.resource.allocations import (
    prepared_status,
    reference_errors,
    request_names,
    status_errors,
)
from minikube_py.apiserver.kinds.resource.common import (
    MOST_ITEMS,
    attribute_name_errors,
    configuration_errors,
    selector_errors,
)
from minikube_py.apiserver.kinds.shared import (
    at_most,
    by_json_name,
    duplicates,
    indexed,
    optional_name,
    positive,
    present,
    raw,
    required_name,
)
from minikube_py.apiserver.kinds.shared.expressions import Compiler
from minikube_py.apiserver.kinds.shared.null_lists import ShowsNullLists
from minikube_py.apiserver.registry.defaults import constant_defaults, defaults_for
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy
from minikube_py.apiserver.registry.subresources import RESET_METADATA, StatusSubresource

Template = v1.ResourceClaimTemplate
Wanted = TypeVar("Wanted", bound=v1.ExactDeviceRequest | v1.DeviceSubRequest)


def _wanted(wanted: Wanted) -> Wanted:
    mode = wanted.allocation_mode or "ExactCount"
    count = wanted.count or int(mode == "ExactCount")
    return replace(wanted, allocation_mode=mode, count=count)


defaults_for(v1.ExactDeviceRequest)(_wanted)
defaults_for(v1.DeviceSubRequest)(_wanted)
constant_defaults(v1.DeviceToleration, operator="Equal")


def _ungated(spec: v1.ResourceClaimSpec) -> v1.ResourceClaimSpec:
    """Drops `capacity`. Kubernetes fails to drop `distinctAttribute`, which is behind the same feature gate."""
    requests = tuple(
        replace(
            each,
            exactly=each.exactly and replace(each.exactly, capacity=None),
            first_available=tuple(replace(choice, capacity=None) for choice in each.first_available),
        )
        for each in spec.devices.requests
    )
    return replace(spec, devices=replace(spec.devices, requests=requests))


def _with_null_requests(spec: v1.ResourceClaimSpec) -> v1.ResourceClaimSpec:
    return replace(spec, devices=replace(spec.devices, requests=spec.devices.requests or None))


def _state(claim: v1.ResourceClaim) -> str:
    states = {
        "deleted": claim.metadata.deletion_timestamp,
        "allocated": claim.status.allocation,
        "reserved": claim.status.allocation and claim.status.reserved_for,
    }
    return ",".join(state for state, holds in states.items() if holds) or "pending"


class _Status(StatusSubresource):
    def prepare(self, strategy: Strategy[Any], old: v1.ResourceClaim, new: v1.ResourceClaim) -> Any:
        return replace(new, status=prepared_status(old.status, new.status))


class ResourceClaims(ShowsNullLists[v1.ResourceClaim]):
    type = v1.ResourceClaim
    subresources = (_Status(keeps=RESET_METADATA),)
    has_raw_spec = True
    returns_deleted_object = True
    columns = (Column("State", _state), AGE)

    def with_nulls(self, claim: v1.ResourceClaim) -> v1.ResourceClaim:
        devices = tuple(replace(each, conditions=each.conditions or None) for each in claim.status.devices)
        return replace(claim, spec=_with_null_requests(claim.spec), status=replace(claim.status, devices=devices))

    def decode(self, body: bytes, ctx: RequestContext) -> v1.ResourceClaim:
        claim = super().decode(body, ctx)
        return replace(claim, spec=_with_spacing_of(raw.member(body, "spec"), claim.spec))

    def load(self, stored: bytes) -> v1.ResourceClaim:
        claim = super().load(stored)
        return replace(claim, spec=_with_spacing_of(raw.member(stored, "spec"), claim.spec))

    def prepare_create(self, claim: v1.ResourceClaim, ctx: RequestContext) -> v1.ResourceClaim:
        return replace(claim, spec=_ungated(claim.spec))

    def prepare_update(self, old: v1.ResourceClaim, new: v1.ResourceClaim) -> v1.ResourceClaim:
        return replace(new, spec=_ungated(new.spec))

    def validate_create(self, claim: v1.ResourceClaim) -> Errors:
        return _claim_errors("spec.devices", claim.spec.devices)

    def validate_update(self, old: v1.ResourceClaim, new: v1.ResourceClaim) -> Errors:
        changed = check.immutable("spec", old.spec, new.spec)
        return changed and chain(changed, self.validate_create(new))

    def validate_status(self, old: v1.ResourceClaim, new: v1.ResourceClaim) -> Errors:
        return status_errors(old.status, new)


class ResourceClaimTemplates(ShowsNullLists[Template]):
    type = Template
    has_raw_spec = True
    returns_deleted_object = True
    columns = (AGE,)

    def with_nulls(self, template: Template) -> Template:
        return _with_spec(template, _with_null_requests)

    def decode(self, body: bytes, ctx: RequestContext) -> Template:
        return _with_spec(super().decode(body, ctx), partial(_with_spacing_of, raw.member(body, "spec", "spec")))

    def load(self, stored: bytes) -> Template:
        return _with_spec(super().load(stored), partial(_with_spacing_of, raw.member(stored, "spec", "spec")))

    def prepare_create(self, template: Template, ctx: RequestContext) -> Template:
        return _with_spec(template, _ungated)

    def prepare_update(self, old: Template, new: Template) -> Template:
        return _with_spec(new, _ungated)

    def validate_create(self, template: Template) -> Errors:
        metadata, unset = template.spec.metadata, by_json_name(ObjectMeta())
        yield from check.labels("spec.metadata.labels", metadata.labels)
        yield from check.annotations("spec.metadata.annotations", metadata.annotations)
        for field, value in by_json_name(metadata).items():
            if field not in ("labels", "annotations") and (value != unset[field] or value is SENT_EMPTY):
                yield check.forbidden(f"spec.metadata.{'uID' if field == 'uid' else field}", "cannot be set")
        yield from _claim_errors("spec.spec.devices", template.spec.spec.devices)

    def validate_update(self, old: Template, new: Template) -> Errors:
        if encode(old.spec) != encode(new.spec):
            is_timeless = new.spec.metadata.creation_timestamp in NO_TIMES  # To Go, a zero time is none.
            metadata = replace(new.spec.metadata, creation_timestamp=None) if is_timeless else new.spec.metadata
            yield from check.immutable("spec", old.spec, replace(new.spec, metadata=metadata))
            yield from self.validate_create(new)


def _with_spec(template: Template, change: Callable[[v1.ResourceClaimSpec], v1.ResourceClaimSpec]) -> Template:
    return replace(template, spec=replace(template.spec, spec=change(template.spec.spec)))


def _with_spacing_of(sent: bytes, spec: v1.ResourceClaimSpec) -> v1.ResourceClaimSpec:
    config = []
    for each, text in zip(spec.devices.config, raw.items(raw.member(sent, "devices", "config")), strict=True):
        parameters = each.opaque and raw.spaced_as(raw.member(text, "opaque", "parameters"), each.opaque.parameters)
        config.append(replace(each, opaque=each.opaque and replace(each.opaque, parameters=parameters)))
    return replace(spec, devices=replace(spec.devices, config=tuple(config)))


def _claim_errors(path: str, claim: v1.DeviceClaim) -> Errors:
    for field, items in by_json_name(claim).items():
        yield from at_most(f"{path}.{field}", items, MOST_ITEMS)
    yield from duplicates(f"{path}.requests", (each.name for each in claim.requests), ".name")
    compiler, known = Compiler(allows_bind=True), request_names(claim)
    for at, request in indexed(f"{path}.requests", claim.requests):
        yield from _request_errors(at, request, compiler)
    yield from compiler.errors
    for at, constraint in indexed(f"{path}.constraints", claim.constraints):
        yield from reference_errors(f"{at}.requests", constraint.requests, known)
        yield from _attribute_errors(at, constraint)
    for at, config in indexed(f"{path}.config", claim.config):
        yield from reference_errors(f"{at}.requests", config.requests, known)
        yield from configuration_errors(at, config.opaque)


def _attribute_errors(path: str, constraint: v1.DeviceConstraint) -> Errors:
    at, name = f"{path}.matchAttribute", constraint.match_attribute
    if name is None and constraint.distinct_attribute is not None:
        at, name = f"{path}.distinctAttribute", constraint.distinct_attribute
    if name is None:
        yield check.required(at)
        return
    yield from attribute_name_errors(at, name)
    if name and "/" not in name:
        yield check.invalid(at, name, "must include a domain")


def _request_errors(path: str, request: v1.DeviceRequest, compiler: Compiler) -> Errors:
    yield from check.spelling(f"{path}.name", request.name, names.dns_label)
    choices, one = request.first_available, "exactly one of `exactly` or `firstAvailable` is required"
    yield from present(path, request.exactly or choices, one)
    if request.exactly and choices:
        yield check.invalid(path, None, f"{one}, but multiple fields are set")
    if request.exactly:
        yield from _wanted_errors(f"{path}.exactly", request.exactly, compiler)
    yield from at_most(f"{path}.firstAvailable", choices, 8)
    yield from duplicates(f"{path}.firstAvailable", (each.name for each in choices), ".name")
    for at, choice in indexed(f"{path}.firstAvailable", choices):
        yield from check.spelling(f"{at}.name", choice.name, names.dns_label)
        yield from _wanted_errors(at, choice, compiler)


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

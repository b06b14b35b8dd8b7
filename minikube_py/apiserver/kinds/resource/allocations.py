"""A ResourceClaim's status: the devices that it was given, and who uses them."""

from collections.abc import Sequence

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import resource_v1 as v1
from minikube_py.apiserver.kinds.core.pods.validation.scheduling import node_selector_errors
from minikube_py.apiserver.kinds.resource.common import (
    MOST_ITEMS,
    configuration_errors,
    json_object_errors,
    pool_name_errors,
)
from minikube_py.apiserver.kinds.shared import (
    at_most,
    condition_errors,
    driver_name_errors,
    duplicates,
    indexed,
    present,
    required_choice,
)

_UNKNOWN_REQUEST = (
    "must be the name of a request in the claim or the name of a request and a subrequest separated by '/'"
)


def reference_errors(path: str, references: Sequence[str], claim: v1.DeviceClaim) -> Errors:
    yield from at_most(path, references, MOST_ITEMS)
    yield from duplicates(path, references)
    for at, reference in indexed(path, references[:MOST_ITEMS]):
        yield from _reference_errors(at, reference, claim)


def _reference_errors(path: str, reference: str, claim: v1.DeviceClaim) -> Errors:
    known = {each.name for each in claim.requests}
    known |= {f"{each.name}/{choice.name}" for each in claim.requests for choice in each.first_available}
    for part in reference.split("/", 1):
        yield from check.spelling(path, part, names.dns_label)
    if reference not in known:
        yield check.invalid(path, reference, _UNKNOWN_REQUEST)


def status_errors(old: v1.ResourceClaimStatus, claim: v1.ResourceClaim) -> Errors:
    status = claim.status
    yield from at_most("status.reservedFor", status.reserved_for, 256)
    yield from duplicates("status.reservedFor", (each.uid for each in status.reserved_for), ".uid")
    for at, consumer in indexed("status.reservedFor", status.reserved_for):
        for field in ("resource", "name", "uid"):
            yield from present(f"{at}.{field}", getattr(consumer, field))
    if status.reserved_for and status.allocation is None:
        yield check.forbidden("status.reservedFor", "may not be specified when `allocated` is not set")
    elif claim.metadata.deletion_timestamp and set(status.reserved_for) - set(old.reserved_for):
        why = "new entries may not be added while `deallocationRequested` or `deletionTimestamp` are set"
        yield check.forbidden("status.reservedFor", why)
    if old.allocation and status.allocation:
        yield from check.immutable("status.allocation", old.allocation, status.allocation)
    elif status.allocation:
        yield from _allocation_errors("status.allocation", status.allocation, claim.spec.devices)
    yield from _device_status_errors(status)


def _allocation_errors(path: str, allocation: v1.AllocationResult, claim: v1.DeviceClaim) -> Errors:
    if allocation.node_selector:
        yield from node_selector_errors(f"{path}.nodeSelector", allocation.node_selector)
    results, configs = allocation.devices.results, allocation.devices.config
    yield from at_most(f"{path}.devices.results", results, MOST_ITEMS)
    for at, result in indexed(f"{path}.devices.results", results[:MOST_ITEMS]):
        yield from _reference_errors(f"{at}.request", result.request, claim)
        yield from _identity_errors(at, result)
    yield from at_most(f"{path}.devices.config", configs, 2 * MOST_ITEMS)
    for at, config in indexed(f"{path}.devices.config", configs[: 2 * MOST_ITEMS]):
        yield from required_choice(f"{at}.source", config.source, ("FromClaim", "FromClass"))
        yield from reference_errors(f"{at}.requests", config.requests, claim)
        yield from configuration_errors(at, config.opaque)


def _identity_errors(path: str, device: v1.DeviceRequestAllocationResult | v1.AllocatedDeviceStatus) -> Errors:
    yield from driver_name_errors(f"{path}.driver", device.driver)
    yield from pool_name_errors(f"{path}.pool", device.pool)
    yield from check.spelling(f"{path}.device", device.device, names.dns_label)


def _device_status_errors(status: v1.ResourceClaimStatus) -> Errors:
    results = status.allocation.devices.results if status.allocation else ()
    allocated = {f"{each.driver}/{each.pool}/{each.device}" for each in results}
    reported = [f"{each.driver}/{each.pool}/{each.device}" for each in status.devices]
    yield from duplicates("status.devices", reported, ".deviceID")
    for (at, device), identity in zip(indexed("status.devices", status.devices), reported, strict=True):
        yield from _identity_errors(at, device)
        if identity not in allocated:
            yield check.invalid(at, identity, "must be an allocated device in the claim")
        yield from at_most(f"{at}.conditions", device.conditions, 8)
        yield from condition_errors(f"{at}.conditions", device.conditions)
        if device.data is not None:
            yield from json_object_errors(f"{at}.data", device.data)

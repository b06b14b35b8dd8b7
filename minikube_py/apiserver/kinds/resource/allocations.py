"""A ResourceClaim's status: the devices that it was given, and who uses them."""

from collections.abc import Sequence

from msgspec.structs import replace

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
    repeats,
    required_choice,
    short_enough,
)
from minikube_py.apiserver.kinds.shared.addresses import interface_address_errors
from minikube_py.apiserver.registry.defaults import fill

Identity = tuple[str, str, str]  # A device's driver, pool and name.

_UNKNOWN_REQUEST = (
    "must be the name of a request in the claim or the name of a request and a subrequest separated by '/'"
)


def request_names(claim: v1.DeviceClaim) -> set[str]:
    choices = {each.name: each.first_available for each in claim.requests if "/" not in each.name}
    return {*choices, *(f"{name}/{choice.name}" for name in choices for choice in choices[name])}


def reference_errors(path: str, references: Sequence[str], known: set[str]) -> Errors:
    yield from at_most(path, references, MOST_ITEMS)
    yield from duplicates(path, references)
    for at, reference in indexed(path, references):
        yield from _reference_errors(at, reference, known)


def _reference_errors(path: str, reference: str, known: set[str]) -> Errors:
    for part in reference.split("/") if reference.count("/") < 2 else ():
        yield from check.spelling(path, part, names.dns_label)
    if reference not in known:
        yield check.invalid(path, reference, _UNKNOWN_REQUEST)


def prepared_status(old: v1.ResourceClaimStatus, new: v1.ResourceClaimStatus) -> v1.ResourceClaimStatus:
    """Drops the fields of features that are off, and what was reported of devices that are no longer allocated."""
    was, now = (each.allocation.devices.results if each.allocation else () for each in (old, new))
    released = set(map(_identity, was)) - {_identity(each) for each in now if each.share_id is None}
    devices = tuple(replace(each, share_id=None) for each in new.devices if _identity(each) not in released)
    return replace(new, allocation=new.allocation and _ungated_allocation(new.allocation), devices=devices)


def _ungated_allocation(allocation: v1.AllocationResult) -> v1.AllocationResult:
    results = tuple(
        replace(
            each,
            tolerations=tuple(fill(toleration, operator="Equal") for toleration in each.tolerations),
            binding_conditions=(),
            binding_failure_conditions=(),
            share_id=None,
            consumed_capacity={},
        )
        for each in allocation.devices.results
    )
    return replace(allocation, devices=replace(allocation.devices, results=results), allocation_timestamp=None)


def _identity(device: v1.DeviceRequestAllocationResult | v1.AllocatedDeviceStatus) -> Identity:
    return device.driver, device.pool, device.device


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
        yield from check.immutable("status.allocation", _ungated_allocation(old.allocation), status.allocation)
    elif status.allocation:
        yield from _allocation_errors("status.allocation", status.allocation, request_names(claim.spec.devices))
    yield from _device_status_errors(status)


def _allocation_errors(path: str, allocation: v1.AllocationResult, known: set[str]) -> Errors:
    if allocation.node_selector:
        yield from node_selector_errors(f"{path}.nodeSelector", allocation.node_selector)
    results, configs = allocation.devices.results, allocation.devices.config
    yield from at_most(f"{path}.devices.results", results, MOST_ITEMS)
    for at, result in indexed(f"{path}.devices.results", results):
        yield from _reference_errors(f"{at}.request", result.request, known)
        yield from _identity_errors(at, result)
    yield from at_most(f"{path}.devices.config", configs, 2 * MOST_ITEMS)
    for at, config in indexed(f"{path}.devices.config", configs):
        yield from required_choice(f"{at}.source", config.source, ("FromClaim", "FromClass"))
        yield from reference_errors(f"{at}.requests", config.requests, known)
        yield from configuration_errors(at, config.opaque)


def _identity_errors(path: str, device: v1.DeviceRequestAllocationResult | v1.AllocatedDeviceStatus) -> Errors:
    yield from driver_name_errors(f"{path}.driver", device.driver)
    yield from pool_name_errors(f"{path}.pool", device.pool)
    yield from check.spelling(f"{path}.device", device.device, names.dns_label)


def _device_status_errors(status: v1.ResourceClaimStatus) -> Errors:
    results = status.allocation.devices.results if status.allocation else ()
    allocated = set(map(_identity, results))
    seen: set[Identity] = set()
    for at, device in indexed("status.devices", status.devices):
        yield from _identity_errors(at, device)
        shown = {"driver": device.driver, "pool": device.pool, "device": device.device}
        if repeats(_identity(device), seen):
            yield check.duplicate(f"{at}.deviceID", shown)
        if _identity(device) not in allocated:
            yield check.invalid(at, shown, "must be an allocated device in the claim")
        yield from at_most(f"{at}.conditions", device.conditions, 8)
        yield from condition_errors(f"{at}.conditions", device.conditions)
        if device.data is not None:
            yield from json_object_errors(f"{at}.data", device.data)
        if network := device.network_data:
            yield from _network_errors(f"{at}.networkData", network)


def _network_errors(path: str, network: v1.NetworkDeviceData) -> Errors:
    yield from short_enough(f"{path}.interfaceName", network.interface_name, 256)
    yield from short_enough(f"{path}.hardwareAddress", network.hardware_address, 128)
    yield from at_most(f"{path}.ips", network.ips, 16)
    yield from duplicates(f"{path}.ips", network.ips)
    for at, text in indexed(f"{path}.ips", network.ips):
        yield from interface_address_errors(at, text)

"""ResourceSlices, which list a driver's devices, and the DeviceClasses that select among them."""

from msgspec.structs import astuple, replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.objects import with_metadata
from minikube_py.api.meta.semver import parse_semver
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import resource_v1 as v1
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.core.pods.validation.scheduling import node_selector_errors
from minikube_py.apiserver.kinds.resource.common import (
    MOST_ITEMS,
    attribute_name_errors,
    configuration_errors,
    pool_name_errors,
    selector_errors,
)
from minikube_py.apiserver.kinds.shared import at_most, driver_name_errors, duplicates, indexed, positive
from minikube_py.apiserver.kinds.shared.expressions import Compiler
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy

_LONGEST_VALUE = 64


def _ungated_slice(sent: v1.ResourceSlice) -> v1.ResourceSlice:
    devices = tuple(map(_ungated_device, sent.spec.devices or ())) or None
    return replace(sent, spec=replace(sent.spec, devices=devices, per_device_node_selection=None, shared_counters=()))


def _ungated_device(device: v1.Device) -> v1.Device:
    capacity = {name: replace(each, request_policy=None) for name, each in device.capacity.items()}
    return v1.Device(name=device.name, attributes=device.attributes, capacity=capacity)


class ResourceSlices(Strategy[v1.ResourceSlice]):
    type = v1.ResourceSlice
    counts_generations = True
    returns_deleted_object = True
    selectable_fields = {
        "spec.nodeName": lambda each: each.spec.node_name or "",
        "spec.driver": lambda each: each.spec.driver,
    }
    columns = (
        Column("Node", lambda each: each.spec.node_name or ""),
        Column("Driver", lambda each: each.spec.driver),
        Column("Pool", lambda each: each.spec.pool.name),
        AGE,
    )

    def prepare_create(self, resource_slice: v1.ResourceSlice, ctx: RequestContext) -> v1.ResourceSlice:
        return _ungated_slice(resource_slice)

    def prepare_update(self, old: v1.ResourceSlice, new: v1.ResourceSlice) -> v1.ResourceSlice:
        # As in Kubernetes, a change counts even if it is dropped.
        generation = old.metadata.generation + self.is_new_generation(old, new)
        return with_metadata(_ungated_slice(new), generation=generation)

    def validate(self, resource_slice: v1.ResourceSlice) -> Errors:
        spec, devices = resource_slice.spec, resource_slice.spec.devices or ()
        yield from driver_name_errors("spec.driver", spec.driver)
        yield from pool_name_errors("spec.pool.name", spec.pool.name)
        yield from positive("spec.pool.resourceSliceCount", spec.pool.resource_slice_count)
        if spec.pool.generation < 0:
            yield check.invalid("spec.pool.generation", spec.pool.generation, "must be greater than or equal to zero")
        yield from _reach_errors(spec)
        yield from at_most("spec.devices", devices, 128)
        yield from duplicates("spec.devices", (each.name for each in devices), ".name")
        for at, device in indexed("spec.devices", devices):
            yield from _device_errors(at, device)

    def validate_update(self, old: v1.ResourceSlice, new: v1.ResourceSlice) -> Errors:
        yield from check.immutable("spec.pool.name", old.spec.pool.name, new.spec.pool.name)
        yield from check.immutable("spec.driver", old.spec.driver, new.spec.driver)
        yield from check.immutable("spec.nodeName", old.spec.node_name, new.spec.node_name)


def _reach_errors(spec: v1.ResourceSliceSpec) -> Errors:
    """Which nodes can use the devices."""
    if spec.node_name == "":
        yield check.invalid("spec.nodeName", "", "must be either unset or set to a non-empty string")
    elif spec.node_name:
        yield from check.spelling("spec.nodeName", spec.node_name, names.dns_subdomain)
    if spec.node_selector:
        yield from node_selector_errors("spec.nodeSelector", spec.node_selector)
        if len(terms := spec.node_selector.node_selector_terms) != 1:
            why = "must have exactly one node selector term"
            yield check.invalid("spec.nodeSelector.nodeSelectorTerms", terms or None, why)
    if spec.all_nodes is False:
        yield check.invalid("spec.allNodes", False, "must be either unset or set to true")
    ways = {"`nodeName`": spec.node_name, "`nodeSelector`": spec.node_selector, "`allNodes`": spec.all_nodes}
    chosen = [name for name, value in ways.items() if value]
    one = "exactly one of `nodeName`, `nodeSelector`, `allNodes`, `perDeviceNodeSelection` is required"
    if not chosen:
        yield check.required("spec", one)
    elif len(chosen) > 1:
        yield check.invalid("spec", f"{{{', '.join(chosen)}}}", f"{one}, but multiple fields are set")


def _device_errors(path: str, device: v1.Device) -> Errors:
    yield from check.spelling(f"{path}.name", device.name, names.dns_label)
    if (count := len(device.attributes) + len(device.capacity)) > MOST_ITEMS:
        yield check.invalid(path, count, f"the total number of attributes and capacities must not exceed {MOST_ITEMS}")
    for name, attribute in device.attributes.items():
        yield from attribute_name_errors(f"{path}.attributes[{name}]", name)
        yield from _attribute_errors(f"{path}.attributes[{name}]", attribute)
    for name in device.capacity:
        yield from attribute_name_errors(f"{path}.capacity[{name}]", name)


def _attribute_errors(path: str, attribute: v1.DeviceAttribute) -> Errors:
    if attribute.version is not None and parse_semver(attribute.version) is None:
        why = "must be a string compatible with semver.org spec 2.0.0"
        yield check.invalid(f"{path}.version", attribute.version, why)
    for field, text in (("string", attribute.string), ("version", attribute.version)):
        if text and len(text.encode()) > _LONGEST_VALUE:
            yield check.too_long(f"{path}.{field}", _LONGEST_VALUE)
    count = sum(value is not None for value in astuple(attribute))
    if count == 0:
        yield check.required(path, "exactly one value must be specified")
    elif count > 1:
        yield check.invalid(path, attribute, "exactly one value must be specified")


def _ungated_class(sent: v1.DeviceClass) -> v1.DeviceClass:
    return replace(sent, spec=replace(sent.spec, extended_resource_name=None))


class DeviceClasses(Strategy[v1.DeviceClass]):
    type = v1.DeviceClass
    counts_generations = True
    returns_deleted_object = True
    columns = (AGE,)

    def prepare_create(self, device_class: v1.DeviceClass, ctx: RequestContext) -> v1.DeviceClass:
        return _ungated_class(device_class)

    def prepare_update(self, old: v1.DeviceClass, new: v1.DeviceClass) -> v1.DeviceClass:
        return _ungated_class(new)

    def validate(self, device_class: v1.DeviceClass) -> Errors:
        spec, compiler = device_class.spec, Compiler(allows_bind=True)
        yield from selector_errors("spec.selectors", spec.selectors, compiler)
        yield from compiler.errors
        yield from at_most("spec.config", spec.config, MOST_ITEMS)
        for at, each in indexed("spec.config", spec.config):
            yield from configuration_errors(at, each.opaque)

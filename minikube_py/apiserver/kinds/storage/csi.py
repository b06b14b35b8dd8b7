"""The kinds of CSI drivers: CSIDrivers, CSINodes and CSIStorageCapacities."""

from collections.abc import Sequence

from msgspec.structs import replace

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.objects import with_metadata
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import storage_v1 as v1
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.shared import (
    driver_name_errors,
    duplicates,
    indexed,
    present,
    repeats,
    token_lifetime_errors,
)
from minikube_py.apiserver.kinds.shared.columns import UNSET
from minikube_py.apiserver.kinds.shared.node_labels import (
    DEPRECATED_NODE_LABELS,
    node_label_warnings,
)
from minikube_py.apiserver.kinds.shared.null_lists import ShowsNullLists
from minikube_py.apiserver.registry.defaults import constant_defaults, fill
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy

constant_defaults(
    v1.CSIDriverSpec,
    attach_required=True,
    pod_info_on_mount=False,
    storage_capacity=False,
    fs_group_policy="ReadWriteOnceWithFSType",
    volume_lifecycle_modes=("Persistent",),
    requires_republish=False,
    se_linux_mount=False,
)


def _audiences(driver: v1.CSIDriver) -> str:
    requests = driver.spec.token_requests
    return ",".join(each.audience for each in requests) if requests else UNSET


def _without_update_period(driver: v1.CSIDriver) -> v1.CSIDriver:
    """Drops `nodeAllocatableUpdatePeriodSeconds`, whose feature gate is off in Kubernetes 1.34."""
    return replace(driver, spec=replace(driver.spec, node_allocatable_update_period_seconds=None))


class CSIDrivers(Strategy[v1.CSIDriver]):
    type = v1.CSIDriver
    returns_deleted_object = True
    needs_version_to_update = True
    columns = (
        Column("AttachRequired", lambda driver: driver.spec.attach_required, "boolean"),
        Column("PodInfoOnMount", lambda driver: driver.spec.pod_info_on_mount, "boolean"),
        Column("StorageCapacity", lambda driver: driver.spec.storage_capacity, "boolean"),
        Column("TokenRequests", _audiences),
        Column("RequiresRepublish", lambda driver: driver.spec.requires_republish, "boolean"),
        Column("Modes", lambda driver: ",".join(driver.spec.volume_lifecycle_modes)),
        AGE,
    )

    def prepare_create(self, driver: v1.CSIDriver, ctx: RequestContext) -> v1.CSIDriver:
        return _without_update_period(driver)

    def prepare_update(self, old: v1.CSIDriver, new: v1.CSIDriver) -> v1.CSIDriver:
        new = _without_update_period(new)  # Its generations count from the first change, not from its creation.
        return with_metadata(new, generation=old.metadata.generation + self.is_new_generation(old, new))

    def validate(self, driver: v1.CSIDriver) -> Errors:
        spec = driver.spec
        yield from check.one_of("spec.fsGroupPolicy", spec.fs_group_policy, ("File", "None", "ReadWriteOnceWithFSType"))
        audiences: set[str] = set()
        for at, request in indexed("spec.tokenRequests", spec.token_requests):
            if repeats(request.audience, audiences):
                yield check.duplicate(f"{at}.audience", request.audience)
            else:
                yield from token_lifetime_errors(f"{at}.expirationSeconds", request.expiration_seconds)
        for mode in spec.volume_lifecycle_modes:
            yield from check.one_of("spec.volumeLifecycleModes", mode, ("Persistent", "Ephemeral"))

    def validate_update(self, old: v1.CSIDriver, new: v1.CSIDriver) -> Errors:
        was, now = old.spec, new.spec
        yield from check.immutable("spec.attachedRequired", was.attach_required, now.attach_required)
        yield from check.immutable("spec.volumeLifecycleModes", was.volume_lifecycle_modes, now.volume_lifecycle_modes)


class CSINodes(ShowsNullLists[v1.CSINode]):
    type = v1.CSINode
    returns_deleted_object = True
    needs_version_to_update = True
    columns = (Column("Drivers", lambda node: len(node.spec.drivers), "integer"), AGE)

    def with_nulls(self, node: v1.CSINode) -> v1.CSINode:
        drivers = tuple(fill(each, topology_keys=None) for each in node.spec.drivers)
        return replace(node, spec=replace(node.spec, drivers=drivers or None))

    def validate(self, node: v1.CSINode) -> Errors:
        for at, driver in indexed("spec.drivers", node.spec.drivers):
            yield from _node_driver_errors(at, driver)
        yield from duplicates("spec.drivers", (driver.name for driver in node.spec.drivers), ".name")

    def validate_update(self, old: v1.CSINode, new: v1.CSINode) -> Errors:
        before = {driver.name: driver for driver in self.with_nulls(old).spec.drivers or ()}
        for driver in self.with_nulls(new).spec.drivers or ():
            yield from check.immutable("spec.drivers", before.get(driver.name, driver), driver)


def _node_driver_errors(path: str, driver: v1.CSINodeDriver) -> Errors:
    yield from driver_name_errors(f"{path}.name", driver.name)
    yield from present(f"{path}.nodeID", driver.node_id)
    if len(driver.node_id) > 256:
        yield check.invalid(f"{path}.nodeID", driver.node_id, "must be 256 characters or less")
    yield from check.non_negative(f"{path}.allocatable.count", driver.allocatable.count if driver.allocatable else None)
    seen: set[str] = set()
    for key in driver.topology_keys or ():
        yield from present(path, key)
        if repeats(key, seen):
            yield check.duplicate(path, key)
        yield from check.spelling(path, key, names.qualified_name)


class CSIStorageCapacities(Strategy[v1.CSIStorageCapacity]):
    type = v1.CSIStorageCapacity
    warns_on_every_update = True
    needs_version_to_update = True

    def validate(self, room: v1.CSIStorageCapacity) -> Errors:
        yield from check.label_selector("nodeTopology", room.node_topology)
        yield from check.spelling("storageClassName", room.storage_class_name, names.dns_subdomain)
        if room.capacity and room.capacity.nano < 0:
            yield check.invalid("capacity", room.capacity, "must be greater than or equal to 0")

    def validate_update(self, old: v1.CSIStorageCapacity, new: v1.CSIStorageCapacity) -> Errors:
        yield from check.immutable("nodeTopology", old.node_topology, new.node_topology)
        yield from check.immutable("storageClassName", old.storage_class_name, new.storage_class_name)

    def warnings(self, room: v1.CSIStorageCapacity) -> Sequence[str]:
        if (selector := room.node_topology) is None:
            return ()
        found = [
            f"{at}.key: {each.key} is {DEPRECATED_NODE_LABELS[each.key]}"
            for at, each in indexed("nodeTopology.matchExpressions", selector.match_expressions)
            if each.key in DEPRECATED_NODE_LABELS
        ]
        for key in selector.match_labels:
            found += node_label_warnings(f"nodeTopology.matchLabels.{key}", key)
        return found

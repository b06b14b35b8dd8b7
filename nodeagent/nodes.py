"""Registers the simulated nodes, reports their status and renews their Leases, as each node's kubelet would."""

import asyncio
from collections.abc import Sequence
from itertools import cycle

from minikube_py import KUBERNETES_VERSION, __version__
from minikube_py.api import Conflict, Key, NotFound, ObjectMeta, Time, replace, with_metadata
from minikube_py.api.meta.objects import find_condition, with_condition
from minikube_py.api.rules.nodes import (
    LEASE_NAMESPACE,
    REMOVED_NODES,
    RUNS_PROCESSES,
    agent_of,
    is_served,
    readiness,
    simulated_node,
)
from minikube_py.api.types.coordination_v1 import Lease, LeaseSpec
from minikube_py.api.types.core_v1 import ConfigMap, Node, NodeAddress, NodeCondition, NodeSystemInfo
from minikube_py.api.types.meta_v1 import OwnerReference
from minikube_py.runtime import Manager, save_changes
from minikube_py.runtime.clock import Routine

from .addresses import AddressPools, claim_slot

AGENT = "kubelet"
LEASE_SECONDS = 40
RENEW_SECONDS = 10

_HEALTHY = (
    ("MemoryPressure", "False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
    ("DiskPressure", "False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
    ("PIDPressure", "False", "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
    ("Ready", "True", "KubeletReady", "kubelet is posting ready status"),
)
_SYSTEM = NodeSystemInfo(
    kubelet_version=f"v{KUBERNETES_VERSION}",
    container_runtime_version=f"mkp://{__version__}",
    os_image="mkp simulated node",
    operating_system="linux",
    architecture="amd64",
)


def default_nodes(count: int, agent: str = "") -> list[Node]:
    zones = cycle(("zone-a", "zone-b", "zone-c"))
    return [
        simulated_node(f"{agent or 'node'}-{number}", zone=next(zones), agent=agent) for number in range(1, count + 1)
    ]


def address_of(node: Node) -> str:
    return next((each.address for each in node.status.addresses if each.type == "InternalIP"), "")


class NodeManager:
    def __init__(
        self, manager: Manager, wanted: Sequence[Node], name: str = "", *, runs_processes: bool = False
    ) -> None:
        self.name = name
        self._lease_annotations = {RUNS_PROCESSES: "true"} if runs_processes else {}
        self.nodes = manager.informer(Node)
        self._wanted = wanted
        self._clock = manager.clock
        self._client = manager.client(AGENT)
        self._events = manager.recorder(AGENT)
        self._pools = manager.shared(AddressPools)
        self._addresses = self._pools.nodes
        self._leases: dict[Key, Lease] = {}
        manager.controller("node-status", self._report).watch(self.nodes)
        self._renewals = manager.controller("node-lease", self._renew)
        self.nodes.on_change(self._track_address)
        self.nodes.on_change(self._node_changed)
        manager.on_start(self._register)

    def served(self, name: str) -> Node | None:
        node = self.nodes.get(Key("", name))
        return node if node and self._serves(node) else None

    def is_served_elsewhere(self, name: str) -> bool:
        node = self.nodes.get(Key("", name))
        return node is not None and agent_of(node) != self.name

    def _serves(self, node: Node) -> bool:
        return is_served(node) and agent_of(node) == self.name

    async def _register(self) -> None:
        if self.name:
            slot = await claim_slot(self._client, self.name)
            self._pools.nodes.use_slot(slot)
            self._pools.pods.use_slot(slot)
        missing = [node for node in self._wanted if self.nodes.get(node.key) is None]
        if missing and (removed := await self._client.find(ConfigMap, REMOVED_NODES.name, REMOVED_NODES.namespace)):
            missing = [node for node in missing if node.metadata.name not in removed.data]
        await asyncio.gather(*(self._client.write("create", self._healthy(node)) for node in missing))

    async def _report(self, key: Key) -> None:
        if node := self.served(key.name):
            await save_changes(self._client, node, self._healthy(node), subresource="status", guarded=True)

    def _healthy(self, node: Node) -> Node:
        status = node.status
        if not address_of(node):
            address = NodeAddress(type="InternalIP", address=self._addresses.take())
            status = replace(status, addresses=(address, NodeAddress(type="Hostname", address=node.metadata.name)))
        conditions = _healthy_conditions(status.conditions, self._clock.timestamp())
        return replace(node, status=replace(status, conditions=conditions, node_info=_SYSTEM))

    async def _renew(self, key: Key) -> float | None:
        known = self._leases.pop(key, None)
        if (node := self.served(key.name)) is None:
            return None
        try:
            self._leases[key] = await self._write_lease(known or await self._lease_of(node))
        except (Conflict, NotFound):
            self._leases[key] = await self._write_lease(await self._lease_of(node))
        return Routine(RENEW_SECONDS, name=Key(LEASE_NAMESPACE, key.name))

    async def _lease_of(self, node: Node) -> Lease:
        name = node.metadata.name
        found = await self._client.find(Lease, name, LEASE_NAMESPACE)
        owner = OwnerReference(api_version="v1", kind="Node", name=name, uid=node.metadata.uid)
        metadata = found.metadata if found else ObjectMeta(name=name, namespace=LEASE_NAMESPACE)
        notes = {key: text for key, text in metadata.annotations.items() if key != RUNS_PROCESSES}
        return Lease(
            metadata=replace(
                metadata, annotations=notes | self._lease_annotations, owner_references=(owner,), managed_fields=()
            ),
            spec=LeaseSpec(holder_identity=name, lease_duration_seconds=LEASE_SECONDS),
        )

    async def _write_lease(self, lease: Lease) -> Lease:
        lease = replace(lease, spec=replace(lease.spec, renew_time=self._clock.micro_timestamp()))
        revision = await self._client.write("update" if lease.metadata.resource_version else "create", lease)
        return with_metadata(lease, resource_version=str(revision))

    def _node_changed(self, old: Node | None, new: Node | None) -> None:
        if old is not None and new is None:
            self._leases.pop(old.key, None)
        if new is not None and self._serves(new):
            if old is None or not self._serves(old):
                self._renewals.enqueue(new.key)
            if old is not None and readiness(old) != readiness(new) == "True":
                self._record_event(new, "NodeReady")
            if old is not None and old.spec.unschedulable != new.spec.unschedulable:
                self._record_event(new, "NodeNotSchedulable" if new.spec.unschedulable else "NodeSchedulable")

    def _record_event(self, node: Node, state: str) -> None:
        name = node.metadata.name
        self._events.normal(node, state, f"Node {name} status is now: {state}", host=name)

    def _track_address(self, old: Node | None, new: Node | None) -> None:
        if old is not None:
            self._addresses.release(address_of(old))
        if new is not None:
            self._addresses.mark_taken(address_of(new))


def _healthy_conditions(conditions: tuple[NodeCondition, ...], now: Time) -> tuple[NodeCondition, ...]:
    for kind, status, reason, message in _HEALTHY:
        if (current := find_condition(conditions, kind)) is None or current.status != status:
            healthy = NodeCondition(
                type=kind,
                status=status,
                reason=reason,
                message=message,
                last_heartbeat_time=now,
                last_transition_time=now,
            )
            conditions = with_condition(conditions, healthy)
    return conditions

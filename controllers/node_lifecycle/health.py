"""The node lifecycle controller's health monitor: silent nodes turn Unknown, and pods of unready nodes unready."""

from contextlib import suppress
from dataclasses import dataclass

from minikube_py.api import Key, NotFound, Time, replace
from minikube_py.api.meta.objects import find_condition, with_condition
from minikube_py.api.rules.nodes import LEASE_NAMESPACE, readiness
from minikube_py.api.types.coordination_v1 import Lease
from minikube_py.api.types.core_v1 import Node, NodeCondition, Pod
from minikube_py.runtime import Manager, save_changes
from minikube_py.runtime.clock import Watchdog
from minikube_py.runtime.index import by_node
from minikube_py.runtime.tasks import together

from ..shared.base import Loop
from .outage import Outage

GRACE_SECONDS = 50
STARTUP_GRACE_SECONDS = 60  # For a node that has never reported.
# A check that is later than this could not have heard heartbeats: the machine slept, or the server was away.
_LATENESS_SECONDS = 10
_REPORTED_CONDITIONS = ("Ready", "MemoryPressure", "DiskPressure", "PIDPressure")


@dataclass(slots=True)
class _Heartbeat:
    """When a node was last heard, and when it is next checked. Our own clock is used, as the node's may be wrong."""

    heard: float
    check_due: float


class HealthMonitor(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "node-controller")
        self._outage = manager.shared(Outage)
        self._nodes = manager.informer(Node)
        self._leases = manager.informer(Lease)
        self._pods_on = manager.informer(Pod).index(by_node)
        self._heartbeats: dict[Key, _Heartbeat] = {}
        self._checks = manager.controller("node-health", self._check)
        self._unready_nodes = manager.controller("node-pod-readiness", self._mark_pods_unready)
        self._nodes.on_change(self._node_changed)
        self._leases.on_change(self._lease_changed)

    def _node_changed(self, old: Node | None, new: Node | None) -> None:
        if new is None:
            if old is not None:
                del self._heartbeats[old.key]
                self._announce(old, "RemovingNode", "Removing Node {} from Controller")
            return
        if old is None:
            self._heartbeats[new.key] = _Heartbeat(self.clock.now(), self.clock.now())
            self._announce(new, "RegisteredNode", "Registered Node {} in Controller")
        if old is None or readiness(old) != readiness(new):
            self._checks.enqueue(new.key)
            if readiness(new) in ("False", "Unknown"):
                self._unready_nodes.enqueue(new.key)
        if readiness(new) in ("True", "False") and _last_report(old) != _last_report(new):
            self._record_heartbeat(new.key)

    def _announce(self, node: Node, reason: str, what: str) -> None:
        name = node.metadata.name
        self.events.normal(node, reason, f"Node {name} event: {what.format(name)}")

    def _lease_changed(self, old: Lease | None, new: Lease | None) -> None:
        if new is not None and new.metadata.namespace == LEASE_NAMESPACE and _renewal(old) != _renewal(new):
            self._record_heartbeat(Key("", new.metadata.name))

    def _record_heartbeat(self, key: Key) -> None:
        """Records the time only. When the node's timer fires, it is set again from the last heartbeat."""
        if heartbeat := self._heartbeats.get(key):
            heartbeat.heard = self.clock.now()
            self._outage.record_heartbeat()

    async def _check(self, key: Key) -> float | None:
        if (node := self._nodes.get(key)) is None or readiness(node) == "Unknown":
            return None
        heartbeat, grace = self._heartbeats[key], GRACE_SECONDS if readiness(node) else STARTUP_GRACE_SECONDS
        if self.clock.now() >= heartbeat.heard + grace:
            # The cache may be behind. While the server is away this read waits, and the check comes out late.
            lease = await self.client.find(Lease, key.name, LEASE_NAMESPACE)
            is_renewed = lease is not None and _renewal(lease) != _renewal(self._leases.get(lease.key))
            if is_renewed or self.clock.now() > heartbeat.check_due + _LATENESS_SECONDS:
                heartbeat.heard = self.clock.now()
        if (remaining := heartbeat.heard + grace - self.clock.now()) > 0:
            heartbeat.check_due = heartbeat.heard + grace
            return Watchdog(remaining, routine=Key(LEASE_NAMESPACE, key.name))
        self._outage.record_silent_node()
        await save_changes(
            self.client, node, _unknown(node, self.clock.timestamp()), subresource="status", guarded=True
        )
        if readiness(node) == "True":
            self.events.normal(node, "NodeNotReady", f"Node {key.name} status is now: NodeNotReady")
        return None

    async def _mark_pods_unready(self, key: Key) -> None:
        if readiness(self._nodes.get(key)) in ("False", "Unknown"):
            await together([self._mark_unready(pod) for pod in self._pods_on[key.name]])

    async def _mark_unready(self, pod: Pod) -> None:
        if (ready := find_condition(pod.status.conditions, "Ready")) is None or ready.status != "True":
            return
        unready = replace(ready, status="False", last_transition_time=self.clock.timestamp())
        status = replace(pod.status, conditions=with_condition(pod.status.conditions, unready))
        with suppress(NotFound):
            await save_changes(self.client, pod, replace(pod, status=status), subresource="status", guarded=True)
            self.events.warning(pod, "NodeNotReady", "Node is not ready")


def _renewal(lease: Lease | None) -> str | None:
    return lease.spec.renew_time if lease else None


def _last_report(node: Node | None) -> NodeCondition | None:
    return find_condition(node.status.conditions, "Ready") if node else None


def _unknown(node: Node, now: Time) -> Node:
    conditions = node.status.conditions
    for kind in _REPORTED_CONDITIONS:
        if last := find_condition(conditions, kind):
            heard, reason, verb = last.last_heartbeat_time, "NodeStatusUnknown", "stopped posting"
        else:
            heard, reason, verb = node.metadata.creation_timestamp, "NodeStatusNeverUpdated", "never posted"
        if last is None or last.status != "Unknown":
            unknown = NodeCondition(
                type=kind,
                status="Unknown",
                reason=reason,
                message=f"Kubelet {verb} node status.",
                last_heartbeat_time=heard,
                last_transition_time=now,
            )
            conditions = with_condition(conditions, unknown)
    return replace(node, status=replace(node.status, conditions=conditions))

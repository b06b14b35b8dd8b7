"""Keeps a node's `node.kubernetes.io/` taints in step with its conditions and its cordon."""

from collections.abc import Iterator

from minikube_py.api import Key, replace
from minikube_py.api.rules.nodes import CORDON, NOT_READY, UNREACHABLE, readiness
from minikube_py.api.types.core_v1 import Node, Taint
from minikube_py.runtime import Manager, save_changes

from ..shared.base import Loop
from .eviction_rate import EvictionRate
from .outage import Outage

_TAINT_OF_CONDITION = {
    ("Ready", "False"): NOT_READY,
    ("Ready", "Unknown"): UNREACHABLE,
    ("MemoryPressure", "True"): "node.kubernetes.io/memory-pressure",
    ("DiskPressure", "True"): "node.kubernetes.io/disk-pressure",
    ("PIDPressure", "True"): "node.kubernetes.io/pid-pressure",
    ("NetworkUnavailable", "True"): "node.kubernetes.io/network-unavailable",
}
_EVICTING = {(NOT_READY, "NoExecute"), (UNREACHABLE, "NoExecute")}
_MANAGED = _EVICTING | {(key, "NoSchedule") for key in (*_TAINT_OF_CONDITION.values(), CORDON.key)}


class ConditionTainter(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "node-controller")
        self._outage = manager.shared(Outage)
        self._nodes = manager.informer(Node)
        controller = manager.controller("node-taints", self.reconcile)
        self._rate = EvictionRate(manager, controller.enqueue)
        controller.watch(self._nodes)
        self._outage.on_change(controller.enqueue)

    async def reconcile(self, key: Key) -> None:
        if (node := self._nodes.get(key)) is None:
            return
        wanted = list(_wanted(node, evicts=self._evicts(node)))
        unwanted = _MANAGED.difference(wanted)
        taints = {(each.key, each.effect): each for each in node.spec.taints if (each.key, each.effect) not in unwanted}
        for name, effect in wanted:
            taints.setdefault((name, effect), Taint(key=name, effect=effect, time_added=self.clock.timestamp()))
        tainted = replace(node, spec=replace(node.spec, taints=tuple(taints.values())))
        await save_changes(self.client, node, tainted, guarded=True)

    def _evicts(self, node: Node) -> bool:
        if readiness(node) in ("False", "Unknown") and not self._outage.is_on:
            return any((each.key, each.effect) in _EVICTING for each in node.spec.taints) or self._rate.allows(node)
        self._rate.forget(node)
        return False


def _wanted(node: Node, *, evicts: bool) -> Iterator[tuple[str, str]]:
    for condition in node.status.conditions:
        if name := _TAINT_OF_CONDITION.get((condition.type, condition.status)):
            yield name, "NoSchedule"
            if condition.type == "Ready" and evicts:
                yield name, "NoExecute"
    if node.spec.unschedulable:
        yield CORDON.key, "NoSchedule"

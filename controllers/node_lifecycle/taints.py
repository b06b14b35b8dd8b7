"""Keeps a node's `node.kubernetes.io/` taints in step with its conditions and its cordon."""

from collections.abc import Iterator

from minikube_py.api import Key, replace
from minikube_py.api.rules.nodes import CORDON, NOT_READY, UNREACHABLE
from minikube_py.api.types.core_v1 import Node, Taint
from minikube_py.runtime import Manager, save_changes

from ..shared.base import Loop
from .outage import Outage

_TAINT_OF_CONDITION = {
    ("Ready", "False"): NOT_READY,
    ("Ready", "Unknown"): UNREACHABLE,
    ("MemoryPressure", "True"): "node.kubernetes.io/memory-pressure",
    ("DiskPressure", "True"): "node.kubernetes.io/disk-pressure",
    ("PIDPressure", "True"): "node.kubernetes.io/pid-pressure",
    ("NetworkUnavailable", "True"): "node.kubernetes.io/network-unavailable",
}
_MANAGED = {
    *((key, "NoSchedule") for key in (*_TAINT_OF_CONDITION.values(), CORDON.key)),
    *((key, "NoExecute") for (kind, _), key in _TAINT_OF_CONDITION.items() if kind == "Ready"),
}


class ConditionTainter(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "node-controller")
        self._outage = manager.shared(Outage)
        self._nodes = manager.informer(Node)
        controller = manager.controller("node-taints", self.reconcile)
        controller.watch(self._nodes)
        self._outage.on_change(controller.enqueue)

    async def reconcile(self, key: Key) -> None:
        if (node := self._nodes.get(key)) is None:
            return
        wanted = list(self._wanted(node))
        unwanted = _MANAGED.difference(wanted)
        taints = {(each.key, each.effect): each for each in node.spec.taints if (each.key, each.effect) not in unwanted}
        for name, effect in wanted:
            taints.setdefault((name, effect), Taint(key=name, effect=effect, time_added=self.clock.timestamp()))
        tainted = replace(node, spec=replace(node.spec, taints=tuple(taints.values())))
        await save_changes(self.client, node, tainted, guarded=True)

    def _wanted(self, node: Node) -> Iterator[tuple[str, str]]:
        for condition in node.status.conditions:
            if name := _TAINT_OF_CONDITION.get((condition.type, condition.status)):
                yield name, "NoSchedule"
                if condition.type == "Ready" and not self._outage.is_on:
                    yield name, "NoExecute"
        if node.spec.unschedulable:
            yield CORDON.key, "NoSchedule"

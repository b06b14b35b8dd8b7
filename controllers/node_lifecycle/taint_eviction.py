"""The taint eviction controller: it deletes pods that do not, or no longer, tolerate their node's NoExecute taint."""

from contextlib import suppress
from math import inf

from minikube_py.api import Key, NotFound
from minikube_py.api.rules.disruption import as_disruption_target
from minikube_py.api.rules.pods import tolerates
from minikube_py.api.types.core_v1 import Node, Pod, Taint
from minikube_py.runtime import Clock, Manager, save_changes
from minikube_py.runtime.index import by_node

from ..shared.base import Loop

_EVENT = "TaintManagerEviction"
_LONGEST_TIMER_SECONDS = 365 * 86400  # A toleration may be longer than any timer can be.


class Countdowns:
    """Each pod's time until deletion. It is kept in memory, as in Kubernetes, so that downtime does not count."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._began: dict[Key, tuple[str, float]] = {}

    def remaining(self, pod: Pod, seconds: float) -> float:
        """What is left of `seconds`, counted from the first call for this pod."""
        now = self._clock.now()
        if pod.key not in self._began or self._began[pod.key][0] != pod.metadata.uid:
            self._began[pod.key] = pod.metadata.uid, now
        return self._began[pod.key][1] + seconds - now

    def cancel(self, key: Key) -> bool:
        """Stops the pod's countdown, and returns whether it had one."""
        return self._began.pop(key, None) is not None


class TaintEvictionController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "taint-eviction-controller")
        self._pods = manager.informer(Pod)
        self._pods_on = self._pods.index(by_node)
        self._taints: dict[str, list[Taint]] = {}  # The NoExecute taints of the nodes that have any.
        self._countdowns = Countdowns(self.clock)
        self._controller = manager.controller(self.name, self.reconcile)
        manager.informer(Node).on_change(self._node_changed)
        self._pods.on_change(self._pod_changed)

    def _node_changed(self, old: Node | None, new: Node | None) -> None:
        if (node := new or old) is None:
            return
        name = node.metadata.name
        before = self._taints.pop(name, [])
        if taints := [each for each in (new.spec.taints if new else ()) if each.effect == "NoExecute"]:
            self._taints[name] = taints
        if taints != before:
            for pod in self._pods_on[name]:
                self._controller.enqueue(pod.key)

    def _pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        if self._taints and (pod := new or old) and pod.spec.node_name in self._taints:
            self._controller.enqueue(pod.key)

    async def reconcile(self, key: Key) -> float | None:
        if (pod := self._pods.get(key)) is None or pod.is_deleting:
            self._countdowns.cancel(key)
            return None
        tolerated = min(
            (_toleration_seconds(pod, taint) for taint in self._taints.get(pod.spec.node_name, ())), default=inf
        )
        if tolerated == inf:
            if self._countdowns.cancel(key):
                self.events.normal(pod, _EVENT, f"Cancelling deletion of Pod {key.namespace}/{key.name}")
            return None
        if (remaining := self._countdowns.remaining(pod, tolerated)) > 0:
            return min(remaining, _LONGEST_TIMER_SECONDS)
        why = "Taint manager: deleting due to NoExecute taint"
        marked = as_disruption_target(pod, "DeletionByTaintManager", why, self.clock.timestamp())
        with suppress(NotFound):
            await save_changes(self.client, pod, marked, subresource="status", guarded=True)
            await self.client.delete(Pod, key.name, key.namespace, uid=pod.metadata.uid)
            self.events.normal(pod, _EVENT, f"Marking for deletion Pod {key.namespace}/{key.name}")
        return None


def _toleration_seconds(pod: Pod, taint: Taint) -> float:
    """How long the pod tolerates the taint. The first toleration that matches decides."""
    for toleration in pod.spec.tolerations:
        if tolerates(toleration, taint):
            return inf if toleration.toleration_seconds is None else toleration.toleration_seconds
    return 0

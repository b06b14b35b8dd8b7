"""The pod garbage collector: it deletes pods whose node is gone or out of service, or that never had a node.

It also deletes the oldest finished pods when there are too many.
"""

from contextlib import suppress

from minikube_py.api import Key, NotFound, replace
from minikube_py.api.rules.disruption import as_disruption_target
from minikube_py.api.rules.nodes import readiness
from minikube_py.api.rules.pods import is_finished
from minikube_py.api.types.core_v1 import Node, Pod
from minikube_py.runtime import Manager, save_changes
from minikube_py.runtime.index import by_node

from ..shared.base import Loop, delete_all
from .taint_eviction import Countdowns

MISSING_NODE_SECONDS = 40  # A node that is only registering again keeps its pods.
UNSCHEDULED_SECONDS = 20
MOST_FINISHED = 12_500
TRIM_SECONDS = 20
_OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"


class PodGarbageCollector(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "pod-garbage-collector")
        self._nodes = manager.informer(Node)
        self._pods = manager.informer(Pod)
        self._pods_on = self._pods.index(by_node)
        self._in_service: set[str] = set()
        self._countdowns = Countdowns(self.clock)
        self._controller = manager.controller(self.name, self.reconcile)
        self._finished: dict[Key, Pod] = {}
        self._trimming = manager.controller("finished-pod-collector", self._trim)
        self._nodes.on_change(self._node_changed)
        self._pods.on_change(self._pod_changed)

    def _node_changed(self, old: Node | None, new: Node | None) -> None:
        if (node := new or old) is None:
            return
        name = node.metadata.name
        if new is None or _is_out_of_service(new):
            self._in_service.discard(name)
        elif name in self._in_service:
            return
        else:
            self._in_service.add(name)
        for pod in self._pods_on[name]:
            self._controller.enqueue(pod.key)

    def _pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        if new and is_finished(new) and not new.is_deleting:
            self._finished[new.key] = new
            if len(self._finished) > MOST_FINISHED:
                self._trimming.queue.add_after("all", TRIM_SECONDS)
        elif old and self._finished:
            self._finished.pop(old.key, None)
        pod = new or old
        if pod and pod.spec.node_name not in self._in_service and (pod.spec.node_name or pod.is_deleting):
            self._controller.enqueue(pod.key)

    async def _trim(self, _: str) -> None:
        """Deletes the finished pods past the limit: evicted ones first, and then the oldest."""
        pods = sorted(
            self._finished.values(),
            key=lambda pod: (pod.status.reason != "Evicted", pod.metadata.creation_timestamp or ""),
        )
        await delete_all(self.client, pods[:-MOST_FINISHED])

    async def reconcile(self, key: Key) -> float | None:
        if (pod := self._pods.get(key)) is None or (wait := self._wait_before_collecting(pod)) is None:
            self._countdowns.cancel(key)
            return None
        if (remaining := self._countdowns.remaining(pod, wait)) > 0:
            return remaining
        ended, name = pod, pod.spec.node_name
        if name and self._nodes.get(Key("", name)) is None:
            if await self.client.find(Node, name):
                return None  # The cache is behind, and will bring the pod back here as it catches up.
            ended = as_disruption_target(pod, "DeletionByPodGC", "PodGC: node no longer exists", self.clock.timestamp())
        with suppress(NotFound):
            if not is_finished(pod):
                ended = replace(ended, status=replace(ended.status, phase="Failed"))
                await save_changes(self.client, pod, ended, subresource="status", guarded=True)
            await self.client.delete(Pod, key.name, key.namespace, uid=pod.metadata.uid, grace_seconds=0)
        return None

    def _wait_before_collecting(self, pod: Pod) -> float | None:
        """The seconds to wait before the pod is deleted, or None if it is to be left alone."""
        if is_finished(pod) and pod.metadata.deletion_grace_period_seconds == 0:
            return None  # Only finalizers hold it.
        if not pod.spec.node_name:
            return UNSCHEDULED_SECONDS if pod.is_deleting else None
        if (node := self._nodes.get(Key("", pod.spec.node_name))) is None:
            return MISSING_NODE_SECONDS
        return 0 if pod.is_deleting and _is_out_of_service(node) else None


def _is_out_of_service(node: Node) -> bool:
    return readiness(node) != "True" and any(each.key == _OUT_OF_SERVICE for each in node.spec.taints)

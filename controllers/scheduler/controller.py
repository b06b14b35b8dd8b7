"""Follows pods and nodes, and binds each pending pod or says why it cannot."""

from minikube_py.api import ApiError, Conflict, Key, NotFound, ObjectMeta, controller_of, encode, replace
from minikube_py.api.objects import find_condition, with_condition
from minikube_py.api.pods import is_finished
from minikube_py.api.types.core_v1 import Binding, Node, ObjectReference, Pod, PodCondition
from minikube_py.runtime import Manager, save_changes

from ..common import Loop
from .cluster import Cluster, Placement, demand_of
from .framework import Subject
from .peers import Peers
from .ranking import Ranking

SCHEDULER_NAME = "default-scheduler"
_MOST_RANKINGS = 512


class Scheduler(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, SCHEDULER_NAME, "kube-scheduler")
        self._cluster = Cluster()
        self._peers = Peers(manager)
        self._rankings: dict[bytes, Ranking] = {}
        self._rankings_epoch = 0
        self._unschedulable: dict[Key, None] = {}
        self._pods = manager.informer(Pod)
        self._controller = manager.controller(self.name, self.reconcile, workers=256, priority=self._priority)
        self._pods.on_change(self._pod_changed)
        manager.informer(Node).on_change(self._node_changed)

    async def reconcile(self, key: Key) -> None:
        pod = self._pods.get(key)
        if pod is None or not _awaits_us(pod) or pod.metadata.uid in self._cluster.placements:
            return
        ranking = self._ranking(pod)
        if (node := ranking.best_node(self.random)) is None:
            self._unschedulable[key] = None
            await self._report(pod, ranking.why_none_fits())
            return
        # With no await since the choice, the next pod already finds this room taken.
        self._cluster.place(Placement(pod, node, ranking.subject.demand))
        try:
            await self._bind(pod, node)
        except (Conflict, NotFound):
            return  # It is bound already, or on its way out. The informer will say which, and set the count right.
        except ApiError:
            if (cached := self._pods.get(key)) and not cached.spec.node_name:
                self._vacate(pod)
            raise
        self.events.normal(pod, "Scheduled", f"Successfully assigned {key} to {node}")

    def _ranking(self, pod: Pod) -> Ranking:
        if len(self._rankings) >= _MOST_RANKINGS:
            self._cluster.begin_epoch()
        if self._rankings_epoch != self._cluster.epoch:
            self._rankings_epoch = self._cluster.epoch
            self._rankings.clear()
        likeness = encode((pod.metadata.namespace, pod.metadata.labels, controller_of(pod), pod.spec))
        if likeness not in self._rankings:
            self._rankings[likeness] = Ranking(Subject(pod, demand_of(pod.spec), self._peers.of(pod), self._cluster))
        return self._rankings[likeness]

    async def _bind(self, pod: Pod, node: str) -> None:
        namespace, name = pod.key
        binding = Binding(
            metadata=ObjectMeta(name=name, namespace=namespace, uid=pod.metadata.uid),
            target=ObjectReference(kind="Node", name=node),
        )
        options = {"name": name, "subresource": "binding", "body": encode(binding), "view": "none"}
        await self.client.send(self.client.request("create", Pod, namespace, **options))

    async def _report(self, pod: Pod, message: str) -> None:
        current = find_condition(pod.status.conditions, "PodScheduled")
        condition = PodCondition(
            type="PodScheduled",
            status="False",
            reason="Unschedulable",
            message=message,
            observed_generation=pod.metadata.generation,
            last_transition_time=current.last_transition_time if current else self.clock.timestamp(),
        )
        if condition != current:
            self.events.warning(pod, "FailedScheduling", message)
            status = replace(pod.status, conditions=with_condition(pod.status.conditions, condition))
            await save_changes(self.client, pod, replace(pod, status=status), subresource="status", guarded=True)

    def _priority(self, key: Key) -> int:
        return (pod.spec.priority or 0) if (pod := self._pods.get(key)) else 0

    def _pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        if new is None or is_finished(new):
            self._vacate(new or old)
        elif new.spec.node_name:
            placed = self._cluster.placements.get(new.metadata.uid)
            if placed is None or placed.node != new.spec.node_name or _weighs_differently(placed.pod, new):
                self._cluster.place(Placement(new, new.spec.node_name, demand_of(new.spec)))
                if placed is not None:
                    self._retry_unschedulable()
        elif _awaits_us(new) and (old is None or (old.spec, old.metadata.labels) != (new.spec, new.metadata.labels)):
            self._controller.enqueue(new.key)

    def _vacate(self, pod: Pod | None) -> None:
        assert pod is not None
        self._unschedulable.pop(pod.key, None)
        if self._cluster.remove(pod.metadata.uid):
            self._retry_unschedulable()

    def _node_changed(self, old: Node | None, new: Node | None) -> None:
        if new is None:
            assert old is not None
            self._cluster.remove_node(old.metadata.name)
        elif old is None or _what_matters(old) != _what_matters(new):
            self._cluster.set_node(new)
        else:
            return
        self._retry_unschedulable()

    def _retry_unschedulable(self) -> None:
        waiting, self._unschedulable = self._unschedulable, {}
        for key in waiting:
            self._controller.enqueue(key)


def _awaits_us(pod: Pod) -> bool:
    spec = pod.spec
    is_ours = spec.scheduler_name == SCHEDULER_NAME and not spec.node_name
    return is_ours and not spec.scheduling_gates and not pod.is_deleting and not is_finished(pod)


def _weighs_differently(old: Pod, new: Pod) -> bool:
    return (
        old.metadata.labels != new.metadata.labels
        or old.metadata.deletion_timestamp != new.metadata.deletion_timestamp
        or old.metadata.generation != new.metadata.generation  # Such as a resize.
    )


def _what_matters(node: Node) -> tuple[object, ...]:
    return node.metadata.labels, node.spec, node.status.allocatable

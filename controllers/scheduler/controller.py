"""Follows pods and nodes, and binds each pending pod, makes room for it, or says why it cannot."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress

from minikube_py.api import ApiError, Conflict, Key, NotFound, ObjectMeta, encode, replace
from minikube_py.api.meta.objects import find_condition, with_condition
from minikube_py.api.rules.disruption import as_disruption_target
from minikube_py.api.rules.pods import is_finished
from minikube_py.api.rules.volumes import claim_names
from minikube_py.api.types.core_v1 import Binding, Namespace, Node, ObjectReference, Pod, PodCondition
from minikube_py.runtime import Manager, save_changes

from ..shared.base import Loop, together
from .chooser import Chooser
from .cluster import Cluster
from .nodes import Placement, demand_of
from .peers import Peers
from .preemption import PREEMPTED, Plan, Preemption
from .ranking import Ranking
from .storage import ClaimTopic, Storage
from .verdicts import NO_NODES, summary, why_none_fits
from .volume_binder import PATIENCE_SECONDS, Order, VolumeBinder
from .waiting import NODES, ROOM, Waiting

SCHEDULER_NAME = "default-scheduler"
_GAVE_UP = 'running PreBind plugin "VolumeBinding": binding volumes: context deadline exceeded'


class Scheduler(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, SCHEDULER_NAME, "kube-scheduler")
        self._pods = manager.informer(Pod)
        self._controller = manager.controller(self.name, self.reconcile, workers=256, priority=self._priority)
        self._waiting = Waiting(self._controller.enqueue)
        self._cluster = Cluster()
        self._peers = Peers(manager)
        storage = self._storage = Storage(manager, self._waiting.wake)
        self._chooser = Chooser(self._cluster, storage, self.random)
        self._nominations = self._chooser.nominations
        self._preemption = Preemption(manager, self._cluster, self._chooser)
        self._volumes = VolumeBinder(self.client, storage)
        self._orders: dict[str, Order] = {}  # By the pod's UID.
        self._deciding = asyncio.Lock()  # One pod at a time, though a search for victims lets other tasks run.
        self._pods.on_change(self._pod_changed)
        manager.informer(Node).on_change(self._node_changed)
        manager.informer(Namespace).on_change(self._namespace_changed)

    async def reconcile(self, key: Key) -> float | None:
        if (pod := self._pods.get(key)) is None or not _awaits_us(pod):
            return None
        if order := self._orders.get(pod.metadata.uid):
            if order.node in self._cluster.nodes and self._volumes.is_pending(pod, order):
                if (patience := order.deadline - self.clock.now()) > 0:
                    self._await_claims(pod)
                    return patience
                self.events.warning(pod, "FailedScheduling", _GAVE_UP)
            # It is judged once more, now with its volumes, and its node comes first.
            self._vacate(pod)
            self._nominations.add(pod, order.node)
        if pod.metadata.uid not in self._cluster.placements:
            await self._schedule(pod, is_nominated_for_volumes=order is not None)
        return None

    async def _schedule(self, pod: Pod, *, is_nominated_for_volumes: bool) -> None:
        async with self._deciding:
            self._check_unchanged(pod)
            ranking = self._chooser.ranking(pod, self._peers.of(pod))
            node = self._chooser.choose(pod, ranking)
            if node or is_nominated_for_volumes:
                self._release_nomination(pod)
            writes = [] if node else await self._find_room(pod, ranking)
        if node is None:
            await together(writes)
            return
        # With no await since the choice, the next pod already finds this room taken.
        self._place(Placement(pod, node.name, ranking.subject.demand))
        try:
            if any(claim_names(pod)) and (pairings := self._volumes.pair(pod, node)):
                order = self._orders[pod.metadata.uid] = Order(node.name, pairings, self.clock.now() + PATIENCE_SECONDS)
                await self._volumes.request(order)
                self._controller.enqueue(pod.key)
            else:
                await self._bind(pod, node.name)
        except ApiError:
            cached = self._pods.get(pod.key)
            if cached and cached.metadata.uid == pod.metadata.uid and not cached.spec.node_name:
                self._vacate(pod)
            raise

    async def _bind(self, pod: Pod, node: str) -> None:
        namespace, name = pod.key
        binding = Binding(
            metadata=ObjectMeta(name=name, namespace=namespace, uid=pod.metadata.uid),
            target=ObjectReference(kind="Node", name=node),
        )
        options = {"name": name, "subresource": "binding", "body": encode(binding), "view": "none"}
        # If it is bound already, or on its way out, the informer will say which and set the count right.
        with suppress(Conflict, NotFound):
            chosen_at = self.events.moment()
            await self.client.send(self.client.request("create", Pod, namespace, **options))
            self.events.normal(pod, "Scheduled", f"Successfully assigned {pod.key} to {node}", at=chosen_at)

    def _await_claims(self, pod: Pod) -> None:
        self._waiting.add(pod.key, [ClaimTopic(Key(pod.metadata.namespace, name)) for name in claim_names(pod)])

    async def _find_room(self, pod: Pod, ranking: Ranking) -> list[Awaitable[None]]:
        """Nominates a node if preemption can free one. Gives the writes that evict its victims and report."""
        refusals = [refusal for refusal, _, _ in ranking.refusals()]
        plan, before = None, (self._cluster.version, self._storage.version)
        if not (about_preemption := self._preemption.why_not_eligible(pod, ranking)):
            found = await self._preemption.plan(pod, ranking)
            self._check_unchanged(pod)
            if (self._cluster.version, self._storage.version) != before:
                self._controller.enqueue(pod.key)  # What it is about to wait for may have happened during the search.
            if isinstance(found, Plan):
                self._nominate(pod, (plan := found).node)
            else:
                about_preemption = summary(len(self._cluster.nodes), found)
                self._release_nomination(pod)
        topics = [topic for each in refusals for topic in (*each.awaits, *[ROOM] * each.curable)]
        self._waiting.add(pod.key, topics)
        message = why_none_fits(ranking, about_preemption) if self._cluster.nodes else NO_NODES
        evictions = [self._preempt(victim, pod, plan.node) for victim in plan.victims] if plan else []
        return [self._report(pod, message), *evictions]

    def _check_unchanged(self, pod: Pod) -> None:
        if self._pods.get(pod.key) is not pod:
            raise Conflict("the pod changed while it was being scheduled")

    def _nominate(self, pod: Pod, node: str) -> None:
        self._release_nomination(pod)
        for other in self._nominations.on(node):
            if other.demand.priority < (pod.spec.priority or 0):
                self._nominations.drop(other.pod)
                self._controller.enqueue(other.pod.key)
        self._nominations.add(pod, node)

    def _release_nomination(self, pod: Pod) -> None:
        if self._nominations.drop(pod):
            self._waiting.wake(ROOM)

    async def _preempt(self, victim: Pod, pod: Pod, node: str) -> None:
        message = f"{SCHEDULER_NAME}: preempting to accommodate a higher priority pod"
        marked = as_disruption_target(victim, PREEMPTED, message, self.clock.timestamp())
        if marked != victim or not victim.is_deleting:
            with suppress(NotFound):
                await save_changes(self.client, victim, marked, subresource="status", guarded=True)
                await self.client.delete(Pod, victim.metadata.name, victim.metadata.namespace, uid=victim.metadata.uid)
                self.events.normal(victim, "Preempted", f"Preempted by pod {pod.metadata.uid} on node {node}")

    async def _report(self, pod: Pod, message: str) -> None:
        current = find_condition(pod.status.conditions, "PodScheduled")
        condition = PodCondition(
            type="PodScheduled",
            status="False",
            reason="Unschedulable",
            message=message,
            observed_generation=pod.metadata.generation,
            last_transition_time=(current and current.last_transition_time) or self.clock.timestamp(),
        )
        conditions = with_condition(pod.status.conditions, condition)
        status = replace(pod.status, conditions=conditions, nominated_node_name=self._nominations.node_of(pod))
        await save_changes(self.client, pod, replace(pod, status=status), subresource="status", guarded=True)
        if condition != current:
            self.events.warning(pod, "FailedScheduling", message)

    def _priority(self, key: Key) -> int:
        return (pod.spec.priority or 0) if (pod := self._pods.get(key)) else 0

    def _pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        if new is None or is_finished(new) or (new.is_deleting and not new.spec.node_name):
            gone = new or old
            assert gone is not None
            self._vacate(gone)
        elif new.spec.node_name:
            placed = self._cluster.placements.get(new.metadata.uid)
            if placed is None or new.metadata.uid in self._orders or not _stands(placed, new):
                self._vacate(new)
                self._place(Placement(new, new.spec.node_name, demand_of(new)))
        elif _awaits_us(new) and (old is None or (old.spec, old.metadata.labels) != (new.spec, new.metadata.labels)):
            if node := new.status.nominated_node_name if old is None else self._nominations.node_of(new):
                self._nominations.add(new, node)
            self._controller.enqueue(new.key)

    def _place(self, placement: Placement) -> None:
        self._cluster.place(placement)
        if self._waiting:
            self._waiting.drop(placement.pod.key)
            self._waiting.wake(*self._cluster.anchors(placement.pod))

    def _vacate(self, pod: Pod) -> None:
        self._waiting.drop(pod.key)
        self._release_nomination(pod)
        if order := self._orders.pop(pod.metadata.uid, None):
            self._volumes.close(order)
        if (placement := self._cluster.remove(pod.metadata.uid)) and self._waiting:
            self._waiting.wake(ROOM, *self._cluster.anchors(placement.pod))

    def _node_changed(self, old: Node | None, new: Node | None) -> None:
        if new is None:
            assert old is not None
            self._cluster.remove_node(old.metadata.name)
        elif old is None or _what_matters(old) != _what_matters(new):
            self._cluster.set_node(new)
        else:
            return
        self._waiting.wake(NODES)

    def _namespace_changed(self, old: Namespace | None, new: Namespace | None) -> None:
        namespace = new or old
        assert namespace is not None
        is_same = old and new and old.metadata.labels == new.metadata.labels
        if not is_same and self._cluster.set_namespace(namespace.metadata.name, new.metadata.labels if new else None):
            self._waiting.wake(NODES)


def _awaits_us(pod: Pod) -> bool:
    spec = pod.spec
    is_ours = spec.scheduler_name == SCHEDULER_NAME and not spec.node_name
    return is_ours and not spec.scheduling_gates and not pod.is_deleting and not is_finished(pod)


def _stands(placement: Placement, new: Pod) -> bool:
    old = placement.pod
    return (
        placement.node == new.spec.node_name
        and old.metadata.labels == new.metadata.labels
        and old.metadata.deletion_timestamp == new.metadata.deletion_timestamp
        and old.metadata.generation == new.metadata.generation  # It moves with a resize.
    )


def _what_matters(node: Node) -> tuple[object, ...]:
    return node.metadata.labels, node.spec, node.status.allocatable

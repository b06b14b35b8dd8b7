"""The scheduling cycle, as in kube-scheduler: filter the nodes, score those that fit, select the best, bind the pod.

The steps work on groups of nodes that no plugin can tell apart, which `equivalence.py` keeps from pod to pod.
"""

import asyncio
from contextlib import suppress
from random import Random

from minikube_py.api import ApiError, Conflict, Key, NotFound, ObjectMeta, encode
from minikube_py.api.rules.volumes import claim_names
from minikube_py.api.scheduling.node_info import NodeInfo, PodInfo
from minikube_py.api.scheduling.volume_cache import ClaimChanged
from minikube_py.api.types.core_v1 import Binding, ObjectReference, Pod
from minikube_py.runtime import Manager
from minikube_py.runtime.tasks import together

from ..shared.base import Loop
from .equivalence import EquivalenceCache, EquivalenceClass, NodeGroup
from .failure import FailureHandler
from .nominator import Nominator
from .state import SCHEDULER_NAME, DefaultSelectors, SchedulerState, needs_scheduling
from .volume_binder import BIND_TIMEOUT_SECONDS, PendingVolumes, VolumeBinder

_VOLUMES_TIMED_OUT = 'running PreBind plugin "VolumeBinding": binding volumes: context deadline exceeded'


def filter_nodes(pod_class: EquivalenceClass) -> list[NodeGroup]:
    """The nodes that pass every filter. A large cluster is sampled, and the sample grows until a node fits."""
    while True:
        feasible = [group for group in pod_class.groups if pod_class.rejection_of(group) is None]
        if feasible or not pod_class.sample_more():
            return feasible


def score_nodes(pod_class: EquivalenceClass, feasible: list[NodeGroup]) -> list[int]:
    """The weighted sum of the plugins' scores, for each group."""
    totals = [group.observed.plain_score for group in feasible]
    sizes = [len(group.nodes) for group in feasible]
    for position, (weight, _, normalize) in enumerate(pod_class.normalizers):
        scores = normalize([group.observed.to_normalize[position] for group in feasible], sizes)
        totals = [total + weight * score for total, score in zip(totals, scores, strict=True)]
    return totals


def select_node(feasible: list[NodeGroup], scores: list[int], random: Random) -> NodeInfo:
    """A node with the highest score. Ties between groups are broken at random."""
    highest = max(scores)
    winners = [group for group, score in zip(feasible, scores, strict=True) if score == highest]
    return next(iter(random.choice(winners).nodes))


def find_node(pod: Pod, pod_class: EquivalenceClass, nominator: Nominator, random: Random) -> NodeInfo | None:
    """The best node for the pod, or None if it fits nowhere. A node that was nominated for the pod comes first."""
    filters = pod_class.filters
    nominated = filters.state.cache.nodes.get(nominator.node_of(pod))
    if nominated and nominator.check(pod, filters, nominated) is None:
        return nominated
    while feasible := filter_nodes(pod_class):
        scores = score_nodes(pod_class, feasible)
        node = select_node(feasible, scores, random)
        if (rejection := nominator.check_with_nominees(pod, filters, node)) is None:
            return node
        pod_class.set_aside(node, rejection._replace(resolvable=True))  # Its room is held for another pod.
    return None


class Scheduler(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, SCHEDULER_NAME, "kube-scheduler")
        self._pods = manager.informer(Pod)
        self._controller = manager.controller(self.name, self.reconcile, workers=256, priority=self._priority)
        self._default_selectors = DefaultSelectors(manager)
        state = self._state = SchedulerState(manager, self._controller.enqueue)
        self._equivalence = EquivalenceCache(state.cache, state.volumes, self.random)
        self._failures = FailureHandler(self, manager, state)
        self._volume_binder = VolumeBinder(self.client, state.volumes)
        self._choosing = asyncio.Lock()  # Nodes are chosen for one pod at a time. Bindings run concurrently.

    async def reconcile(self, key: Key) -> float | None:
        try:
            return await self._attempt(key)
        finally:
            self._state.unschedulable.attempted(key)

    async def _attempt(self, key: Key) -> float | None:
        if (pod := self._pods.get(key)) is None or not needs_scheduling(pod):
            return None
        pending = self._state.pending_volumes.get(pod.metadata.uid)
        if pending and (seconds := self._wait_for_volumes(pod, pending)):
            return seconds
        if pod.metadata.uid not in self._state.cache.pods:
            await self._schedule_one(pod, waited_for_volumes=pending is not None)
        return None

    async def _schedule_one(self, pod: Pod, *, waited_for_volumes: bool) -> None:
        state = self._state
        async with self._choosing:
            state.check_unchanged(pod)
            pod_class = self._equivalence.class_of(pod, self._default_selectors.of(pod))
            node = find_node(pod, pod_class, state.nominator, self.random)
            if node or waited_for_volumes:
                state.release_nomination(pod)
            writes = [] if node else await self._failures.handle(pod, pod_class)
        if node is None:
            await together(writes)
            return
        # There is no await between the choice and this, so the next pod already finds the room taken.
        state.assume(PodInfo(pod, node.name, pod_class.filters.state.requirements))
        try:
            if any(claim_names(pod)) and (bindings := self._volume_binder.find_volumes(pod, node)):
                pending = PendingVolumes(node.name, bindings, self.clock.now() + BIND_TIMEOUT_SECONDS)
                state.pending_volumes[pod.metadata.uid] = pending
                await self._volume_binder.request(pending)
                self._controller.enqueue(pod.key)
            else:
                await self._bind(pod, node.name)
        except ApiError:
            cached = self._pods.get(pod.key)
            if cached and cached.metadata.uid == pod.metadata.uid and not cached.spec.node_name:
                state.forget(pod)
            raise

    async def _bind(self, pod: Pod, node: str) -> None:
        """Posts to the pod's `binding` subresource, which sets `spec.nodeName`."""
        namespace, name = pod.key
        binding = Binding(
            metadata=ObjectMeta(name=name, namespace=namespace, uid=pod.metadata.uid),
            target=ObjectReference(kind="Node", name=node),
        )
        options = {"name": name, "subresource": "binding", "body": encode(binding), "view": "none"}
        # If the pod is already bound or deleted, the informer will report that and correct the cache.
        with suppress(Conflict, NotFound):
            chosen_at = self.events.moment()
            await self.client.send(self.client.request("create", Pod, namespace, **options))
            self.events.normal(pod, "Scheduled", f"Successfully assigned {pod.key} to {node}", at=chosen_at)

    def _wait_for_volumes(self, pod: Pod, pending: PendingVolumes) -> float | None:
        """The seconds left to wait for the pod's claims, or None if the pod is now to be scheduled again."""
        state = self._state
        if pending.node in state.cache.nodes and self._volume_binder.is_pending(pod, pending):
            if (seconds := pending.deadline - self.clock.now()) > 0:
                claims = (Key(pod.metadata.namespace, name) for name in claim_names(pod))
                state.unschedulable.add(pod.key, pod.spec.priority or 0, map(ClaimChanged, claims))
                return seconds
            self.events.warning(pod, "FailedScheduling", _VOLUMES_TIMED_OUT)
        state.forget(pod)
        state.nominator.add(pod, pending.node)
        return None

    def _priority(self, key: Key) -> int:
        return (pod.spec.priority or 0) if (pod := self._pods.get(key)) else 0

"""Handles a pod that fits nowhere: tries preemption, files the pod for a retry, and reports in Kubernetes' words."""

from collections import Counter
from collections.abc import Awaitable
from contextlib import suppress

from minikube_py.api import Key, NotFound, replace
from minikube_py.api.meta.conditions import set_condition
from minikube_py.api.meta.objects import find_condition
from minikube_py.api.rules.disruption import as_disruption_target
from minikube_py.api.rules.volumes import claim_names
from minikube_py.api.types.core_v1 import Pod, PodCondition
from minikube_py.runtime import Manager, save_changes

from ..shared.base import Loop
from .equivalence import EquivalenceClass, likeness_of
from .preemption import PREEMPTED, Candidate, Preemption
from .state import SCHEDULER_NAME, SchedulerState, needs_scheduling
from .unschedulable import POD_REMOVED

_REPEAT_SECONDS = 300


class FailureHandler:
    def __init__(self, scheduler: Loop, manager: Manager, state: SchedulerState) -> None:
        self._client, self._clock, self._events = scheduler.client, scheduler.clock, scheduler.events
        self._state = state
        self._preemption = Preemption(manager, state.cache, state.nominator)
        self._pods = manager.informer(Pod)
        self._repeats = manager.controller("failed-scheduling", self._repeat_event)

    async def handle(self, pod: Pod, pod_class: EquivalenceClass) -> list[Awaitable[None]]:
        """Nominates a node if preemption can free one. Returns the writes that report and that evict the victims."""
        state = self._state
        rejections = [rejection for rejection, _, _ in pod_class.rejections()]
        candidate, before = None, (state.cache.version, state.volumes.version)
        if not (about_preemption := self._preemption.why_not_eligible(pod, pod_class)):
            found = await self._preemption.find_candidate(pod, pod_class)
            state.check_unchanged(pod)
            if (state.cache.version, state.volumes.version) != before:
                state.enqueue(pod.key)  # The event that the pod will wait for may have happened during the search.
            if isinstance(found, Candidate):
                state.nominate(pod, (candidate := found).node)
            else:
                about_preemption = _summary(len(state.cache.nodes), found)
                state.release_nomination(pod)
        events = [event for each in rejections for event in (*each.retry_on, *[POD_REMOVED] * each.resolvable)]
        message = _message(len(state.cache.nodes), pod_class, about_preemption)
        # A pod has room of its own if it is nominated, and may have volumes of its own if it has claims.
        is_special = state.nominator.node_of(pod) or any(claim_names(pod))
        state.unschedulable.add(
            pod.key, pod.spec.priority or 0, events, None if is_special else (likeness_of(pod), message)
        )
        evictions = [self._evict(victim, pod, candidate.node) for victim in candidate.victims] if candidate else []
        return [self._report(pod, message), *evictions]

    async def _evict(self, victim: Pod, pod: Pod, node: str) -> None:
        message = f"{SCHEDULER_NAME}: preempting to accommodate a higher priority pod"
        marked = as_disruption_target(victim, PREEMPTED, message, self._clock.timestamp())
        if marked != victim or not victim.is_deleting:
            with suppress(NotFound):
                await save_changes(self._client, victim, marked, subresource="status", guarded=True)
                await self._client.delete(Pod, victim.metadata.name, victim.metadata.namespace, uid=victim.metadata.uid)
                self._events.normal(victim, "Preempted", f"Preempted by pod {pod.metadata.uid} on node {node}")

    async def _report(self, pod: Pod, message: str) -> None:
        condition = PodCondition(
            type="PodScheduled",
            status="False",
            reason="Unschedulable",
            message=message,
            observed_generation=pod.metadata.generation,
            last_transition_time=self._clock.timestamp(),
        )
        conditions = set_condition(pod.status.conditions, condition)
        status = replace(pod.status, conditions=conditions, nominated_node_name=self._state.nominator.node_of(pod))
        await save_changes(self._client, pod, replace(pod, status=status), subresource="status", guarded=True)
        if conditions != pod.status.conditions:
            self._events.warning(pod, "FailedScheduling", message)
        self._repeats.queue.add_after(pod.key, _REPEAT_SECONDS)

    async def _repeat_event(self, key: Key) -> float | None:
        """Keeps the event from expiring, as kube-scheduler's periodic retry does."""
        pod = self._pods.get(key)
        if not (pod and needs_scheduling(pod) and (condition := find_condition(pod.status.conditions, "PodScheduled"))):
            return None
        self._events.warning(pod, "FailedScheduling", condition.message)
        return _REPEAT_SECONDS


def _message(nodes: int, pod_class: EquivalenceClass, about_preemption: str) -> str:
    """The text of kube-scheduler's FitError, such as `0/3 nodes are available: 3 Insufficient cpu.`"""
    if not nodes:
        return "no nodes available to schedule pods"
    if everywhere := pod_class.filters.rejection:
        return f"0/{nodes} nodes are available: {everywhere.reasons[0]}. not found"  # Kubernetes 1.34 ends it so.
    reasons: Counter[str] = Counter()
    for rejection, count, _ in pod_class.rejections():
        reasons.update(dict.fromkeys(rejection.reasons, count))
    tail = f" no new claims to deallocate, preemption: {about_preemption}" if about_preemption else ""
    return _summary(nodes, reasons) + tail


def _summary(nodes: int, reasons: Counter[str]) -> str:
    counted = sorted(f"{count} {reason}" for reason, count in reasons.items())
    return f"0/{nodes} nodes are available: {', '.join(counted)}."

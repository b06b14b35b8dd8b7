"""Kubernetes' DefaultPreemption plugin: finds the lower-priority pods whose eviction makes room at the least cost."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple
from weakref import WeakKeyDictionary

from minikube_py.api import Conflict, Selector
from minikube_py.api.meta.objects import find_condition
from minikube_py.api.rules.disruption import DISRUPTION_TARGET
from minikube_py.api.scheduling.cache import Cache
from minikube_py.api.scheduling.framework import Rejection
from minikube_py.api.scheduling.node_info import NodeInfo, PodInfo
from minikube_py.api.types.core_v1 import Pod
from minikube_py.api.types.policy_v1 import PodDisruptionBudget
from minikube_py.runtime import Manager
from minikube_py.runtime.index import by_namespace
from minikube_py.runtime.time_slice import TimeSlice

from .equivalence import EquivalenceClass
from .nominator import Nominator

PREEMPTED = "PreemptionByScheduler"
_NO_VICTIMS = "No preemption victims found for incoming pod"
_NOT_HELPFUL = "Preemption is not helpful for scheduling"
_ENOUGH_CANDIDATES = 100


class Candidate(NamedTuple):
    """A node on which the pod would fit once the victims are gone."""

    node: str
    victims: list[Pod]  # The most important first.
    broken_budgets: int  # How many of the victims a budget would have kept.
    cost: tuple[float, ...]  # The candidate with the lowest is chosen.


class Preemption:
    def __init__(self, manager: Manager, cache: Cache, nominator: Nominator) -> None:
        self._cache = cache
        self._nominator = nominator
        self._pods = manager.informer(Pod)
        self._budgets = manager.informer(PodDisruptionBudget).index(by_namespace)
        self._slice = TimeSlice(manager.clock)
        # For each class of pods and each node: the versions at the last dry run, and its result.
        self._results: WeakKeyDictionary[EquivalenceClass, dict[str, tuple[object, Candidate | Rejection]]] = (
            WeakKeyDictionary()
        )
        self._pods.on_change(self._forget_if_started)
        manager.informer(PodDisruptionBudget).on_change(lambda old, new: self._results.clear())

    def why_not_eligible(self, pod: Pod, pod_class: EquivalenceClass) -> str:
        if pod.spec.preemption_policy == "Never":
            return "not eligible due to preemptionPolicy=Never."
        node = self._cache.nodes.get(self._nominator.node_of(pod))
        if node is None or ((rejection := pod_class.filters.check(node)) and not rejection.resolvable):
            return ""
        if any(map(_is_being_preempted, self._lower_priority_pods(pod, node))):
            return "not eligible due to a terminating pod on the nominated node."
        return ""

    async def find_candidate(self, pod: Pod, pod_class: EquivalenceClass) -> Candidate | Counter[str]:
        """The best candidate or, if there is none, how many nodes were ruled out for each reason.

        Other tasks run during a long search. Raises `Conflict` if they change what the result depends on.
        """
        epoch, priority = self._cache.epoch, pod.spec.priority or 0
        outranks_some = min(self._cache.priorities, default=priority) < priority
        potential: list[NodeInfo] = []
        reasons: Counter[str] = Counter()
        for rejection, count, rejected in pod_class.rejections():
            if rejection.resolvable and outranks_some:
                potential += rejected
            else:
                reasons[_NO_VICTIMS if rejection.resolvable else _NOT_HELPFUL] += count
        candidates: list[Candidate] = []
        for node in potential:
            await self._slice.wait()
            if self._cache.epoch != epoch:
                raise Conflict("the nodes changed during the search for victims")
            if isinstance(found := self._candidate_on(node, pod, pod_class), Rejection):
                reasons.update(found.reasons)
                continue
            candidates.append(found)
            if len(candidates) >= _ENOUGH_CANDIDATES and not found.broken_budgets:
                break
        if not candidates:
            return reasons
        best = self._cache.nodes[min(candidates, key=attrgetter("cost")).node]
        if isinstance(candidate := self._candidate_on(best, pod, pod_class), Rejection):
            raise Conflict(f"{best.name} changed during the search for victims")
        return candidate._replace(victims=list(map(self._current, candidate.victims)))

    def _candidate_on(self, node: NodeInfo, pod: Pod, pod_class: EquivalenceClass) -> Candidate | Rejection:
        """Caches `_select_victims`: a preemption changes one node, so the others' results serve the next pod too."""
        if node.name == self._nominator.node_of(pod):
            return self._select_victims(node, pod, pod_class)  # The room held there is this pod's own.
        known = self._results.setdefault(pod_class, {})
        basis = node.version, pod_class.is_local or self._cache.pod_changes
        if node.name not in known or known[node.name][0] != basis:
            known[node.name] = basis, self._select_victims(node, pod, pod_class)
        return known[node.name][1]

    def _select_victims(self, node: NodeInfo, pod: Pod, pod_class: EquivalenceClass) -> Candidate | Rejection:
        """Removes all lower-priority pods, then puts back as many as fit, starting with those a budget protects."""
        if not (lower := sorted(self._lower_priority_pods(pod, node), key=_importance)):
            return Rejection((_NO_VICTIMS,))
        taken: dict[str, PodInfo] = {each.metadata.uid: node.pods[each.metadata.uid] for each in lower}
        with self._cache.dry_run(taken.values()):
            for uid in taken:
                self._cache.remove_pod(uid)
            if rejection := self._nominator.check(pod, pod_class.filters, node):
                return rejection
            protected = set(self._protected(lower))
            victims = []
            for each in sorted(lower, key=lambda each: each.metadata.uid not in protected):
                self._cache.add_pod(taken[each.metadata.uid])
                if self._nominator.check(pod, pod_class.filters, node):
                    self._cache.remove_pod(each.metadata.uid)
                    victims.append(each)
        if not victims:
            return Rejection((_NO_VICTIMS,))
        victims.sort(key=_importance)
        broken = sum(each.metadata.uid in protected for each in victims)
        return Candidate(node.name, victims, broken, _cost(victims, broken))

    def _forget_if_started(self, old: Pod | None, new: Pod | None) -> None:
        if self._results and old and new and old.status.start_time != new.status.start_time:
            for known in self._results.values():
                known.pop(new.spec.node_name, None)

    def _lower_priority_pods(self, pod: Pod, node: NodeInfo) -> Iterator[Pod]:
        priority = pod.spec.priority or 0
        return (
            self._current(placed) for placed, _, requirements in node.pods.values() if requirements.priority < priority
        )

    def _current(self, pod: Pod) -> Pod:
        """The latest state of a pod. The scheduler's cache and the candidates do not follow pods' status."""
        current = self._pods.get(pod.key)
        return current if current and current.metadata.uid == pod.metadata.uid else pod

    def _protected(self, pods: Iterable[Pod]) -> Iterator[str]:
        """The UIDs of the pods whose eviction would exceed a disruption budget, if all were evicted in this order."""
        spent: Counter[str] = Counter()
        for pod in pods:
            for budget in self._budgets[pod.metadata.namespace]:
                selector = Selector.of(budget.spec.selector)
                is_covered = selector and pod.metadata.labels and selector.matches(pod.metadata.labels)
                if is_covered and pod.metadata.name not in budget.status.disrupted_pods:
                    spent[budget.metadata.uid] += 1
                    if spent[budget.metadata.uid] > budget.status.disruptions_allowed:
                        yield pod.metadata.uid


def _cost(victims: list[Pod], broken_budgets: int) -> tuple[float, ...]:
    # Lifted above zero, so that one more victim always adds to the sum.
    priorities = [(victim.spec.priority or 0) + 2**31 for victim in victims]
    return broken_budgets, priorities[0], sum(priorities), len(priorities), -_started(victims[0])


def _is_being_preempted(pod: Pod) -> bool:
    target = find_condition(pod.status.conditions, DISRUPTION_TARGET)
    return pod.is_deleting and target is not None and (target.status, target.reason) == ("True", PREEMPTED)


def _started(pod: Pod) -> float:
    return pod.status.start_time.epoch if pod.status.start_time else math.inf


def _importance(pod: Pod) -> tuple[int, float]:
    return -(pod.spec.priority or 0), _started(pod)

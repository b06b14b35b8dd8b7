"""Finds the pods of lower priority whose going would do the least harm and let a pod in."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple
from weakref import WeakKeyDictionary

from minikube_py.api import Conflict, Selector
from minikube_py.api.meta.objects import find_condition
from minikube_py.api.rules.disruption import DISRUPTION_TARGET
from minikube_py.api.types.core_v1 import Pod
from minikube_py.api.types.policy_v1 import PodDisruptionBudget
from minikube_py.runtime import Manager
from minikube_py.runtime.index import by_namespace
from minikube_py.runtime.time_slice import TimeSlice

from .chooser import Chooser
from .cluster import Cluster
from .framework import Refusal
from .nodes import NodeInfo, Placement
from .ranking import Ranking

PREEMPTED = "PreemptionByScheduler"
_NO_VICTIMS = "No preemption victims found for incoming pod"
_HOPELESS = "Preemption is not helpful for scheduling"
_ENOUGH_PLANS = 100


class Plan(NamedTuple):
    node: str
    victims: list[Pod]  # The most important first.
    broken_budgets: int  # How many of the victims a budget would have kept.
    harm: tuple[float, ...]  # The plan with the least is chosen.


class Preemption:
    def __init__(self, manager: Manager, cluster: Cluster, chooser: Chooser) -> None:
        self._cluster = cluster
        self._chooser = chooser
        self._pods = manager.informer(Pod)
        self._budgets = manager.informer(PodDisruptionBudget).index(by_namespace)
        self._slice = TimeSlice(manager.clock)
        # For pods of one kind and each node, the outcome of the last try and the state that it was based on.
        self._known: WeakKeyDictionary[Ranking, dict[str, tuple[object, Plan | Refusal]]] = WeakKeyDictionary()
        self._pods.on_change(self._forget_if_started)
        manager.informer(PodDisruptionBudget).on_change(lambda old, new: self._known.clear())

    def why_not_eligible(self, pod: Pod, ranking: Ranking) -> str:
        if pod.spec.preemption_policy == "Never":
            return "not eligible due to preemptionPolicy=Never."
        node = self._cluster.nodes.get(self._chooser.nominations.node_of(pod))
        if node is None or ((refusal := ranking.check(node)) and not refusal.curable):
            return ""
        if any(map(_is_being_preempted, self._lesser_pods(pod, node))):
            return "not eligible due to a terminating pod on the nominated node."
        return ""

    async def plan(self, pod: Pod, ranking: Ranking) -> Plan | Counter[str]:
        """The best plan, or else how many nodes have each reason against one.

        Other tasks run during a long search. It raises `Conflict` if they change what the plan rests on.
        """
        epoch, priority = self._cluster.epoch, pod.spec.priority or 0
        outranks_some = min(self._cluster.priorities, default=priority) < priority
        candidates: list[NodeInfo] = []
        reasons: Counter[str] = Counter()
        for refusal, count, nodes in ranking.refusals():
            if refusal.curable and outranks_some:
                candidates += nodes
            else:
                reasons[_NO_VICTIMS if refusal.curable else _HOPELESS] += count
        plans: list[Plan] = []
        for node in candidates:
            await self._slice.wait()
            if self._cluster.epoch != epoch:
                raise Conflict("the nodes changed during the search for victims")
            if isinstance(found := self._plan_on(node, pod, ranking), Refusal):
                reasons.update(found.reasons)
                continue
            plans.append(found)
            if len(plans) >= _ENOUGH_PLANS and not found.broken_budgets:
                break
        if not plans:
            return reasons
        best = self._cluster.nodes[min(plans, key=attrgetter("harm")).node]
        if isinstance(plan := self._plan_on(best, pod, ranking), Refusal):
            raise Conflict(f"{best.name} changed during the search for victims")
        return plan._replace(victims=list(map(self._current, plan.victims)))

    def _plan_on(self, node: NodeInfo, pod: Pod, ranking: Ranking) -> Plan | Refusal:
        """A pod changes the plan for one node, so the next pod like it need not try the others again."""
        if node.name == self._chooser.nominations.node_of(pod):
            return self._try(node, pod, ranking)  # The room that is held there is its own.
        known = self._known.setdefault(ranking, {})
        basis = node.version, ranking.is_local or self._cluster.moves
        if node.name not in known or known[node.name][0] != basis:
            known[node.name] = basis, self._try(node, pod, ranking)
        return known[node.name][1]

    def _try(self, node: NodeInfo, pod: Pod, ranking: Ranking) -> Plan | Refusal:
        """Takes all the lesser pods off, and lets back as many as can stay: first those that a budget protects."""
        if not (lesser := sorted(self._lesser_pods(pod, node), key=_importance)):
            return Refusal((_NO_VICTIMS,))
        taken: dict[str, Placement] = {each.metadata.uid: node.pods[each.metadata.uid] for each in lesser}
        with self._cluster.trial(taken.values()):
            for uid in taken:
                self._cluster.remove(uid)
            if refusal := self._chooser.check(pod, ranking, node):
                return refusal
            protected = set(self._protected(lesser))
            victims = []
            for each in sorted(lesser, key=lambda each: each.metadata.uid not in protected):
                self._cluster.place(taken[each.metadata.uid])
                if self._chooser.check(pod, ranking, node):
                    self._cluster.remove(each.metadata.uid)
                    victims.append(each)
        if not victims:
            return Refusal((_NO_VICTIMS,))
        victims.sort(key=_importance)
        broken = sum(each.metadata.uid in protected for each in victims)
        return Plan(node.name, victims, broken, _harm(victims, broken))

    def _forget_if_started(self, old: Pod | None, new: Pod | None) -> None:
        if self._known and old and new and old.status.start_time != new.status.start_time:
            for known in self._known.values():
                known.pop(new.spec.node_name, None)

    def _lesser_pods(self, pod: Pod, node: NodeInfo) -> Iterator[Pod]:
        priority = pod.spec.priority or 0
        return (self._current(placed) for placed, _, demand in node.pods.values() if demand.priority < priority)

    def _current(self, pod: Pod) -> Pod:
        """Neither a placement nor a plan follows its pods' status."""
        current = self._pods.get(pod.key)
        return current if current and current.metadata.uid == pod.metadata.uid else pod

    def _protected(self, pods: Iterable[Pod]) -> Iterator[str]:
        """The UIDs of those that would overdraw a budget if all went in this order."""
        spent: Counter[str] = Counter()
        for pod in pods:
            for budget in self._budgets[pod.metadata.namespace]:
                selector = Selector.of(budget.spec.selector)
                is_covered = selector and pod.metadata.labels and selector.matches(pod.metadata.labels)
                if is_covered and pod.metadata.name not in budget.status.disrupted_pods:
                    spent[budget.metadata.uid] += 1
                    if spent[budget.metadata.uid] > budget.status.disruptions_allowed:
                        yield pod.metadata.uid


def _harm(victims: list[Pod], broken_budgets: int) -> tuple[float, ...]:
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

"""Finds the pods of lower priority whose going would do the least harm and let a pod in."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from minikube_py.api import Selector
from minikube_py.api.disruption import DISRUPTION_TARGET
from minikube_py.api.objects import find_condition
from minikube_py.api.types.core_v1 import Pod
from minikube_py.api.types.policy_v1 import PodDisruptionBudget
from minikube_py.runtime import Manager
from minikube_py.runtime.index import by_namespace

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

    def harm(self) -> tuple[float, ...]:
        # Lifted above zero, so that one more victim always adds to the sum.
        priorities = [(victim.spec.priority or 0) + 2**31 for victim in self.victims]
        return self.broken_budgets, priorities[0], sum(priorities), len(priorities), -_started(self.victims[0])


class Preemption:
    def __init__(self, manager: Manager, cluster: Cluster, chooser: Chooser) -> None:
        self._cluster = cluster
        self._chooser = chooser
        self._pods = manager.informer(Pod)
        self._budgets = manager.informer(PodDisruptionBudget).index(by_namespace)

    def why_not_eligible(self, pod: Pod, ranking: Ranking) -> str:
        if pod.spec.preemption_policy == "Never":
            return "not eligible due to preemptionPolicy=Never."
        node = self._cluster.nodes.get(self._chooser.nominations.node_of(pod))
        if node is None or ((refusal := ranking.check(node)) and not refusal.curable):
            return ""
        if any(map(_is_being_preempted, self._lesser_pods(pod, node))):
            return "not eligible due to a terminating pod on the nominated node."
        return ""

    def plan(self, pod: Pod, ranking: Ranking) -> Plan | Counter[str]:
        """The best plan, or else how many nodes have each reason against one."""
        priority = pod.spec.priority or 0
        outranks_some = min(self._cluster.priorities, default=priority) < priority
        plans: list[Plan] = []
        reasons: Counter[str] = Counter()
        for refusal, count, nodes in ranking.refusals():
            if not (refusal.curable and outranks_some):
                reasons[_NO_VICTIMS if refusal.curable else _HOPELESS] += count
                continue
            for node in nodes:
                if isinstance(found := self._plan_on(node, pod, ranking), Refusal):
                    reasons.update(found.reasons)
                    continue
                plans.append(found)
                if len(plans) >= _ENOUGH_PLANS and not found.broken_budgets:
                    return min(plans, key=Plan.harm)
        return min(plans, key=Plan.harm) if plans else reasons

    def _plan_on(self, node: NodeInfo, pod: Pod, ranking: Ranking) -> Plan | Refusal:
        """Takes all the lesser pods off, and lets back as many as can stay: first those that a budget protects."""
        if not (lesser := sorted(self._lesser_pods(pod, node), key=_importance)):
            return Refusal((_NO_VICTIMS,))
        taken: dict[str, Placement] = {each.metadata.uid: node.pods[each.metadata.uid] for each in lesser}
        try:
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
        finally:
            for uid, placement in taken.items():
                if uid not in node.pods:
                    self._cluster.place(placement)
        broken = sum(each.metadata.uid in protected for each in victims)
        return Plan(node.name, sorted(victims, key=_importance), broken) if victims else Refusal((_NO_VICTIMS,))

    def _lesser_pods(self, pod: Pod, node: NodeInfo) -> Iterator[Pod]:
        """As they are now: a placement does not follow its pod's status."""
        for placed, _, demand in node.pods.values():
            if demand.priority < (pod.spec.priority or 0):
                current = self._pods.get(placed.key)
                yield current if current and current.metadata.uid == placed.metadata.uid else placed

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


def _is_being_preempted(pod: Pod) -> bool:
    target = find_condition(pod.status.conditions, DISRUPTION_TARGET)
    return pod.is_deleting and target is not None and (target.status, target.reason) == ("True", PREEMPTED)


def _started(pod: Pod) -> float:
    return pod.status.start_time.epoch if pod.status.start_time else math.inf


def _importance(pod: Pod) -> tuple[int, float]:
    return -(pod.spec.priority or 0), _started(pod)

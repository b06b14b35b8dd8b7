"""Pure decisions for a DaemonSet: which nodes get a pod next, and which pods are deleted."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from minikube_py.api.rules.pods import is_finished, is_ready, share_of
from minikube_py.api.types.apps_v1 import DaemonSet, RollingUpdateDaemonSet
from minikube_py.api.types.core_v1 import Pod

from .census import DaemonSetCensus, Group
from .placement import Fit


@dataclass(slots=True)
class DaemonSetPlan:
    create: list[str] = field(default_factory=list)  # The names of nodes.
    delete: list[Pod] = field(default_factory=list)
    finished: list[Pod] = field(default_factory=list)  # To be deleted too, unless their node is backing off.


class _NodePods(NamedTuple):
    """The pods that a node keeps. It has both an old and a new pod only during a surge."""

    node: str
    is_wanted: bool
    old: Pod | None
    new: Pod | None
    is_crowded: bool = False  # The node has further pods, which are about to be deleted.


class Planner:
    """Plans for the nodes that are not settled, and for as many outdated ones as the update strategy could take."""

    def __init__(self, ds: DaemonSet, census: DaemonSetCensus) -> None:
        strategy, wanted = ds.spec.update_strategy, census.nodes.count(Group.WANTED)
        self._surge = self._most_unavailable = 0  # Neither allows an update under OnDelete.
        if strategy.type == "RollingUpdate":
            bounds = strategy.rolling_update or RollingUpdateDaemonSet()
            self._surge = share_of(bounds.max_surge or 0, wanted, round_up=True)
            self._most_unavailable = max(share_of(bounds.max_unavailable or 0, wanted, round_up=True), 1)
        outdated = census.nodes[Group.OUTDATED][: self._surge or self._most_unavailable]
        # Copied, since a node may change while `plan` runs in a thread.
        self.fits = {node: census.fits.get(node) for node in (*census.nodes[Group.UNSETTLED], *outdated)}
        self._pods_on, self._is_new, self._is_available = census.pods_on, census.is_new, census.is_available

    def plan(self) -> DaemonSetPlan:
        plan, surge = DaemonSetPlan(), self._surge
        slots = self._remove_misplaced(plan, may_surge=surge > 0)
        # Without a surge, a node's next pod waits until the last has stopped.
        plan.create += [
            each.node
            for each in slots
            if each.is_wanted and not (each.old or each.new) and self._is_vacant(each.node, may_surge=surge > 0)
        ]
        if surge:
            self._add_then_remove(plan, slots, surge)
        elif self._most_unavailable:
            self._remove_then_add(plan, slots, self._most_unavailable)
        return plan

    def _remove_misplaced(self, plan: DaemonSetPlan, *, may_surge: bool) -> list[_NodePods]:
        """Plans the deletions that no update strategy affects, and returns the pods that each node keeps."""
        slots = []
        for node, fit in self.fits.items():
            live = [pod for pod in self._pods_on(node) if not pod.is_deleting]
            if fit is None:
                # The pod garbage collector deletes the pods that were bound to a deleted node.
                plan.delete += [pod for pod in live if not pod.spec.node_name]
            elif fit is Fit.BARRED:
                plan.delete += live
            else:
                plan.finished += filter(is_finished, live)
                running = [pod for pod in live if not is_finished(pod)]
                keepable = running if may_surge else running[:1]
                old = next((pod for pod in keepable if not self._is_new(pod)), None)
                new = next(filter(self._is_new, keepable), None)
                plan.delete += (extra := [pod for pod in running if pod is not old and pod is not new])
                if fit is Fit.WANTED or old or new:
                    slots.append(_NodePods(node, fit is Fit.WANTED, old, new, bool(extra)))
        return slots

    def _remove_then_add(self, plan: DaemonSetPlan, slots: Iterable[_NodePods], most_unavailable: int) -> None:
        room, serving = most_unavailable, []
        for _, _, old, new, _ in slots:
            if not ((pod := old or new) and self._is_available(pod)):
                room -= 1
                plan.delete += [old] if old else []  # It is unavailable already.
            elif old:
                serving.append(old)
        plan.delete += serving[: max(room, 0)]

    def _add_then_remove(self, plan: DaemonSetPlan, slots: Iterable[_NodePods], most_surging: int) -> None:
        room = most_surging
        serving: list[str] = []
        for node, is_wanted, old, new, is_crowded in slots:
            if is_crowded:
                room -= 1
            if is_crowded or old is None:
                continue
            if not is_wanted and not new:
                plan.delete.append(old)
            elif new is None:
                (serving if self._is_available(old) else plan.create).append(node)
            else:
                room -= 1  # Until the old pod has really been deleted.
                if self._is_available(new) or not is_ready(old):
                    plan.delete.append(old)
        plan.create += serving[: max(room, 0)]

    def _is_vacant(self, node: str, *, may_surge: bool) -> bool:
        pods = self._pods_on(node)
        return all(pod.is_deleting for pod in pods) if may_surge else not pods

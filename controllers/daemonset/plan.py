"""Pure decisions for a DaemonSet: which nodes get a pod next, which pods are deleted, and what the status is."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from minikube_py.api import replace
from minikube_py.api.rules.pods import is_finished, is_ready, share_of
from minikube_py.api.types.apps_v1 import DaemonSet, DaemonSetStatus
from minikube_py.api.types.core_v1 import Pod

from ..shared.availability import Availability
from ..shared.history import revision_of
from .placement import Fit, node_of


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
    """Groups a DaemonSet's pods by node, and plans from that. `latest` is the hash of the current template."""

    def __init__(
        self, ds: DaemonSet, fits: Mapping[str, Fit], pods: Iterable[Pod], latest: str, availability: Availability
    ) -> None:
        self._ds = ds
        self._fits = fits
        self._latest = latest
        self._is_available = availability.holds
        self._wanted = [node for node, fit in fits.items() if fit is Fit.WANTED]
        self._pods: dict[str, list[Pod]] = defaultdict(list)  # On each node, the pod to keep comes first.
        for pod in sorted(pods, key=self._seniority):
            if (node := node_of(pod)) and not (pod.is_deleting and is_finished(pod)):
                self._pods[node].append(pod)

    def plan(self) -> DaemonSetPlan:
        plan, bounds = DaemonSetPlan(), self._ds.spec.update_strategy.rolling_update
        is_rolling = self._ds.spec.update_strategy.type == "RollingUpdate"
        surge = self._share(bounds.max_surge) if is_rolling and bounds else 0
        slots = self._remove_misplaced(plan, may_surge=surge > 0)
        # Without a surge, a node's next pod waits until the last has stopped.
        plan.create += [
            each.node
            for each in slots
            if each.is_wanted and not (each.old or each.new) and self._is_vacant(each.node, may_surge=surge > 0)
        ]
        if surge:
            self._add_then_remove(plan, slots, surge)
        elif is_rolling:
            self._remove_then_add(plan, slots, max(self._share(bounds.max_unavailable) if bounds else 0, 1))
        return plan

    def status(self) -> DaemonSetStatus:
        placed = [self._pods[node][0] for node in self._wanted if node in self._pods]
        available = sum(map(self._is_available, placed))
        return replace(
            self._ds.status,
            observed_generation=self._ds.metadata.generation,
            desired_number_scheduled=len(self._wanted),
            current_number_scheduled=len(placed),
            number_misscheduled=sum(self._fits.get(node) in (Fit.ALLOWED, Fit.BARRED) for node in self._pods),
            updated_number_scheduled=sum(map(self._is_new, placed)),
            number_ready=sum(map(is_ready, placed)),
            number_available=available,
            number_unavailable=len(self._wanted) - available,
        )

    def _remove_misplaced(self, plan: DaemonSetPlan, *, may_surge: bool) -> list[_NodePods]:
        """Plans the deletions that no update strategy affects, and returns the pods that each node keeps."""
        slots = [_NodePods(node, True, None, None) for node in self._wanted if node not in self._pods]
        for node, pods in self._pods.items():
            fit, live = self._fits.get(node), [pod for pod in pods if not pod.is_deleting]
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
        pods = self._pods.get(node, ())
        return all(pod.is_deleting for pod in pods) if may_surge else not pods

    def _share(self, amount: int | str | None) -> int:
        return share_of(amount or 0, len(self._wanted), round_up=True)

    def _is_new(self, pod: Pod) -> bool:
        return revision_of(pod) == self._latest

    def _seniority(self, pod: Pod) -> tuple[bool, str, bool, bool, str]:
        # Timestamps are whole seconds, and here a rollout can fall within one.
        meta = pod.metadata
        return not pod.spec.node_name, meta.creation_timestamp or "", self._is_new(pod), not is_ready(pod), meta.name

"""Keeps each PodDisruptionBudget's status. The API server lowers `disruptionsAllowed` as it grants evictions."""

from dataclasses import dataclass, field

from minikube_py.api import Key, Selector, Time, controller_of, replace
from minikube_py.api.meta.objects import condition_holds
from minikube_py.api.rules.disruption import DISRUPTION_TARGET, with_allowance
from minikube_py.api.rules.pods import is_ready, share_of
from minikube_py.api.types.core_v1 import Pod
from minikube_py.api.types.policy_v1 import PodDisruptionBudget as Budget
from minikube_py.runtime import Manager, by_namespace

from ..shared.base import Loop
from .scales import Scales, UnknownScale

# A pod whose eviction was granted, and that is not being deleted after this long, counts as healthy again.
DELETION_SECONDS = 120


@dataclass(slots=True)
class _SelectedPods:
    selector: Selector
    pods: dict[str, Pod]
    # The revisions at which evicted pods went, since a StatefulSet soon makes another of the same name.
    departures: dict[str, int] = field(default_factory=dict)


class DisruptionController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "disruption-controller")
        self._budgets = manager.informer(Budget)
        self._budgets_in = self._budgets.index(by_namespace)
        self._pods = manager.informer(Pod)
        self._selected: dict[Key, _SelectedPods] = {}
        self._controller = manager.controller(self.name, self.reconcile)
        self._scales = Scales(manager, self.client, self._enqueue_namespace)
        self._controller.watch(self._budgets)
        self._budgets.on_change(self._budget_changed)
        self._pods.on_change(self._pod_changed)

    def _enqueue_namespace(self, namespace: str) -> None:
        for budget in self._budgets_in[namespace]:
            self._controller.enqueue(budget.key)

    def _budget_changed(self, old: Budget | None, new: Budget | None) -> None:
        if old is not None and (new is None or new.spec.selector != old.spec.selector):
            self._selected.pop(old.key, None)

    def _pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        if not self._selected or (pod := new or old) is None:
            return
        meta = pod.metadata
        for budget in self._budgets_in[meta.namespace]:
            if (selected := self._selected.get(budget.key)) is None:
                continue
            if new is not None and selected.selector.matches(meta.labels):
                selected.pods[meta.name] = new
            elif selected.pods.pop(meta.name, None) is None:
                continue
            if new is None and condition_holds(pod.status.conditions, DISRUPTION_TARGET):
                selected.departures[meta.name] = int(meta.resource_version)
            self._controller.enqueue(budget.key)

    async def reconcile(self, key: Key) -> float | None:
        if (budget := self._budgets.get(key)) is None:
            return None
        selected = self._selected_by(budget)
        pods = list(selected.pods.values())
        awaited = self._awaited_deletions(budget, selected)
        try:
            expected, desired = await self._expected_and_desired(budget, pods)
        except UnknownScale as error:
            message = f"Failed to calculate the number of expected pods: {error}"
            self.events.warning(budget, "CalculateExpectedPodCountFailed", message)
            await self._save(budget, with_allowance(budget, 0, self.clock.timestamp(), failure=str(error)))
            return None
        healthy = sum(is_ready(pod) and not pod.is_deleting and pod.metadata.name not in awaited for pod in pods)
        status = replace(
            budget.status,
            observed_generation=budget.metadata.generation,
            expected_pods=expected,
            desired_healthy=desired,
            current_healthy=healthy,
            disrupted_pods=awaited,
        )
        allowed = max(healthy - desired, 0) if expected else 0
        if await self._save(budget, with_allowance(replace(budget, status=status), allowed, self.clock.timestamp())):
            self._explain(budget, pods)
        return min((each.epoch + DELETION_SECONDS - self.clock.now() for each in awaited.values()), default=None)

    def _selected_by(self, budget: Budget) -> _SelectedPods:
        """The budget's pods. The cache is searched once for each selector, and pod changes then keep the result."""
        if budget.key not in self._selected:
            selector, namespace = Selector.of(budget.spec.selector), budget.metadata.namespace
            pods = {
                pod.metadata.name: pod
                for pod in self._pods
                if pod.metadata.namespace == namespace and selector.matches(pod.metadata.labels)
            }
            self._selected[budget.key] = _SelectedPods(selector, pods)
        return self._selected[budget.key]

    def _awaited_deletions(self, budget: Budget, selected: _SelectedPods) -> dict[str, Time]:
        """The granted evictions that the pods do not show yet."""
        revision = int(budget.metadata.resource_version)
        selected.departures = {name: went for name, went in selected.departures.items() if went > revision}
        awaited = {}
        for name, granted in budget.status.disrupted_pods.items():
            if (pod := selected.pods.get(name)) is None or pod.is_deleting or name in selected.departures:
                continue
            if self.clock.now() < granted.epoch + DELETION_SECONDS:
                awaited[name] = granted
            else:
                self.events.warning(pod, "NotDeleted", f"Its eviction was granted at {granted}, but it was not deleted")
        return awaited

    async def _expected_and_desired(self, budget: Budget, pods: list[Pod]) -> tuple[int, int]:
        spec = budget.spec
        if not _needs_scale(budget):
            return (len(pods), spec.min_available) if isinstance(spec.min_available, int) else (0, 0)
        expected = await self._scales.expected(budget.metadata.namespace, pods)
        if spec.max_unavailable is not None:
            return expected, max(expected - share_of(spec.max_unavailable, expected, round_up=True), 0)
        return expected, share_of(spec.min_available or 0, expected, round_up=True)

    async def _save(self, old: Budget, new: Budget) -> bool:
        """Writes a changed status with an update, so that an eviction granted meanwhile is never overwritten."""
        if new != old:
            await self.client.write("update", new, subresource="status")
        return new != old

    def _explain(self, budget: Budget, pods: list[Pod]) -> None:
        if not pods:
            self.events.normal(budget, "NoPods", "No matching pods found")
        elif _needs_scale(budget) and not all(map(controller_of, pods)):
            advice = (
                "Some of its pods have no controller, so the expected count is too low: set minAvailable to a number"
            )
            self.events.warning(budget, "UnmanagedPods", advice)


def _needs_scale(budget: Budget) -> bool:
    return budget.spec.max_unavailable is not None or isinstance(budget.spec.min_available, str)

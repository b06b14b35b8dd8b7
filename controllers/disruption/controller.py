"""Keeps each PodDisruptionBudget's status. The API server lowers `disruptionsAllowed` as it grants evictions."""

from collections import Counter

from minikube_py.api import Key, Selector, Time, controller_of, replace
from minikube_py.api.meta.objects import condition_holds
from minikube_py.api.rules.disruption import DISRUPTION_TARGET, with_allowance
from minikube_py.api.rules.pods import is_ready, share_of
from minikube_py.api.types.core_v1 import Pod
from minikube_py.api.types.meta_v1 import OwnerReference
from minikube_py.api.types.policy_v1 import PodDisruptionBudget as Budget
from minikube_py.runtime import Manager
from minikube_py.runtime.labels import SelectorIndex, by_label, selected

from ..shared.base import FIELD_MANAGER, Loop
from ..shared.groups import Groups
from .scales import MissingOwner, Scales, UnknownScale

# A pod whose eviction was granted, and that is not being deleted after this long, counts as healthy again.
DELETION_SECONDS = 120


class _SelectedPods:
    """The pods that a budget selects, with running counts."""

    def __init__(self) -> None:
        self.pods: dict[str, Pod] = {}
        self.healthy: set[str] = set()
        self.owners = Counter[OwnerReference | None]()  # How many pods each controller has.
        # The revisions at which evicted pods went, since a StatefulSet soon makes another of the same name.
        self.departures: dict[str, int] = {}

    def add(self, pod: Pod) -> None:
        self.pods[pod.metadata.name] = pod
        self.owners[controller_of(pod)] += 1
        if is_ready(pod) and not pod.is_deleting:
            self.healthy.add(pod.metadata.name)

    def remove(self, name: str) -> None:
        self.healthy.discard(name)
        self.owners[owner := controller_of(self.pods.pop(name))] -= 1
        if not self.owners[owner]:
            del self.owners[owner]


class DisruptionController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "disruption-controller")
        self.events = manager.recorder("controllermanager", FIELD_MANAGER)  # Kubernetes' name in these events.
        self._budgets = manager.informer(Budget)
        self._pods = manager.informer(Pod)
        self._selected: dict[Key, _SelectedPods] = {}
        self._selectors = SelectorIndex()  # Of the budgets in `_selected`.
        self._budgets_of: dict[Key, list[Key]] = {}  # By the key of a pod.
        self._by_owner = Groups[Key]()  # The budgets, by the UIDs of their pods' controllers.
        self._controller = manager.controller(self.name, self.reconcile)
        self._scales = Scales(manager, self.client, self._owner_resized)
        self._controller.watch(self._budgets)
        self._budgets.on_change(self._budget_changed)
        self._pods.on_change(self._pod_changed)

    def _owner_resized(self, uid: str) -> None:
        for key in self._by_owner[uid]:
            self._controller.enqueue(key)

    def _budget_changed(self, old: Budget | None, new: Budget | None) -> None:
        if old is not None and (new is None or new.spec.selector != old.spec.selector):
            for pod in self._selected.pop(old.key, _SelectedPods()).pods.values():
                self._budgets_of[pod.key].remove(old.key)
            self._selectors.put(old.key, None)
            self._by_owner.file(old.key, ())

    def _pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        if not self._selected and not self._budgets_of:
            return
        if old:
            meta = old.metadata
            for key in self._budgets_of.pop(old.key, ()):
                self._selected[key].remove(meta.name)
                if new is None and condition_holds(old.status.conditions, DISRUPTION_TARGET):
                    self._selected[key].departures[meta.name] = int(meta.resource_version)
                self._controller.enqueue(key)
        if new:
            for key in self._selectors.matching(new.metadata.namespace, new.metadata.labels):
                self._select(key, new)
                self._controller.enqueue(key)

    def _select(self, budget: Key, pod: Pod) -> None:
        self._selected[budget].add(pod)
        self._budgets_of.setdefault(pod.key, []).append(budget)

    async def reconcile(self, key: Key) -> float | None:
        await self._pods.build_index(by_label)
        if (budget := self._budgets.get(key)) is None:
            return None
        pods = self._selected_by(budget)
        awaited = self._awaited_deletions(budget, pods)
        healthy = len(pods.healthy) - len(pods.healthy.intersection(awaited))
        self._by_owner.file(key, {owner.uid for owner in pods.owners if owner})
        try:
            expected, desired = await self._expected_and_desired(budget, pods)
        except UnknownScale as error:
            message = f"Failed to calculate the number of expected pods: {error}"
            self.events.warning(budget, "CalculateExpectedPodCountFailed", message)
            await self._save(budget, with_allowance(budget, 0, self.clock.timestamp(), failure=str(error)))
            return None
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
            self._selected[budget.key] = _SelectedPods()
            for pod in selected(self._pods.index(by_label), namespace, selector):
                self._select(budget.key, pod)
            self._selectors.put(budget.key, selector)
        return self._selected[budget.key]

    def _awaited_deletions(self, budget: Budget, pods: _SelectedPods) -> dict[str, Time]:
        """The granted evictions that the pods do not show yet."""
        revision = int(budget.metadata.resource_version)
        pods.departures = {name: went for name, went in pods.departures.items() if went > revision}
        awaited = {}
        for name, granted in budget.status.disrupted_pods.items():
            if (pod := pods.pods.get(name)) is None or pod.is_deleting or name in pods.departures:
                continue
            if self.clock.now() < granted.epoch + DELETION_SECONDS:
                awaited[name] = granted
            else:
                self.events.warning(pod, "NotDeleted", f"Its eviction was granted at {granted}, but it was not deleted")
        return awaited

    async def _expected_and_desired(self, budget: Budget, pods: _SelectedPods) -> tuple[int, int]:
        spec = budget.spec
        if not _needs_scale(budget):
            return (len(pods.pods), spec.min_available) if isinstance(spec.min_available, int) else (0, 0)
        try:
            expected = await self._scales.expected(budget.metadata.namespace, list(filter(None, pods.owners)))
        except MissingOwner as missing:
            name = next((name for name, pod in pods.pods.items() if controller_of(pod) == missing.owner), "")
            raise UnknownScale(f'found no controllers for pod "{name}"') from None
        if spec.max_unavailable is not None:
            return expected, max(expected - share_of(spec.max_unavailable, expected, round_up=True), 0)
        return expected, share_of(spec.min_available or 0, expected, round_up=True)

    async def _save(self, old: Budget, new: Budget) -> bool:
        """Writes a changed status with an update, so that an eviction granted meanwhile is never overwritten."""
        if new != old:
            await self.client.write("update", new, subresource="status")
        return new != old

    def _explain(self, budget: Budget, pods: _SelectedPods) -> None:
        if not pods.pods:
            self.events.normal(budget, "NoPods", "No matching pods found")
        elif _needs_scale(budget) and None in pods.owners:
            advice = (
                "Some of its pods have no controller, so the expected count is too low: set minAvailable to a number"
            )
            self.events.warning(budget, "UnmanagedPods", advice)


def _needs_scale(budget: Budget) -> bool:
    return budget.spec.max_unavailable is not None or isinstance(budget.spec.min_available, str)

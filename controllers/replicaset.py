"""Keeps the number of pods that each ReplicaSet asks for, and each ReplicationController, its forerunner."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from minikube_py.api import ApiError, Key, Selector, controller_of, replace
from minikube_py.api.meta.objects import find_condition, without_condition
from minikube_py.api.rules.pods import is_active, is_ready
from minikube_py.api.types.apps_v1 import ReplicaSet, ReplicaSetCondition
from minikube_py.api.types.core_v1 import Pod, PodTemplateSpec, ReplicationController, ReplicationControllerCondition
from minikube_py.runtime import Informer, Manager, by_controller, save_changes

from .shared.availability import Availability
from .shared.base import Loop, is_namespace_terminating, off_loop, rest_after
from .shared.controller_ref import ControllerRefManager
from .shared.first_report import FirstReports
from .shared.pod_control import MOST_AT_ONCE, PodControl
from .shared.pod_order import cheapest_to_lose

Replicated = ReplicaSet | ReplicationController


class ReplicaSetController(Loop):
    component: ClassVar[str] = "replicaset-controller"
    kind: ClassVar[type[Replicated]] = ReplicaSet
    condition: ClassVar[type[ReplicaSetCondition | ReplicationControllerCondition]] = ReplicaSetCondition

    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, self.component)
        self._replica_sets: Informer[Replicated] = manager.informer(self.kind)
        self._siblings = self._replica_sets.index(by_controller)
        controller = manager.controller(self.name, self.reconcile)
        controller.watch(self._replica_sets)
        self._pods = ControllerRefManager(self.client, controller, self._replica_sets, manager.informer(Pod))
        self._control = PodControl(self)
        self._reports = FirstReports(controller, self.clock)

    async def reconcile(self, key: Key) -> float | None:
        if (rs := self._replica_sets.get(key)) is None:
            self._reports.forget(key)
            return None
        pods = list(filter(is_active, await self._pods.claim(rs, eligible=is_active)))
        # Replacing the pods of one that is being deleted would fight the garbage collector.
        missing = 0 if rs.is_deleting else (rs.spec.replicas or 0) - len(pods)
        most = max(MOST_AT_ONCE, len(pods) // 4)  # The passes that it takes to fill a large one stay few.
        change, failure, made = max(min(missing, most), -most), None, 0
        try:
            await self._resize(rs, pods, change)
            made = max(change, 0)
        except ApiError as error:
            failure = None if is_namespace_terminating(error) else error

        ready = sum(map(is_ready, pods))
        if made:
            self._reports.begin(key)
        if self._reports.put_off(key, is_starting=not failure and ready < len(pods) + made):
            return None
        waits = Availability(rs.spec.min_ready_seconds, self.clock.now()).waits(pods)
        has_template_labels = Selector.of(_template(rs).metadata.labels).matches
        status = replace(
            rs.status,
            replicas=len(pods) + made,
            fully_labeled_replicas=made + sum(has_template_labels(pod.metadata.labels) for pod in pods),
            ready_replicas=ready,
            available_replicas=ready - len(waits),
            observed_generation=rs.metadata.generation,
            conditions=self._conditions(rs.status.conditions, failure, missing),
        )
        await save_changes(self.client, rs, replace(rs, status=status), subresource="status")
        if failure:
            raise failure
        if change == missing:
            await rest_after(len(pods))
        return min(waits, default=None)

    async def _resize(self, rs: Replicated, pods: Sequence[Pod], change: int) -> None:
        if change > 0:
            await self._control.create_copies(rs, _template(rs), change)
        elif change < 0:
            related, now = list(self._related_pods(rs)), self.clock.now()
            in_order = await off_loop(len(pods) + len(related), lambda: cheapest_to_lose(pods, related, now))
            await self._control.delete(rs, in_order[:-change])

    def _related_pods(self, rs: Replicated) -> Iterable[Pod]:
        if owner := controller_of(rs):
            for sibling in self._siblings[rs.metadata.namespace, owner.uid]:
                yield from self._pods.of(sibling)

    def _conditions(self, conditions: tuple[Any, ...], failure: ApiError | None, missing: int) -> tuple[Any, ...]:
        if failure is None:
            return without_condition(conditions, "ReplicaFailure")
        if find_condition(conditions, "ReplicaFailure"):
            return conditions
        failed = self.condition(
            type="ReplicaFailure",
            status="True",
            reason="FailedCreate" if missing > 0 else "FailedDelete",
            message=failure.message,
            last_transition_time=self.clock.timestamp(),
        )
        return (*conditions, failed)


class ReplicationManager(ReplicaSetController):
    component = "replication-controller"
    kind = ReplicationController
    condition = ReplicationControllerCondition


def _template(rs: Replicated) -> PodTemplateSpec:
    """A ReplicationController's may be left out by its type, but never gets past validation so."""
    return rs.spec.template or PodTemplateSpec()

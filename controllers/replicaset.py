"""Keeps the number of pods that each ReplicaSet asks for."""

from collections.abc import Iterable, Sequence

from minikube_py.api import ApiError, Key, Selector, Time, controller_of, replace
from minikube_py.api.objects import find_condition, without_condition
from minikube_py.api.pods import is_active, is_ready, ready_since
from minikube_py.api.types.apps_v1 import ReplicaSet, ReplicaSetCondition, ReplicaSetStatus
from minikube_py.api.types.core_v1 import Pod
from minikube_py.runtime import Manager, by_controller, save_changes

from .common import Loop, is_namespace_terminating
from .ownership import Dependents
from .pod_control import PodControl
from .pod_order import cheapest_to_lose

MOST_AT_ONCE = 500


class ReplicaSetController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "replicaset-controller")
        self._replica_sets = manager.informer(ReplicaSet)
        self._siblings = self._replica_sets.index(by_controller)
        controller = manager.controller(self.name, self.reconcile)
        controller.watch(self._replica_sets)
        self._pods = Dependents(self.client, controller, self._replica_sets, manager.informer(Pod))
        self._control = PodControl(self)

    async def reconcile(self, key: Key) -> float | None:
        if (rs := self._replica_sets.get(key)) is None:
            return None
        pods = list(filter(is_active, await self._pods.claim(rs, eligible=is_active)))
        # Replacing the pods of one that is being deleted would fight the garbage collector.
        missing = 0 if rs.is_deleting else (rs.spec.replicas or 0) - len(pods)
        failure = None
        try:
            await self._resize(rs, pods, missing)
        except ApiError as error:
            failure = None if is_namespace_terminating(error) else error

        now = self.clock.now()
        status = replace(
            count_pods(rs, pods, now), conditions=_conditions(rs, failure, missing, self.clock.timestamp())
        )
        await save_changes(self.client, rs, replace(rs, status=status), subresource="status")
        if failure:
            raise failure
        return min(_waits(pods, rs.spec.min_ready_seconds, now), default=None)

    async def _resize(self, rs: ReplicaSet, pods: Sequence[Pod], missing: int) -> None:
        count = min(abs(missing), MOST_AT_ONCE)
        if missing > 0:
            await self._control.create(rs, [self._control.from_template(rs, rs.spec.template) for _ in range(count)])
        elif missing < 0:
            await self._control.delete(rs, cheapest_to_lose(pods, self._related_pods(rs), self.clock.now())[:count])

    def _related_pods(self, rs: ReplicaSet) -> Iterable[Pod]:
        if owner := controller_of(rs):
            for sibling in self._siblings[rs.metadata.namespace, owner.uid]:
                yield from self._pods.of(sibling)


def count_pods(rs: ReplicaSet, pods: Sequence[Pod], now: float) -> ReplicaSetStatus:
    has_template_labels = Selector.of(rs.spec.template.metadata.labels).matches
    ready = sum(map(is_ready, pods))
    return ReplicaSetStatus(
        replicas=len(pods),
        fully_labeled_replicas=sum(has_template_labels(pod.metadata.labels) for pod in pods),
        ready_replicas=ready,
        available_replicas=ready - len(_waits(pods, rs.spec.min_ready_seconds, now)),
        observed_generation=rs.metadata.generation,
    )


def _waits(pods: Iterable[Pod], min_ready_seconds: int, now: float) -> list[float]:
    """For each pod that is ready but not yet available, the seconds until it is."""
    if not min_ready_seconds:
        return []
    due = ((ready_since(pod) or now) + min_ready_seconds for pod in pods if is_ready(pod))
    return [moment - now for moment in due if moment > now]


def _conditions(rs: ReplicaSet, failure: ApiError | None, missing: int, now: Time) -> tuple[ReplicaSetCondition, ...]:
    conditions = rs.status.conditions
    if failure is None:
        return without_condition(conditions, "ReplicaFailure")
    if find_condition(conditions, "ReplicaFailure"):
        return conditions
    reason = "FailedCreate" if missing > 0 else "FailedDelete"
    failed = ReplicaSetCondition(
        type="ReplicaFailure", status="True", reason=reason, message=failure.message, last_transition_time=now
    )
    return (*conditions, failed)

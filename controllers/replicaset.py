"""The ReplicaSet controller: it keeps as many pods running as each ReplicaSet asks for.

`plan` decides what to do, `status` says what to report, and `reconcile` reads and writes for both. As in
kube-controller-manager, the same code serves ReplicationControllers, the older form of ReplicaSets.
"""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

from minikube_py.api import ApiError, Key, Selector, Time, controller_of, replace
from minikube_py.api.meta.objects import find_condition, without_condition
from minikube_py.api.rules.pods import is_active, is_ready
from minikube_py.api.types.apps_v1 import ReplicaSet, ReplicaSetCondition
from minikube_py.api.types.core_v1 import Pod, PodTemplateSpec, ReplicationController, ReplicationControllerCondition
from minikube_py.runtime import Informer, Manager, by_controller
from minikube_py.runtime.status import StatusWriter

from .shared.availability import Availability
from .shared.base import Loop, is_namespace_terminating
from .shared.controller_ref import ControllerRefManager
from .shared.pod_control import PodControl, burst_limit

Replicated = ReplicaSet | ReplicationController


class Plan(NamedTuple):
    """How many pods one pass creates or deletes."""

    create: int = 0
    delete: int = 0


def plan(rs: Replicated, pods: Sequence[Pod]) -> Plan:
    """The next step from the active `pods` towards `spec.replicas`."""
    if rs.is_deleting:
        return Plan()  # Replacing its pods would fight the garbage collector.
    missing, limit = (rs.spec.replicas or 0) - len(pods), burst_limit(len(pods))
    return Plan(create=min(missing, limit)) if missing > 0 else Plan(delete=min(-missing, limit))


def status(rs: Replicated, pods: Sequence[Pod], step: Plan, failure: ApiError | None, now: float) -> Any:
    """The status to report after `step` has been carried out, or has met `failure`."""
    created, ready = 0 if failure else step.create, sum(map(is_ready, pods))
    has_template_labels = Selector.of(_template(rs).metadata.labels).matches
    return replace(
        rs.status,
        replicas=len(pods) + created,
        fully_labeled_replicas=sum(has_template_labels(pod.metadata.labels) for pod in pods) + created,
        ready_replicas=ready,
        available_replicas=ready - len(Availability(rs.spec.min_ready_seconds, now).waits(pods)),
        observed_generation=rs.metadata.generation,
        conditions=_conditions(rs, step, failure, now),
    )


class ReplicaSetController(Loop):
    component: ClassVar[str] = "replicaset-controller"
    kind: ClassVar[type[Replicated]] = ReplicaSet

    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, self.component)
        self._replica_sets: Informer[Replicated] = manager.informer(self.kind)
        self._siblings = self._replica_sets.index(by_controller)
        controller = manager.controller(self.name, self.reconcile)
        controller.watch(self._replica_sets)
        controller.queue.pace_by(self._steady_size)
        self._pods = ControllerRefManager(self.client, controller, self._replica_sets, manager.informer(Pod))
        self._control = PodControl(self)
        self._status = StatusWriter(self.client, controller, self._replica_sets)

    async def reconcile(self, key: Key) -> float | None:
        if (rs := self._replica_sets.get(key)) is None:
            return None
        pods = list(filter(is_active, await self._pods.claim(rs, eligible=is_active)))
        step = plan(rs, pods)
        failure = await self._carry_out(rs, pods, step)
        new = status(rs, pods, step, failure, now := self.clock.now())
        is_final = failure is not None or new.ready_replicas == new.replicas
        await self._status.save(rs, replace(rs, status=new), is_final=is_final)
        if failure and not is_namespace_terminating(failure):
            raise failure
        # No event tells when a ready pod has passed minReadySeconds, so ask to run again then.
        return min(Availability(rs.spec.min_ready_seconds, now).waits(pods), default=None)

    async def _carry_out(self, rs: Replicated, pods: Sequence[Pod], step: Plan) -> ApiError | None:
        """Creates or deletes pods. A refusal is returned, since the status must report it before it is raised."""
        try:
            if step.create:
                await self._control.create_copies(rs, _template(rs), step.create)
                self._status.hold(rs)
            if step.delete:
                await self._control.delete_cheapest(rs, pods, step.delete, self._related_pods(rs))
        except ApiError as error:
            return error
        return None

    def _related_pods(self, rs: Replicated) -> Iterable[Pod]:
        """The pods of all ReplicaSets of the same Deployment."""
        if owner := controller_of(rs):
            for sibling in self._siblings[rs.metadata.namespace, owner.uid]:
                yield from self._pods.of(sibling)

    def _steady_size(self, key: Key) -> int:
        """The number of pods, or 0 while the ReplicaSet is being scaled: that must not be slowed down."""
        rs = self._replica_sets.last_known(key)
        return rs.status.replicas if rs and rs.status.replicas == rs.spec.replicas else 0


class ReplicationManager(ReplicaSetController):
    component = "replication-controller"
    kind = ReplicationController


def _conditions(rs: Replicated, step: Plan, failure: ApiError | None, now: float) -> tuple[Any, ...]:
    conditions: tuple[Any, ...] = rs.status.conditions
    if failure is None or is_namespace_terminating(failure):
        return without_condition(conditions, "ReplicaFailure")
    if find_condition(conditions, "ReplicaFailure"):
        return conditions
    failed = (ReplicaSetCondition if isinstance(rs, ReplicaSet) else ReplicationControllerCondition)(
        type="ReplicaFailure",
        status="True",
        reason="FailedCreate" if step.create else "FailedDelete",
        message=failure.message,
        last_transition_time=Time.at(now),
    )
    return (*conditions, failed)


def _template(rs: Replicated) -> PodTemplateSpec:
    """The pod template. It is optional in a ReplicationController's type, but validation requires it."""
    return rs.spec.template or PodTemplateSpec()

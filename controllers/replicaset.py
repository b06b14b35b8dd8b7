"""The ReplicaSet controller: it keeps as many pods running as each ReplicaSet asks for.

`plan` decides what to do, `status` says what to report, and `reconcile` reads and writes for both. As in
kube-controller-manager, the same code serves ReplicationControllers, the older form of ReplicaSets.
"""

from collections.abc import Iterable, Sized
from typing import Any, ClassVar, NamedTuple

from minikube_py.api import ApiError, Key, Time, controller_of, replace
from minikube_py.api.meta.objects import find_condition, without_condition
from minikube_py.api.rules.pods import is_active
from minikube_py.api.types.apps_v1 import ReplicaSet, ReplicaSetCondition
from minikube_py.api.types.core_v1 import Pod, PodTemplateSpec, ReplicationController, ReplicationControllerCondition
from minikube_py.runtime import Informer, Manager, by_controller
from minikube_py.runtime.status import StatusWriter

from .shared.active_pods import ActivePods
from .shared.base import Loop, is_namespace_terminating
from .shared.census import OwnedPods
from .shared.pod_control import PodControl, burst_limit

Replicated = ReplicaSet | ReplicationController


class Plan(NamedTuple):
    """How many pods one pass creates or deletes."""

    create: int = 0
    delete: int = 0


def plan(rs: Replicated, pods: Sized) -> Plan:
    """The next step from the active `pods` towards `spec.replicas`."""
    if rs.is_deleting:
        return Plan()  # Replacing its pods would fight the garbage collector.
    missing, limit = (rs.spec.replicas or 0) - len(pods), burst_limit(len(pods))
    return Plan(create=min(missing, limit)) if missing > 0 else Plan(delete=min(-missing, limit))


def status(rs: Replicated, pods: ActivePods, step: Plan, failure: ApiError | None, now: float) -> Any:
    """The status to report after `step` has been carried out, or has met `failure`."""
    created = 0 if failure else step.create
    return replace(
        rs.status,
        replicas=len(pods) + created,
        fully_labeled_replicas=len(pods.fully_labeled) + created,
        ready_replicas=len(pods.ready),
        available_replicas=len(pods.available),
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
        self._pods = OwnedPods[ActivePods](self, controller, self._replica_sets, manager.informer(Pod))
        self._control = PodControl(self)
        self._status = StatusWriter(self.client, controller, self._replica_sets)

    async def reconcile(self, key: Key) -> float | None:
        if (rs := self._replica_sets.get(key)) is None:
            self._pods.forget(key)
            return None
        basis = rs.spec.min_ready_seconds, _template(rs).metadata.labels
        pods = await self._pods.census(rs, lambda: ActivePods(*basis), basis, eligible=is_active)
        step = plan(rs, pods)
        failure = await self._carry_out(rs, pods, step)
        new = status(rs, pods, step, failure, now := self.clock.now())
        is_final = failure is not None or new.ready_replicas == new.replicas
        await self._status.save(rs, replace(rs, status=new), is_final=is_final)
        if failure and not is_namespace_terminating(failure):
            raise failure
        # No event tells when a ready pod has passed minReadySeconds, so ask to run again then.
        return pods.next_change(now)

    async def _carry_out(self, rs: Replicated, pods: ActivePods, step: Plan) -> ApiError | None:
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

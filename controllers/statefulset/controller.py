"""Reconciles a StatefulSet: reads its pods, carries out one plan, and writes the status."""

from collections.abc import Iterable

from minikube_py.api import Key, Object, replace
from minikube_py.api.types.apps_v1 import ControllerRevision, StatefulSet
from minikube_py.api.types.core_v1 import PersistentVolumeClaim, Pod
from minikube_py.runtime import Manager, save_changes

from ..shared.availability import Availability
from ..shared.base import Loop, off_loop, together, unless_namespace_terminating
from ..shared.controller_ref import ControllerRefManager
from ..shared.history import History, Revisions, revision_of, template_of
from ..shared.pod_control import in_growing_batches
from . import identity, plan
from .plan import Pods, StatefulSetPlan
from .pod_control import StatefulPodControl


class StatefulSetController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "statefulset-controller")
        self._sets = manager.informer(StatefulSet)
        self._by_claim_prefix = self._sets.index(identity.by_claim_prefix)
        pods, claims = manager.informer(Pod), manager.informer(PersistentVolumeClaim)
        self._controller = manager.controller(self.name, self.reconcile)
        self._controller.watch(self._sets)
        self._controller.watch(claims, self._claimants)
        pods.on_change(self._name_freed)
        self._pods = ControllerRefManager(self.client, self._controller, self._sets, pods)
        revisions = manager.informer(ControllerRevision)
        self._history = History(self.client, self._controller, self._sets, revisions, "controller.kubernetes.io/hash")
        self._control = StatefulPodControl(self, claims)

    async def reconcile(self, key: Key) -> float | None:
        if (sts := self._sets.get(key)) is None:
            return None
        owned = await self._pods.claim(sts, belongs=lambda pod: identity.ordinal_of(sts, pod) is not None)
        pods = await off_loop(len(owned), lambda: identity.by_ordinal(sts, owned))
        availability = Availability(sts.spec.min_ready_seconds, self.clock.now())
        if sts.is_deleting:
            status = plan.new_status(sts, pods, sts.status.current_revision, sts.status.update_revision, availability)
            await save_changes(self.client, sts, replace(sts, status=status), subresource="status")
            return None
        with unless_namespace_terminating():
            await self._advance(sts, pods, availability)
        return min(availability.waits(owned), default=None)

    async def _advance(self, sts: StatefulSet, pods: Pods, availability: Availability) -> None:
        revisions = await self._history.record(sts)
        current, latest = _current_revision(sts, revisions), revisions.latest
        size = max(len(pods), sts.spec.replicas or 0)
        step = await off_loop(size, lambda: plan.next_step(sts, pods, latest.metadata.name, availability))
        try:
            # A claim must know its owner before its pod is deleted.
            await self._control.repair(sts, pods)
            await self._carry_out(sts, step, current, latest)
        finally:
            status = plan.new_status(sts, pods, current.metadata.name, latest.metadata.name, availability)
            status = replace(status, collision_count=revisions.collisions)
            await save_changes(self.client, sts, replace(sts, status=status), subresource="status")
        used = {status.current_revision, *map(revision_of, pods.values())}
        await self._history.prune(sts, revisions, lambda each: each.metadata.name in used)

    async def _carry_out(
        self, sts: StatefulSet, step: StatefulSetPlan, current: ControllerRevision, latest: ControllerRevision
    ) -> None:
        async def create(ordinal: int) -> None:
            revision = current if plan.is_held_back(sts, ordinal) else latest
            pod = identity.new_pod(sts, ordinal, template_of(revision) or sts.spec.template, revision.metadata.name)
            await self._control.create(sts, ordinal, pod)

        deletions = (self._control.delete(sts, pod) for pod in step.delete)
        await together([in_growing_batches(create, step.create), *deletions])

    def _claimants(self, claim: PersistentVolumeClaim) -> Iterable[Key]:
        return [sts.key for sts in self._by_claim_prefix[_without_ordinal(claim)]]

    def _name_freed(self, old: Pod | None, new: Pod | None) -> None:
        """Enqueues a set when a pod with one of its names is deleted. That pod may have belonged to another owner."""
        if new is None and old is not None and (sts := self._sets.get(_without_ordinal(old))):
            self._controller.enqueue(sts.key)


def _without_ordinal(obj: Object) -> Key:
    return Key(obj.metadata.namespace, obj.metadata.name.rpartition("-")[0])


def _current_revision(sts: StatefulSet, revisions: Revisions) -> ControllerRevision:
    """The revision that all the pods had before the update began."""
    named = (each for each in revisions.earlier if each.metadata.name == sts.status.current_revision)
    return next(filter(template_of, named), revisions.latest)

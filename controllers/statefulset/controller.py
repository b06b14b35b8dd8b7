"""Reconciles a StatefulSet: reads its pods, carries out one plan, and writes the status."""

from minikube_py.api import Key, Object, replace
from minikube_py.api.types.apps_v1 import ControllerRevision, StatefulSet
from minikube_py.api.types.core_v1 import PersistentVolumeClaim, Pod
from minikube_py.runtime import Manager
from minikube_py.runtime.status import StatusWriter
from minikube_py.runtime.tasks import together

from ..shared.base import Loop, unless_namespace_terminating
from ..shared.census import OwnedPods
from ..shared.history import History, Revisions, template_of
from ..shared.pod_control import in_growing_batches
from . import identity, plan
from .census import Group, StatefulSetCensus
from .plan import StatefulSetPlan
from .pod_control import StatefulPodControl


class StatefulSetController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "statefulset-controller")
        self._sets = manager.informer(StatefulSet)
        self._by_claim_prefix = self._sets.index(identity.by_claim_prefix)
        pods, claims = manager.informer(Pod), manager.informer(PersistentVolumeClaim)
        self._controller = manager.controller(self.name, self.reconcile)
        self._controller.watch(self._sets)
        claims.on_change(self._claim_changed)
        pods.on_change(self._name_freed)
        self._pods = OwnedPods[StatefulSetCensus](self, self._controller, self._sets, pods)
        revisions = manager.informer(ControllerRevision)
        self._history = History(self.client, self._controller, self._sets, revisions, "controller.kubernetes.io/hash")
        self._status = StatusWriter(self.client, self._controller, self._sets)
        self._control = StatefulPodControl(self, claims)

    async def reconcile(self, key: Key) -> float | None:
        if (sts := self._sets.get(key)) is None:
            self._pods.forget(key)
            return None
        if sts.is_deleting:
            current, latest = sts.status.current_revision, sts.status.update_revision
            status = plan.new_status(sts, await self._census(sts, latest), current, latest)
            await self._status.save(sts, replace(sts, status=status))
            return None
        with unless_namespace_terminating():
            return await self._advance(sts)
        return None

    async def _census(self, sts: StatefulSet, latest: str) -> StatefulSetCensus:
        return await self._pods.census(
            sts,
            lambda: StatefulSetCensus(sts, latest),
            basis=(sts.metadata.generation, latest),
            belongs=lambda pod: identity.ordinal_of(sts, pod.metadata.name) is not None,
        )

    async def _advance(self, sts: StatefulSet) -> float | None:
        """Plans and acts once. Returns the delay after which there will be more to do."""
        revisions = await self._history.record(sts)
        current, latest = _current_revision(sts, revisions), revisions.latest
        census = await self._census(sts, latest.metadata.name)
        step = plan.next_step(sts, census, latest.metadata.name)
        try:
            # A claim must know its owner before its pod is deleted.
            await self._control.repair(sts, census.unchecked)
            census.unchecked.clear()
            await self._carry_out(sts, step, census, current, latest)
            if step.create or step.delete:
                self._status.hold(sts)
        finally:
            status = plan.new_status(sts, census, current.metadata.name, latest.metadata.name)
            status = replace(status, collision_count=revisions.collisions)
            await self._status.save(sts, replace(sts, status=status), is_final=not plan.is_under_way(sts, status))

        def is_used(revision: ControllerRevision) -> bool:
            name = revision.metadata.name
            return name == status.current_revision or bool(census.ordinals[Group.OF_REVISION, name])

        await self._history.prune(sts, revisions, is_used)
        return census.next_change(self.clock.now())

    async def _carry_out(
        self,
        sts: StatefulSet,
        step: StatefulSetPlan,
        census: StatefulSetCensus,
        current: ControllerRevision,
        latest: ControllerRevision,
    ) -> None:
        async def create(ordinal: int) -> None:
            revision = current if plan.is_held_back(sts, ordinal, census, current.metadata.name) else latest
            pod = identity.new_pod(sts, ordinal, template_of(revision) or sts.spec.template, revision.metadata.name)
            await self._control.create(sts, ordinal, pod)

        deletions = (self._control.delete(sts, pod) for pod in step.delete)
        await together([in_growing_batches(create, step.create), *deletions])

    def _claim_changed(self, old: PersistentVolumeClaim | None, new: PersistentVolumeClaim | None) -> None:
        if claim := new or old:
            ordinal = claim.metadata.name.rpartition("-")[2]
            for sts in self._by_claim_prefix[_without_ordinal(claim)]:
                self._pods.recount(sts.key, f"{sts.metadata.name}-{ordinal}")
                self._controller.enqueue(sts.key)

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

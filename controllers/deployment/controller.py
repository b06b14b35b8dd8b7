"""The Deployment controller: each pass takes one step of a rollout by creating or resizing ReplicaSets.

The decisions are pure functions in `sizing`, `revisions` and `status`. This file reads and writes for them.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from minikube_py.api import AlreadyExists, ApiError, Key, controller_of, replace, with_metadata
from minikube_py.api.meta.annotations import DESIRED_REPLICAS, MAX_REPLICAS, REVISION
from minikube_py.api.rules.pods import is_finished
from minikube_py.api.types.apps_v1 import Deployment, ReplicaSet
from minikube_py.api.types.core_v1 import Pod
from minikube_py.runtime import Manager, by_controller, save_changes
from minikube_py.runtime.status import StatusWriter
from minikube_py.runtime.tasks import together

from ..shared.base import Loop, delete_all, is_namespace_terminating
from ..shared.controller_ref import ControllerRefManager
from . import revisions, sizing, status
from .sizing import Bounds, Sizes, size


@dataclass(slots=True)
class Rollout:
    """A Deployment and its ReplicaSets, kept up to date with what one pass writes."""

    deployment: Deployment
    new: ReplicaSet | None  # The one that runs the current template.
    old: list[ReplicaSet]  # Oldest first.

    @staticmethod
    def of(deployment: Deployment, replica_sets: Iterable[ReplicaSet]) -> "Rollout":
        in_order = revisions.oldest_first(replica_sets)
        new = next((rs for rs in in_order if revisions.runs_template(rs, deployment)), None)
        return Rollout(deployment, new, [rs for rs in in_order if rs is not new])

    @property
    def replica_sets(self) -> list[ReplicaSet]:
        return [*self.old, self.new] if self.new else self.old


class DeploymentController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "deployment-controller")
        self._deployments = manager.informer(Deployment)
        self._all_replica_sets = manager.informer(ReplicaSet)
        self._controller = manager.controller(self.name, self.reconcile)
        self._controller.watch(self._deployments)
        self._replica_sets = ControllerRefManager(
            self.client, self._controller, self._deployments, self._all_replica_sets
        )
        pods = manager.informer(Pod)
        self._pods = pods.index(by_controller)
        pods.on_change(self._pod_changed)
        self._status = StatusWriter(self.client, self._controller, self._deployments)

    async def reconcile(self, key: Key) -> float | None:
        if (deployment := self._deployments.get(key)) is None:
            return None
        rollout = Rollout.of(self._status.current(deployment), await self._replica_sets.claim(deployment))
        try:
            await self._advance(rollout)
        except ApiError:
            await self._status.save(deployment, rollout.deployment)  # It may tell of the failure.
            raise
        is_complete = status.is_complete(deployment, rollout.deployment.status)
        await self._status.save(deployment, rollout.deployment, is_final=is_complete)
        if deployment.is_deleting:
            return None
        if deployment.spec.paused or is_complete:
            await delete_all(self.client, revisions.beyond_history_limit(deployment, rollout.old))
        # No event tells when the progress deadline has passed, so ask to run again then.
        left = status.seconds_left(deployment, rollout.deployment.status, self.clock.now())
        return None if left is None else max(left, 0) or 1

    async def _advance(self, rollout: Rollout) -> None:
        """Takes one step, which scales the Deployment or moves its rollout on, and computes the new status."""
        deployment, now = rollout.deployment, self.clock.timestamp()
        new_status = status.with_counts
        if not deployment.is_deleting:
            rollout.deployment = status.with_pause_condition(deployment, now)
            await self._update_revision(rollout)
            if deployment.spec.paused or sizing.was_rescaled(Bounds.of(deployment), rollout.replica_sets):
                await self._resize(rollout, sizing.rescaled(deployment, rollout.new, rollout.old))
            else:
                await (self._recreate if deployment.spec.strategy.type == "Recreate" else self._roll)(rollout)
                new_status = status.with_counts_and_progress
        deployment = rollout.deployment
        rollout.deployment = replace(deployment, status=new_status(deployment, rollout.new, rollout.old, now))

    async def _roll(self, rollout: Rollout) -> None:
        bounds = Bounds.of(rollout.deployment)
        if rollout.new is None:
            await self._create(rollout, sizing.grown_size(bounds, 0, rollout.old))
        if rollout.new is not None:
            await self._resize(rollout, sizing.rolling_step(bounds, rollout.new, rollout.old))

    async def _recreate(self, rollout: Rollout) -> None:
        wanted = rollout.deployment.spec.replicas or 0
        if running := [rs for rs in rollout.old if size(rs)]:
            await self._resize(rollout, {rs.metadata.name: 0 for rs in running})
        elif any(map(self._may_have_pods, rollout.old)):
            return
        elif rollout.new is None:
            await self._create(rollout, wanted)
        else:
            await self._resize(rollout, {rollout.new.metadata.name: wanted})

    def _may_have_pods(self, rs: ReplicaSet) -> bool:
        pods = self._pods[rs.metadata.namespace, rs.metadata.uid]
        return bool(rs.status.replicas) or not revisions.is_observed(rs) or not all(map(is_finished, pods))

    async def _update_revision(self, rollout: Rollout) -> None:
        """Gives an existing ReplicaSet with the current template the latest revision, as after a rollback."""
        if (found := rollout.new) is None:
            return
        rollout.new = revisions.as_latest(found, rollout.deployment, rollout.old)
        await save_changes(self.client, found, rollout.new)
        _copy_revision(rollout, rollout.new)
        if not status.progress_reason(rollout.deployment.status):
            self._set_progress(rollout, "True", "FoundNewReplicaSet", f'Found new replica set "{found.metadata.name}"')

    async def _create(self, rollout: Rollout, replicas: int) -> None:
        deployment = rollout.deployment
        wanted = revisions.as_latest(revisions.new_replica_set(deployment), deployment, rollout.old)
        name = wanted.metadata.name
        try:
            rollout.new = await self.client.create(_sized(wanted, replicas, deployment))
        except AlreadyExists:
            await self._resolve_collision(rollout, name)
            raise
        except ApiError as error:
            if is_namespace_terminating(error):
                return
            message = f'Failed to create new replica set "{name}": {error.message}'
            self._set_progress(rollout, "False", "ReplicaSetCreateError", message)
            self.events.warning(deployment, "ReplicaSetCreateError", message)
            raise
        if replicas and not rollout.old:
            self._status.hold(deployment)
        if replicas:
            self.events.normal(deployment, "ScalingReplicaSet", f"Scaled up replica set {name} from 0 to {replicas}")
        _copy_revision(rollout, wanted)
        self._set_progress(rollout, "True", "NewReplicaSetCreated", f'Created new replica set "{name}"')

    async def _resolve_collision(self, rollout: Rollout, name: str) -> None:
        """Raises `collisionCount`, and so changes the hash, unless the name is taken by our own ReplicaSet."""
        deployment = rollout.deployment
        holder = await self.client.get(ReplicaSet, name, deployment.metadata.namespace)
        owner = controller_of(holder)
        if not (owner and owner.uid == deployment.metadata.uid and revisions.runs_template(holder, deployment)):
            collisions = (deployment.status.collision_count or 0) + 1
            rollout.deployment = replace(deployment, status=replace(deployment.status, collision_count=collisions))

    async def _resize(self, rollout: Rollout, sizes: Sizes) -> None:
        async def resize(rs: ReplicaSet) -> None:
            name, before, after = rs.metadata.name, size(rs), sizes[rs.metadata.name]
            await save_changes(self.client, rs, resized := _sized(rs, after, rollout.deployment))
            if rs is rollout.new:
                rollout.new = resized
            else:
                rollout.old = [resized if each is rs else each for each in rollout.old]
            if after != before:
                message = f"Scaled {'up' if after > before else 'down'} replica set {name} from {before} to {after}"
                self.events.normal(rollout.deployment, "ScalingReplicaSet", message)

        if sizes:
            await together([resize(rs) for rs in rollout.replica_sets if rs.metadata.name in sizes])

    def _set_progress(self, rollout: Rollout, holds: str, reason: str, message: str) -> None:
        rollout.deployment = status.with_progress(rollout.deployment, holds, reason, message, self.clock.timestamp())

    def _pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        """Wakes a Recreate rollout when a pod has gone. No ReplicaSet's status counts terminating pods."""
        if old is None or not (new is None or is_finished(new)):
            return
        namespace = old.metadata.namespace
        if (
            (owner := controller_of(old))
            and (rs := self._all_replica_sets.get(Key(namespace, owner.name)))
            and (owner := controller_of(rs))
            and (deployment := self._deployments.get(Key(namespace, owner.name)))
            and deployment.spec.strategy.type == "Recreate"
        ):
            self._controller.enqueue(deployment.key)


def _sized(rs: ReplicaSet, replicas: int, deployment: Deployment) -> ReplicaSet:
    """The ReplicaSet at a new size, annotated with the Deployment's size for proportional scaling later."""
    bounds = Bounds.of(deployment)
    remembered = {DESIRED_REPLICAS: str(bounds.wanted), MAX_REPLICAS: str(bounds.most_pods)}
    annotated = with_metadata(rs, annotations=rs.metadata.annotations | remembered)
    return replace(annotated, spec=replace(rs.spec, replicas=replicas))


def _copy_revision(rollout: Rollout, new: ReplicaSet) -> None:
    annotations = rollout.deployment.metadata.annotations | {REVISION: str(revisions.revision_of(new))}
    rollout.deployment = with_metadata(rollout.deployment, annotations=annotations)

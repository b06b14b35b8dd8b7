"""Reads a Deployment and its ReplicaSets, takes one step of the rollout, and reports."""

from collections.abc import Iterable
from dataclasses import dataclass

from minikube_py.api import AlreadyExists, ApiError, Key, controller_of, replace, with_metadata
from minikube_py.api.meta.annotations import DESIRED_REPLICAS, MAX_REPLICAS, REVISION
from minikube_py.api.rules.pods import is_finished
from minikube_py.api.types.apps_v1 import Deployment, ReplicaSet
from minikube_py.api.types.core_v1 import Pod
from minikube_py.runtime import Manager, by_controller, save_changes

from ..shared.base import Loop, is_namespace_terminating, together
from ..shared.controller_ref import ControllerRefManager
from ..shared.first_report import FirstReports
from . import revisions, sizing, status
from .sizing import Bounds, Sizes, size


@dataclass(slots=True)
class Rollout:
    """The state of one pass, kept up to date with what the pass writes."""

    deployment: Deployment
    new: ReplicaSet | None  # The one that runs the current template.
    old: list[ReplicaSet]  # Oldest first.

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
        self._reports = FirstReports(self._controller, self.clock)
        self._unreported: dict[Key, Deployment] = {}

    async def reconcile(self, key: Key) -> float | None:
        unreported = self._unreported.pop(key, None)
        if (deployment := self._deployments.get(key)) is None:
            self._reports.forget(key)
            return None
        owned = revisions.oldest_first(await self._replica_sets.claim(deployment))
        new = next((rs for rs in owned if revisions.runs_template(rs, deployment)), None)
        rollout = Rollout(deployment, new, [rs for rs in owned if rs is not new])
        if unreported and unreported.metadata.uid == deployment.metadata.uid:
            rollout.deployment = replace(deployment, status=unreported.status)
        try:
            await self._advance(rollout)
        except ApiError:
            await save_changes(self.client, deployment, rollout.deployment, subresource="status")
            raise
        if self._reports.put_off(key, is_starting=not status.is_complete(deployment, rollout.deployment.status)):
            self._unreported[key] = rollout.deployment
            return None
        await save_changes(self.client, deployment, rollout.deployment, subresource="status")
        if deployment.is_deleting:
            return None
        if deployment.spec.paused or status.is_complete(deployment, rollout.deployment.status):
            await together(map(self._forget, revisions.beyond_history_limit(deployment, rollout.old)))
        left = status.seconds_left(deployment, rollout.deployment.status, self.clock.now())
        return None if left is None else max(left, 0) or 1

    async def _advance(self, rollout: Rollout) -> None:
        deployment, now = rollout.deployment, self.clock.timestamp()
        report = status.counted
        if not deployment.is_deleting:
            rollout.deployment = status.noting_pause(deployment, now)
            await self._promote(rollout)
            if deployment.spec.paused or sizing.was_rescaled(Bounds.of(deployment), rollout.replica_sets):
                await self._resize(rollout, sizing.rescaled(deployment, rollout.new, rollout.old))
            else:
                await (self._recreate if deployment.spec.strategy.type == "Recreate" else self._roll)(rollout)
                report = status.judged
        rollout.deployment = replace(
            rollout.deployment, status=report(rollout.deployment, rollout.new, rollout.old, now)
        )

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

    async def _promote(self, rollout: Rollout) -> None:
        if (found := rollout.new) is None:
            return
        rollout.new = revisions.as_latest(found, rollout.deployment, rollout.old)
        await save_changes(self.client, found, rollout.new)
        _note_revision(rollout, rollout.new)
        if not status.progress_reason(rollout.deployment.status):
            self._note_progress(rollout, "True", "FoundNewReplicaSet", f'Found new replica set "{found.metadata.name}"')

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
            self._note_progress(rollout, "False", "ReplicaSetCreateError", message)
            self.events.warning(deployment, "ReplicaSetCreateError", message)
            raise
        if replicas and not rollout.old:
            self._reports.begin(deployment.key)
        if replicas:
            self.events.normal(deployment, "ScalingReplicaSet", f"Scaled up replica set {name} from 0 to {replicas}")
        _note_revision(rollout, wanted)
        self._note_progress(rollout, "True", "NewReplicaSetCreated", f'Created new replica set "{name}"')

    async def _resolve_collision(self, rollout: Rollout, name: str) -> None:
        """If the name is not held by our own ReplicaSet, which the cache has yet to show, changes the hash."""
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

    async def _forget(self, rs: ReplicaSet) -> None:
        await self.client.delete(
            ReplicaSet, rs.metadata.name, rs.metadata.namespace, uid=rs.metadata.uid, missing_ok=True
        )

    def _note_progress(self, rollout: Rollout, holds: str, reason: str, message: str) -> None:
        rollout.deployment = status.with_progress(rollout.deployment, holds, reason, message, self.clock.timestamp())

    def _pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        """Recreate waits for terminating pods too, and no ReplicaSet's status tells when they have gone."""
        if old is not None and (new is None or is_finished(new)):
            for key in self._recreating_owners(old):
                self._controller.enqueue(key)

    def _recreating_owners(self, pod: Pod) -> Iterable[Key]:
        namespace = pod.metadata.namespace
        if (
            (owner := controller_of(pod))
            and (rs := self._all_replica_sets.get(Key(namespace, owner.name)))
            and (owner := controller_of(rs))
            and (deployment := self._deployments.get(Key(namespace, owner.name)))
            and deployment.spec.strategy.type == "Recreate"
        ):
            yield deployment.key


def _sized(rs: ReplicaSet, replicas: int, deployment: Deployment) -> ReplicaSet:
    """The annotations remember the Deployment's size at this moment, for scaling in proportion later."""
    bounds = Bounds.of(deployment)
    remembered = {DESIRED_REPLICAS: str(bounds.wanted), MAX_REPLICAS: str(bounds.most_pods)}
    annotated = with_metadata(rs, annotations=rs.metadata.annotations | remembered)
    return replace(annotated, spec=replace(rs.spec, replicas=replicas))


def _note_revision(rollout: Rollout, new: ReplicaSet) -> None:
    annotations = rollout.deployment.metadata.annotations | {REVISION: str(revisions.revision_of(new))}
    rollout.deployment = with_metadata(rollout.deployment, annotations=annotations)

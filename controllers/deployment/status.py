"""Pure functions that compute a Deployment's status: its counts and conditions."""

from collections.abc import Sequence

from minikube_py.api import Time, replace
from minikube_py.api.meta.conditions import transition_time
from minikube_py.api.meta.objects import find_condition, without_condition
from minikube_py.api.types.apps_v1 import Deployment, DeploymentCondition, DeploymentStatus, ReplicaSet

from .sizing import Bounds, size

_NO_DEADLINE = 2**31 - 1
_COMPLETE = "NewReplicaSetAvailable"
_TIMED_OUT = "ProgressDeadlineExceeded"
_PAUSED = "DeploymentPaused"


def with_progress(deployment: Deployment, holds: str, reason: str, message: str, now: Time) -> Deployment:
    """Sets the Progressing condition, unless the Deployment has no progress deadline."""
    if deadline(deployment) is None:
        return deployment
    return replace(deployment, status=_set(deployment.status, "Progressing", holds, reason, message, now))


def deadline(deployment: Deployment) -> int | None:
    seconds = deployment.spec.progress_deadline_seconds
    return None if seconds == _NO_DEADLINE else seconds


def progress_reason(status: DeploymentStatus) -> str:
    return found.reason if (found := find_condition(status.conditions, "Progressing")) else ""


def with_pause_condition(deployment: Deployment, now: Time) -> Deployment:
    """Records a pause or a resumption in the Progressing condition. Resuming restarts the progress deadline."""
    reason = progress_reason(deployment.status)
    if deployment.spec.paused and reason != _TIMED_OUT:
        return with_progress(deployment, "Unknown", _PAUSED, "Deployment is paused", now)
    if not deployment.spec.paused and reason == _PAUSED:
        return with_progress(deployment, "Unknown", "DeploymentResumed", "Deployment is resumed", now)
    return deployment


def with_counts(
    deployment: Deployment, new: ReplicaSet | None, old: Sequence[ReplicaSet], now: Time
) -> DeploymentStatus:
    everything = [new, *old] if new else old
    available = sum(rs.status.available_replicas for rs in everything)
    status = replace(
        deployment.status,
        observed_generation=deployment.metadata.generation,
        replicas=sum(rs.status.replicas for rs in everything),
        updated_replicas=new.status.replicas if new else 0,
        ready_replicas=sum(rs.status.ready_replicas for rs in everything),
        available_replicas=available,
        unavailable_replicas=max(sum(map(size, everything)) - available, 0),
    )
    if available >= Bounds.of(deployment).least_available:
        return _set(
            status, "Available", "True", "MinimumReplicasAvailable", "Deployment has minimum availability.", now
        )
    message = "Deployment does not have minimum availability."
    return _set(status, "Available", "False", "MinimumReplicasUnavailable", message, now)


def with_counts_and_progress(
    deployment: Deployment, new: ReplicaSet | None, old: Sequence[ReplicaSet], now: Time
) -> DeploymentStatus:
    """The status with new counts, and a condition for whether the rollout is complete, moving or timed out."""
    status = _with_failure(with_counts(deployment, new, old, now), [new, *old] if new else old)
    if deadline(deployment) is None:
        return replace(status, conditions=without_condition(status.conditions, "Progressing"))
    if progress_reason(status) == _COMPLETE and status.replicas == status.updated_replicas:
        return status  # Scaling a finished rollout, or losing a pod, does not begin another.

    what = f'ReplicaSet "{new.metadata.name}"' if new else f'Deployment "{deployment.metadata.name}"'
    if is_complete(deployment, status):
        return _set(status, "Progressing", "True", _COMPLETE, f"{what} has successfully progressed.", now)
    if _has_advanced(deployment.status, status):
        return _set(status, "Progressing", "True", "ReplicaSetUpdated", f"{what} is progressing.", now, renew=True)
    if (left := seconds_left(deployment, status, now.epoch)) is not None and left <= 0:
        return _set(status, "Progressing", "False", _TIMED_OUT, f"{what} has timed out progressing.", now)
    return status


def is_complete(deployment: Deployment, status: DeploymentStatus) -> bool:
    return status.updated_replicas == status.replicas == status.available_replicas == deployment.spec.replicas


def seconds_left(deployment: Deployment, status: DeploymentStatus, now: float) -> float | None:
    """The seconds until the progress deadline, or None if no deadline is running."""
    allowed, progress = deadline(deployment), find_condition(status.conditions, "Progressing")
    if allowed is None or progress is None or progress.last_update_time is None:
        return None
    if progress.reason in (_COMPLETE, _TIMED_OUT, _PAUSED):
        return None
    return progress.last_update_time.epoch + allowed + 1 - now  # The timestamp has lost up to a second.


def _has_advanced(before: DeploymentStatus, after: DeploymentStatus) -> bool:
    return (
        after.updated_replicas > before.updated_replicas
        or after.replicas - after.updated_replicas < before.replicas - before.updated_replicas
        or after.ready_replicas > before.ready_replicas
        or after.available_replicas > before.available_replicas
    )


def _with_failure(status: DeploymentStatus, replica_sets: Sequence[ReplicaSet]) -> DeploymentStatus:
    for rs in replica_sets:
        if failure := find_condition(rs.status.conditions, "ReplicaFailure"):
            when = failure.last_transition_time
            return _set(status, failure.type, failure.status, failure.reason, failure.message, when)
    return replace(status, conditions=without_condition(status.conditions, "ReplicaFailure"))


def _set(
    status: DeploymentStatus, kind: str, holds: str, reason: str, message: str, now: Time | None, *, renew: bool = False
) -> DeploymentStatus:
    current = find_condition(status.conditions, kind)
    if current and (current.status, current.reason) == (holds, reason) and not renew:
        return status
    condition = DeploymentCondition(
        type=kind,
        status=holds,
        reason=reason,
        message=message,
        last_update_time=now,
        last_transition_time=transition_time(current, holds, now),
    )
    return replace(status, conditions=(*without_condition(status.conditions, kind), condition))

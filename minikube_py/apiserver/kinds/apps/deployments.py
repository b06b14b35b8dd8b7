"""Deployments and their ReplicaSets."""

from typing import Any

from msgspec.structs import replace

from minikube_py.api.meta import validation as check
from minikube_py.api.meta.quantity import equivalent
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import apps_v1 as apps
from minikube_py.apiserver.encoding.tables import AGE, Column
from minikube_py.apiserver.kinds.core import workloads
from minikube_py.apiserver.kinds.core.workloads import TEMPLATE_COLUMNS, Workload
from minikube_py.apiserver.kinds.shared import count_errors, is_int64
from minikube_py.apiserver.registry.defaults import constant_defaults, defaults_for, fill
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.registry.subresources import ScaleSubresource, StatusSubresource

_ROLLBACK_TO = "deprecated.deployment.rollback.to"

constant_defaults(apps.DeploymentSpec, replicas=1, revision_history_limit=10, progress_deadline_seconds=600)
constant_defaults(apps.ReplicaSetSpec, replicas=1)


@defaults_for(apps.DeploymentStrategy)
def _strategy(strategy: apps.DeploymentStrategy) -> apps.DeploymentStrategy:
    strategy = fill(strategy, type="RollingUpdate")
    if strategy.type != "RollingUpdate":
        return strategy
    bounds = fill(strategy.rolling_update or apps.RollingUpdateDeployment(), max_unavailable="25%", max_surge="25%")
    return replace(strategy, rolling_update=bounds)


class _ReplicaStatus(StatusSubresource):
    def prepare(self, strategy: Strategy[Any], old: Any, new: Any) -> Any:
        # This field's feature gate is off in Kubernetes 1.34.
        return replace(new, status=replace(new.status, terminating_replicas=None))


class Deployments(Workload[apps.Deployment]):
    type = apps.Deployment
    subresources = (_ReplicaStatus(keeps=("labels",), has_defaults=False), ScaleSubresource())
    columns = (
        Column("Ready", lambda each: f"{each.status.ready_replicas}/{each.spec.replicas}"),
        Column("Up-to-date", lambda each: each.status.updated_replicas),
        Column("Available", lambda each: each.status.available_replicas),
        AGE,
        *TEMPLATE_COLUMNS,
    )

    def is_new_generation(self, old: apps.Deployment, new: apps.Deployment) -> bool:
        # Annotations count, since they are copied to the ReplicaSet.
        return not equivalent(old.spec, new.spec) or old.metadata.annotations != new.metadata.annotations

    def validate(self, deployment: apps.Deployment) -> Errors:
        spec = deployment.spec
        yield from check.non_negative("spec.replicas", spec.replicas)
        yield from workloads.replica_errors(spec.selector, spec.template)
        yield from _strategy_errors(spec.strategy)
        if is_int64(revision := deployment.metadata.annotations.get(_ROLLBACK_TO) or "0"):
            yield from check.non_negative("spec.rollback.version", int(revision))
        else:
            yield check.invalid(f"metadata.annotations[{_ROLLBACK_TO}]", revision, "must be an integer")
        yield from count_errors("spec", spec, "minReadySeconds", "revisionHistoryLimit", "progressDeadlineSeconds")
        if (deadline := spec.progress_deadline_seconds or 0) <= spec.min_ready_seconds:
            yield check.invalid("spec.progressDeadlineSeconds", deadline, "must be greater than minReadySeconds")

    def validate_update(self, old: apps.Deployment, new: apps.Deployment) -> Errors:
        return check.immutable("spec.selector", old.spec.selector, new.spec.selector)

    def validate_status(self, old: apps.Deployment, new: apps.Deployment) -> Errors:
        yield from workloads.replica_status_errors(new.status, "updatedReplicas")
        yield from count_errors("status", new.status, "unavailableReplicas", "collisionCount")
        yield from workloads.collision_errors(old.status.collision_count, new.status.collision_count)


def _strategy_errors(strategy: apps.DeploymentStrategy) -> Errors:
    path, bounds = "spec.strategy.rollingUpdate", strategy.rolling_update
    if strategy.type not in ("Recreate", "RollingUpdate"):
        yield check.unsupported("spec.strategy", strategy, ("Recreate", "RollingUpdate"))
    elif bounds and strategy.type == "Recreate":
        yield check.forbidden(path, "may not be specified when strategy `type` is 'Recreate'")
    elif bounds:
        yield from workloads.int_or_percent_errors(f"{path}.maxUnavailable", bounds.max_unavailable)
        yield from workloads.int_or_percent_errors(f"{path}.maxSurge", bounds.max_surge, may_exceed_all=True)
        if not workloads.int_or_percent(bounds.max_unavailable) and not workloads.int_or_percent(bounds.max_surge):
            yield check.invalid(f"{path}.maxUnavailable", bounds.max_unavailable, "may not be 0 when `maxSurge` is 0")


class ReplicaSets(Workload[apps.ReplicaSet]):
    type = apps.ReplicaSet
    subresources = (_ReplicaStatus(has_defaults=False), ScaleSubresource())
    columns = (*workloads.REPLICA_COLUMNS, *TEMPLATE_COLUMNS)

    def validate(self, replica_set: apps.ReplicaSet) -> Errors:
        yield from count_errors("spec", replica_set.spec, "replicas", "minReadySeconds")
        yield from workloads.replica_errors(replica_set.spec.selector, replica_set.spec.template)

    def validate_update(self, old: apps.ReplicaSet, new: apps.ReplicaSet) -> Errors:
        return check.immutable("spec.selector", old.spec.selector, new.spec.selector)

    def validate_status(self, old: apps.ReplicaSet, new: apps.ReplicaSet) -> Errors:
        return workloads.replica_status_errors(new.status, "fullyLabeledReplicas")

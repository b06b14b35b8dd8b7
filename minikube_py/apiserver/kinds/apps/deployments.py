"""Deployments and their ReplicaSets."""

from msgspec.structs import replace

from minikube_py.api.types.apps_v1 import (
    Deployment,
    DeploymentSpec,
    DeploymentStrategy,
    ReplicaSet,
    ReplicaSetSpec,
    RollingUpdateDeployment,
)
from minikube_py.apiserver.defaults import constant_defaults, defaults_for, fill
from minikube_py.apiserver.endpoints import Scaling, Status
from minikube_py.apiserver.strategy import Strategy

constant_defaults(DeploymentSpec, replicas=1, revision_history_limit=10, progress_deadline_seconds=600)
constant_defaults(RollingUpdateDeployment, max_unavailable="25%", max_surge="25%")
constant_defaults(ReplicaSetSpec, replicas=1)


@defaults_for(DeploymentStrategy)
def _strategy(strategy: DeploymentStrategy) -> DeploymentStrategy:
    strategy = fill(strategy, type="RollingUpdate")
    if strategy.type == "RollingUpdate" and strategy.rolling_update is None:
        return replace(strategy, rolling_update=RollingUpdateDeployment())
    return strategy


class Deployments(Strategy[Deployment]):
    type = Deployment
    subresources = (Status(keeps=("labels",)), Scaling())
    counts_generations = True

    def is_new_generation(self, old: Deployment, new: Deployment) -> bool:
        # Annotations count, since they are copied to the ReplicaSet.
        return old.spec != new.spec or old.metadata.annotations != new.metadata.annotations


class ReplicaSets(Strategy[ReplicaSet]):
    type = ReplicaSet
    subresources = (Status(), Scaling())
    counts_generations = True

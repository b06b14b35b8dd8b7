"""apps/v1."""

from typing import Any

from minikube_py.apiserver.kinds.apps.deployments import Deployments, ReplicaSets
from minikube_py.apiserver.strategy import Strategy

STRATEGIES: list[Strategy[Any]] = [Deployments(), ReplicaSets()]

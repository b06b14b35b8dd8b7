"""apps/v1."""

from typing import Any

from minikube_py.apiserver.kinds.apps.daemon_sets import DaemonSets
from minikube_py.apiserver.kinds.apps.deployments import Deployments, ReplicaSets
from minikube_py.apiserver.kinds.apps.revisions import ControllerRevisions
from minikube_py.apiserver.kinds.apps.stateful_sets import StatefulSets
from minikube_py.apiserver.registry.strategy import Strategy

STRATEGIES: list[Strategy[Any]] = [ControllerRevisions(), DaemonSets(), Deployments(), ReplicaSets(), StatefulSets()]

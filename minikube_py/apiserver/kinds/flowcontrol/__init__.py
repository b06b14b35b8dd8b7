"""flowcontrol.apiserver.k8s.io/v1."""

from typing import Any

from minikube_py.apiserver.kinds.flowcontrol.flow_schemas import FlowSchemas
from minikube_py.apiserver.kinds.flowcontrol.priority_levels import PriorityLevels
from minikube_py.apiserver.registry.strategy import Strategy

STRATEGIES: list[Strategy[Any]] = [FlowSchemas(), PriorityLevels()]

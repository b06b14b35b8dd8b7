"""autoscaling/v2, and autoscaling/v1 as another form of the same objects."""

from typing import Any

from minikube_py.apiserver.kinds.autoscaling import v1, v2
from minikube_py.apiserver.registry.strategy import Strategy

STRATEGIES: list[Strategy[Any]] = [v2.Autoscalers(), v1.Autoscalers()]

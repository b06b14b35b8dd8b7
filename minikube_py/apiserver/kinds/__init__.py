"""The built-in kinds: their defaults, validation and columns. One module or package an API group."""

from typing import Any

from minikube_py.apiserver.kinds import (
    apps,
    autoscaling,
    batch,
    coordination,
    core,
    discovery,
    events,
    networking,
    node,
    policy,
    scheduling,
    storage,
)
from minikube_py.apiserver.strategy import Strategy

_GROUPS = (
    core,
    apps,
    batch,
    events,
    autoscaling,
    networking,
    policy,
    storage,
    scheduling,
    coordination,
    node,
    discovery,
)


def builtin_strategies() -> list[Strategy[Any]]:
    return [strategy for group in _GROUPS for strategy in group.STRATEGIES]

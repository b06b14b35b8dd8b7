"""The built-in kinds: their defaults, validation and columns. One module or package an API group."""

from typing import Any

from minikube_py.apiserver.kinds import apps, batch, coordination, core, events, scheduling
from minikube_py.apiserver.strategy import Strategy

_GROUPS = (
    core,
    apps,
    batch,
    events,
    scheduling,
    coordination,
)


def builtin_strategies() -> list[Strategy[Any]]:
    return [strategy for group in _GROUPS for strategy in group.STRATEGIES]

"""The strategies of the built-in kinds: their defaults, validation and columns, as in Kubernetes' `pkg/registry`.

Each API group has one module or package. Validation messages are Kubernetes' own, since clients match on them.
"""

from typing import Any

from minikube_py.apiserver.kinds import (
    addons,
    admissionregistration,
    apiextensions,
    apiregistration,
    apps,
    authentication,
    authorization,
    autoscaling,
    batch,
    certificates,
    coordination,
    core,
    discovery,
    events,
    flowcontrol,
    networking,
    node,
    policy,
    rbac,
    resource,
    scheduling,
    storage,
)
from minikube_py.apiserver.registry.strategy import Strategy

_GROUPS = (
    core,
    apiregistration,
    apps,
    batch,
    events,
    authentication,
    authorization,
    autoscaling,
    certificates,
    networking,
    policy,
    rbac,
    storage,
    admissionregistration,
    apiextensions,
    scheduling,
    coordination,
    node,
    discovery,
    resource,
    flowcontrol,
    addons,
)


def builtin_strategies() -> list[Strategy[Any]]:
    return [strategy for group in _GROUPS for strategy in group.STRATEGIES]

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
from minikube_py.apiserver.kinds.core.services import Services
from minikube_py.apiserver.registry.strategy import Strategy
from minikube_py.apiserver.settings import Settings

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
)


def builtin_strategies(settings: Settings | None = None) -> list[Strategy[Any]]:
    settings = settings or Settings()
    groups = (*_GROUPS, addons) if settings.has_addons else _GROUPS
    services = Services([f"IPv{each.version}" for each in settings.service_ranges])
    return [services if isinstance(each, Services) else each for group in groups for each in group.STRATEGIES]

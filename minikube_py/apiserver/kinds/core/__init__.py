"""The core group, v1."""

from typing import Any

from minikube_py.apiserver.kinds.core.namespaces import Namespaces
from minikube_py.apiserver.kinds.core.others import ConfigMaps, Events, Nodes, Secrets, ServiceAccounts, Services
from minikube_py.apiserver.kinds.core.pods import Pods
from minikube_py.apiserver.strategy import Strategy

STRATEGIES: list[Strategy[Any]] = [
    ConfigMaps(),
    Events(),
    Namespaces(),
    Nodes(),
    Pods(),
    Secrets(),
    ServiceAccounts(),
    Services(),
]

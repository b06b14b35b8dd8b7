"""apiextensions.k8s.io/v1."""

from typing import Any

from minikube_py.apiserver.kinds.apiextensions.definitions import CustomResourceDefinitions
from minikube_py.apiserver.registry.strategy import Strategy

STRATEGIES: list[Strategy[Any]] = [CustomResourceDefinitions()]

"""admissionregistration.k8s.io/v1."""

from typing import Any

from minikube_py.apiserver.kinds.admissionregistration.policies import Policies, PolicyBindings
from minikube_py.apiserver.kinds.admissionregistration.webhooks import MutatingWebhooks, ValidatingWebhooks
from minikube_py.apiserver.registry.strategy import Strategy

STRATEGIES: list[Strategy[Any]] = [MutatingWebhooks(), Policies(), PolicyBindings(), ValidatingWebhooks()]

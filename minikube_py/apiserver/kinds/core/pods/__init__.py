"""Pods, and the pod spec that every workload's template shares."""

from minikube_py.apiserver.kinds.core.pods.strategy import Pods

__all__ = ["Pods"]

"""apiextensions.k8s.io/v1."""

from minikube_py.apiserver.kinds.apiextensions.definitions import CustomResourceDefinitions

STRATEGIES = (CustomResourceDefinitions(),)

"""The built-in admission plugins, in the order that they run."""

from minikube_py.apiserver.admission.chain import Plugin
from minikube_py.apiserver.admission.namespace_lifecycle import NamespaceLifecycle
from minikube_py.apiserver.registry import Registry


def builtin_plugins(registry: Registry) -> list[Plugin]:
    return [
        NamespaceLifecycle(registry),
    ]

"""The base class of the built-in admission plugins."""

from minikube_py.api.meta.objects import Object
from minikube_py.api.meta.resources import Resource
from minikube_py.apiserver.registry.admission import Plugin
from minikube_py.apiserver.registry.registry import Registry


class BuiltinPlugin(Plugin):
    """Reads other objects through the registry. It declares the writes that it handles, or overrides `handles`."""

    kinds: tuple[type[Object], ...] = ()
    operations: tuple[str, ...] = ("CREATE",)
    subresources: tuple[str, ...] = ("",)  # "" is the resource itself.

    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def handles(self, resource: Resource, subresource: str, operation: str) -> bool:
        is_of_kind = any(resource == kind.RESOURCE for kind in self.kinds)
        return is_of_kind and subresource in self.subresources and operation in self.operations

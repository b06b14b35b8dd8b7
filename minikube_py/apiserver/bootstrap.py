"""The objects that every cluster starts with. Each start makes those that are missing."""

from collections.abc import Iterator

from minikube_py.api.objects import Object
from minikube_py.api.types.core_v1 import Namespace
from minikube_py.api.types.meta_v1 import ObjectMeta

SYSTEM_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")


def initial_objects() -> Iterator[list[Object]]:
    """In waves: the objects of one are created together, after those of the one before."""
    yield [Namespace(metadata=ObjectMeta(name=name)) for name in SYSTEM_NAMESPACES]

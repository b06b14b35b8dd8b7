import pytest

from minikube_py.api.types.networking_v1 import Ingress, IngressClass
from minikube_py.api.types.node_v1 import RuntimeClass
from minikube_py.api.types.storage_v1 import StorageClass
from minikube_py.apiserver.strategy import Strategy


@pytest.fixture
def classes(server):
    """Admission only reads these kinds, so one that the server lacks can be stored without rules."""
    for kind in (Ingress, IngressClass, RuntimeClass, StorageClass):
        if server.catalog.serving(kind.RESOURCE) is None:
            server.catalog.add(type(kind.__name__, (Strategy,), {"type": kind})())

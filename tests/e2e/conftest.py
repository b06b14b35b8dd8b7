from itertools import count

import pytest

from minikube_py.api import ObjectMeta
from minikube_py.api.types.core_v1 import Namespace
from tests.support.processes import process_cluster

_namespaces = count(1)


@pytest.fixture(scope="module")
def processes(tmp_path_factory):
    """One cluster of real processes for all of a module's tests."""
    with process_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster
        assert "Traceback" not in cluster.logs()


@pytest.fixture
async def client(processes):
    """A client of that cluster, in a namespace of the test's own."""
    async with processes.client() as client:
        client.namespace = f"test-{next(_namespaces)}"
        await client.create(Namespace(metadata=ObjectMeta(name=client.namespace)))
        yield client

import pytest

from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from tests.support.transports import https_listener, rpc_listener


@pytest.fixture
def admin(api_server):
    return Client(LocalTransport(api_server))


@pytest.fixture(params=[rpc_listener, https_listener], ids=["rpc", "https"])
async def connection(request, api_server):
    """An admin's `Connection` that leads to only one of the transports."""
    async with request.param(api_server) as connection:
        yield connection

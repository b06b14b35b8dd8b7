import pytest

from minikube_py.apiserver.server import ApiServer
from minikube_py.client import Client
from minikube_py.store.memory import MemoryStore
from tests.support.transports import ADMIN_SETTINGS, DOORS


@pytest.fixture
def store():
    return MemoryStore()


@pytest.fixture
async def api_server(store, clock):
    """The server behind `api`. Unlike `server`, it knows a token."""
    async with ApiServer(store, ADMIN_SETTINGS, clock).running() as running:
        yield running


@pytest.fixture(params=DOORS)
async def api(request, api_server):
    """A client. A test that uses it runs once through each door."""
    async with request.param(api_server) as transport:
        yield Client(transport, agent="test")

import pytest

from minikube_py.apiserver.auth.user import ADMIN
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.settings import Settings
from minikube_py.client import Client
from minikube_py.store.memory import MemoryStore
from tests.support.doors import ADMIN_TOKEN, DOORS


@pytest.fixture
def store():
    return MemoryStore()


@pytest.fixture
async def api_server(store, clock):
    """The server behind `api`. Unlike `server`, it knows a token."""
    async with ApiServer(store, Settings(tokens={ADMIN_TOKEN: ADMIN}), clock).running() as running:
        yield running


@pytest.fixture(params=DOORS)
async def api(request, api_server):
    """A client. A test that uses it runs once through each door."""
    async with request.param(api_server) as transport:
        yield Client(transport, agent="test")

import asyncio

import pytest

from minikube_py.api.messages import Request
from minikube_py.api.meta.errors import BadRequest, InternalError, TooLarge, Unauthorized
from minikube_py.api.types.core_v1 import Namespace
from minikube_py.apiserver.auth.user import ADMIN
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.settings import Settings
from minikube_py.client import connect
from minikube_py.store.contract import StoreError
from tests.support.transports import ADMIN_TOKEN, rpc_listener


@pytest.mark.parametrize(
    ("options", "refusal"),
    [
        ({"name": "caf\udce9"}, BadRequest),
        ({"parameters": {"key": "caf\udce9"}}, BadRequest),
        ({"limit": 2**70}, BadRequest),
        ({"label_selector": "a" * 7_000_000}, TooLarge),
    ],
)
async def test_a_request_that_grpc_cannot_carry_fails_alone(options, refusal):
    server = ApiServer.in_memory(Settings(tokens={ADMIN_TOKEN: ADMIN}))
    async with server.running(), rpc_listener(server) as connection, connect(connection) as client:
        bad, good = await asyncio.gather(
            client.send(client.request("list", Namespace, **options)),
            client.get(Namespace, "default"),
            return_exceptions=True,
        )
        assert (type(bad), good.metadata.name) == (refusal, "default")
        with pytest.raises(refusal):
            await anext(client.watch(Namespace, **options))


async def test_a_wrong_token_is_reported_even_if_the_refusal_overtakes_the_request(server):
    async with rpc_listener(server) as connection, connect(connection) as client:
        for _ in range(200):
            with pytest.raises(Unauthorized):
                await client.list(Namespace)


async def test_a_failure_that_is_text_is_an_api_error_too():
    server = ApiServer.in_memory(Settings(tokens={ADMIN_TOKEN: ADMIN}))
    async with server.running(), rpc_listener(server) as connection, connect(connection) as client:
        server.paths.health.note_store_failure(StoreError("no write"))
        with pytest.raises(InternalError, match="etcd failed: reason withheld"):
            await client.send(Request(verb="get", path="/readyz"))

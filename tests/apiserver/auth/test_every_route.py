"""Nothing answers a caller who has no rights, but for the public paths. The routes are read from the server."""

import grpc
import pytest
from google.protobuf import descriptor_pool
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from minikube_py.api import Request, Unreachable, replace
from minikube_py.api.meta.errors import ApiError
from minikube_py.api.types.rbac_v1 import ClusterRoleBinding
from minikube_py.client import connect
from tests.support.access import caller
from tests.support.transports import ADMIN_TOKEN, https_listener, rpc_listener

PUBLIC = {"/healthz", "/livez", "/readyz", "/version", "/version/"}
DISCOVERY = ("/api", "/openapi")
SELF_REVIEWS = {"selfsubjectaccessreviews", "selfsubjectrulesreviews", "selfsubjectreviews"}


def routes(server):
    for first in (*server.paths.handlers, "unknown"):
        for rest in ("", "/", "/below"):
            yield Request(verb="get", path=f"/{first}{rest}".replace("//", "/"))
    for action in server.paths.actions:
        yield Request(verb="create", path=f"/{action}", body=b"[]")
    for strategy in server.catalog:
        for endpoint in strategy.routes.values():
            for verb in endpoint.verbs:
                has_name = endpoint.name or verb in ("get", "update", "patch", "delete")
                request = strategy.resource.request(
                    verb,
                    namespace="default" if strategy.resource.namespaced else "",
                    name="default" if has_name else "",
                    subresource=endpoint.name,
                    body=b"{}" if verb in ("create", "update", "patch") else b"",
                    patch_type="merge" if verb == "patch" else "",
                )
                yield request
                if request.namespace and verb in ("list", "watch"):
                    yield replace(request, namespace="")


async def code_of(client, request):
    try:
        if request.verb != "watch":
            return (await client.send(request)).code
        stream = client.transport.watch(request)
        await anext(stream)
        await stream.aclose()
    except Unreachable:
        raise
    except ApiError as error:
        return error.code
    return 200


async def unrefused(server, client, refusal):
    every = list(routes(server))
    assert len(every) > 400
    return {each.path or each.resource for each in every if await code_of(client, each) != refusal}


async def test_anonymous_callers_get_only_health_and_version(api_server):
    async with https_listener(api_server) as connection, connect(replace(connection, token="")) as client:
        assert {"/version"} <= await unrefused(api_server, client, 403) <= PUBLIC


async def test_a_wrong_token_gets_nothing(api_server):
    async with https_listener(api_server) as connection, connect(replace(connection, token="wrong")) as client:
        assert await unrefused(api_server, client, 401) == set()


async def test_a_new_user_gets_only_discovery_and_reviews_of_themselves(api_server, connection):
    async with caller(connection, "nobody") as client:
        found = await unrefused(api_server, client, 403)
    assert {each for each in found - PUBLIC if not each.startswith(DISCOVERY)} == SELF_REVIEWS


async def test_even_those_come_from_bindings(api_server, admin, connection):
    await admin.send(admin.request("deletecollection", ClusterRoleBinding))
    async with caller(connection, "nobody") as client:
        assert await unrefused(api_server, client, 403) == set()


@pytest.mark.parametrize("metadata", [(), (("authorization", "Bearer wrong"),), (("impersonate-user", "admin"),)])
async def test_every_grpc_method_but_health_needs_a_credential(api_server, metadata):
    async with rpc_listener(api_server) as connection:
        tls, options = grpc.ssl_channel_credentials(connection.ca), [("grpc.enable_http_proxy", 0)]
        async with grpc.aio.secure_channel(connection.rpc_address, tls, options) as channel:
            listing = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo(
                [reflection_pb2.ServerReflectionRequest(list_services="")],
                metadata=[("authorization", f"Bearer {ADMIN_TOKEN}")],
            )
            [listed] = [each.list_services_response.service async for each in listing]
            services = {each.name for each in listed} - {"grpc.health.v1.Health"}
            codes = {}
            for service in map(descriptor_pool.Default().FindServiceByName, services):
                for method in service.methods:
                    path = f"/{service.full_name}/{method.name}"
                    if method.client_streaming:
                        call = channel.stream_stream(path)(metadata=metadata)
                    else:
                        call = channel.unary_stream(path)(b"", metadata=metadata)
                    codes[method.name] = await call.code()
    assert codes.keys() >= {"Call", "Exchange", "Watch", "ServerReflectionInfo"}
    assert set(codes.values()) <= {grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED}

"""What only the gRPC door has."""

import asyncio
import logging

import grpc
import pytest
from grpc._cython import cygrpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from minikube_py.api import NotFound, Request, Unauthorized, Unavailable, Unreachable, replace
from minikube_py.api.encoding.codec import parse
from minikube_py.api.rpc import mkp_pb2 as pb
from minikube_py.api.rpc.mkp_pb2_grpc import ApiStub
from minikube_py.api.types.core_v1 import ConfigMap, Namespace
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.apiserver.transports.rpc.exchange import MOST_IN_FLIGHT
from minikube_py.client import Client, connect, rpc
from minikube_py.cluster.certificates import make_authority
from tests.support.samples import config_map, watching
from tests.support.transports import ADMIN_TOKEN, rpc_listener

AS_ADMIN = [("authorization", f"Bearer {ADMIN_TOKEN}")]
GET_DEFAULT = pb.Request(id=7, verb="get", api_version="v1", resource="namespaces", name="default")
MAPS = {"api_version": "v1", "resource": "configmaps", "namespace": "default"}
LIST_SERVICES = reflection_pb2.ServerReflectionRequest(list_services="")


@pytest.fixture
async def connection(api_server):
    async with rpc_listener(api_server) as connection:
        yield connection


@pytest.fixture
async def channel(connection):
    credentials = grpc.ssl_channel_credentials(connection.ca)
    async with grpc.aio.secure_channel(connection.rpc_address, credentials, [("grpc.enable_http_proxy", 0)]) as channel:
        yield channel


@pytest.fixture
def writer(api_server):
    return Client(LocalTransport(api_server))


@pytest.fixture
async def exchange(channel):
    """Sends a message, and gives what has come by the time that a get behind it is answered."""
    call = ApiStub(channel).Exchange(metadata=AS_ADMIN)

    async def say(*items, grants=()):
        await call.write(pb.Requests(items=items, grants=grants))
        responses = []
        for _ in range(2):  # The first may overtake what the message sets off.
            await call.write(pb.Requests(items=[GET_DEFAULT]))
            while not any(each.id == GET_DEFAULT.id for each in responses):
                responses += (await call.read()).items
            responses = [each for each in responses if each.id != GET_DEFAULT.id]
        return responses

    yield say
    call.cancel()


def names_in(*responses):
    return [parse(event.object)["metadata"]["name"] for each in responses for event in each.events]


def port_of(connection):
    return int(connection.rpc_address.rpartition(":")[2])


def reflect(channel, request, metadata):
    return reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo([request], metadata=metadata)


def test_the_proto_and_the_python_request_have_the_same_fields():
    of_the_stream = {"id", "window", "in_pieces"}
    assert {field.name for field in pb.Request.DESCRIPTOR.fields} == {*of_the_stream, *Request.__struct_fields__}


async def test_a_single_call(channel):
    reply = await ApiStub(channel).Call(GET_DEFAULT, metadata=AS_ADMIN)
    assert (reply.id, reply.code, parse(reply.body)["metadata"]["name"]) == (7, 200, "default")
    refusal = await ApiStub(channel).Call(pb.Request(), metadata=AS_ADMIN)
    assert (refusal.code, parse(refusal.body)["kind"]) == (404, "Status")


async def test_a_stream_answers_everything_before_it_ends(channel):
    replies = ApiStub(channel).Exchange([pb.Requests(items=[GET_DEFAULT] * 3)], metadata=AS_ADMIN)
    assert [item.code async for message in replies for item in message.items] == [200] * 3


async def test_a_watch_on_a_stream_of_its_own(channel, writer):
    call = ApiStub(channel).Watch(pb.Request(verb="watch", **MAPS), metadata=AS_ADMIN)
    assert not (await call.read()).items
    await writer.create(config_map("new"))
    assert [(each.type, parse(each.object)["metadata"]["name"]) for each in (await call.read()).items] == [
        ("ADDED", "new")
    ]
    call.cancel()
    refused = ApiStub(channel).Watch(pb.Request(verb="watch", label_selector="(", **MAPS), metadata=AS_ADMIN)
    assert [(each.type, parse(each.object)["code"]) async for batch in refused for each in batch.items] == [
        ("ERROR", 400)
    ]


async def test_a_watch_on_the_shared_stream_waits_at_its_window_and_misses_nothing(exchange, writer, api_server):
    [opening] = await exchange(pb.Request(id=1, verb="watch", window=1, **MAPS))
    assert (opening.id, opening.code, opening.more, names_in(opening)) == (1, 200, True, [])
    await writer.create(config_map("a"))
    assert names_in(*await exchange()) == ["a"]
    await writer.create(config_map("b"))
    await writer.create(config_map("c"))
    assert await exchange() == []
    assert names_in(*await exchange(grants=[pb.Grant(id=1, size=10_000)])) == ["b", "c"]

    [twin] = await exchange(pb.Request(id=1, verb="watch", window=1, **MAPS))
    assert twin.code == 400
    [last] = await exchange(grants=[pb.Grant(id=1, ends=True)])
    assert (last.id, last.code, last.more, api_server.metrics.watches.total()) == (1, 200, False, 0)


async def test_a_watch_that_is_ended_as_it_is_asked_for_still_answers(exchange, api_server):
    responses = await exchange(pb.Request(id=1, verb="watch", window=1, **MAPS), grants=[pb.Grant(id=1, ends=True)])
    assert (responses[-1].more, api_server.metrics.watches.total()) == (False, 0)


async def test_a_watch_that_is_not_read_holds_up_no_other_call(connection, writer, monkeypatch):
    monkeypatch.setattr(rpc, "WINDOW_BYTES", 1000)
    wanted = [f"map-{number}" for number in range(50)]
    async with connect(connection) as client, watching(client, ConfigMap) as watch:
        for name in wanted:
            await client.create(config_map(name))
        assert [(await watch.next())[1].metadata.name for _ in wanted] == wanted


async def test_a_long_list_comes_in_pieces_only_if_asked(channel, writer):
    for number in range(4):
        await writer.create(config_map(f"large-{number}", {"text": "x" * 300_000}))
    asked = [pb.Request(id=1, verb="list", **MAPS), pb.Request(id=2, verb="list", in_pieces=True, **MAPS)]
    call = ApiStub(channel).Exchange([pb.Requests(items=asked)], metadata=AS_ADMIN)
    whole, *pieces = sorted([item async for message in call for item in message.items], key=lambda each: each.id)
    assert len(parse(whole.body)["items"]) == 4 and not whole.more
    assert b"".join(each.body for each in pieces) == whole.body
    assert [each.more for each in pieces] == [True] * 5 + [False]


async def test_each_of_a_flood_of_requests_gets_its_own_answer(connection):
    wanted = [f"missing-{n}" for n in range(2 * MOST_IN_FLIGHT + 1)]
    async with connect(connection) as client:
        refusals = await asyncio.gather(*(client.get(ConfigMap, name) for name in wanted), return_exceptions=True)
    assert [(type(each), each.details["name"]) for each in refusals] == [(NotFound, name) for name in wanted]


@pytest.mark.parametrize("header", [None, "Bearer wrong", "Bearer", ADMIN_TOKEN, f"Basic {ADMIN_TOKEN}"])
async def test_no_method_answers_without_a_credential(channel, header):
    stub, metadata = ApiStub(channel), [("authorization", header)] if header else []
    calls = {
        "Call": stub.Call(GET_DEFAULT, metadata=metadata),
        "Exchange": stub.Exchange(metadata=metadata),
        "Stream": stub.Stream(GET_DEFAULT, metadata=metadata),
        "Watch": stub.Watch(pb.Request(verb="watch", api_version="v1", resource="namespaces"), metadata=metadata),
    }
    assert set(calls) == set(pb.DESCRIPTOR.services_by_name["Api"].methods_by_name)
    reflection = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo(metadata=metadata)
    for call in (*calls.values(), reflection):
        assert await call.code() == grpc.StatusCode.UNAUTHENTICATED


async def test_the_client_reports_a_wrong_token(connection):
    async with connect(replace(connection, token="wrong")) as client:
        for _ in range(20):
            with pytest.raises(Unauthorized):
                await client.list(ConfigMap)
        with pytest.raises(Unauthorized):
            await anext(client.watch(ConfigMap))


async def test_the_client_trusts_only_its_authority(connection):
    async with connect(replace(connection, ca=make_authority().certificate)) as client:
        with pytest.raises(Unavailable, match="cannot trust the certificate"):
            await client.list(ConfigMap)


@pytest.mark.parametrize("service", ["", "mkp.v1.Api"])
async def test_health_is_public(channel, service):
    reply = await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service))
    assert reply.status == health_pb2.HealthCheckResponse.SERVING


async def test_reflection_describes_the_api(channel):
    [listed] = [each async for each in reflect(channel, LIST_SERVICES, AS_ADMIN)]
    assert {each.name for each in listed.list_services_response.service} >= {"mkp.v1.Api", "grpc.health.v1.Health"}
    question = reflection_pb2.ServerReflectionRequest(file_containing_symbol="mkp.v1.Api")
    [described] = [each async for each in reflect(channel, question, AS_ADMIN)]
    assert described.file_descriptor_response.file_descriptor_proto[0] == pb.DESCRIPTOR.serialized_pb


async def test_a_port_in_use_is_refused(api_server, connection):
    with pytest.raises(OSError, match="the port is in use"):
        async with rpc_listener(api_server, port_of(connection)):
            pass


async def test_a_client_notices_a_lost_server_and_finds_it_again(api_server):
    listener = rpc_listener(api_server)
    connection = await listener.__aenter__()
    async with connect(connection) as client:
        await client.create(config_map())
        async with watching(client, Namespace, name="none") as watch:
            await listener.__aexit__(None, None, None)
            with pytest.raises(Unreachable):
                await watch.next()
        with pytest.raises(Unreachable, match=connection.rpc_address):
            await client.list(ConfigMap)

        async with rpc_listener(api_server, port_of(connection)):
            while True:
                try:
                    found = await client.get(ConfigMap, "settings")
                    break
                except Unreachable:
                    continue
    assert found.metadata.name == "settings"


async def test_only_a_failure_to_answer_a_caller_that_has_left_is_kept_out_of_the_log(connection, caplog):
    for error in (cygrpc.ExecuteBatchError("the caller has left"), ValueError("a fault")):
        logging.getLogger(cygrpc.__name__).error("in a method", exc_info=error)

    assert [type(each.exc_info[1]) for each in caplog.records] == [ValueError]

from contextlib import aclosing

import pytest

from minikube_py.api import BadRequest, Invalid, Unavailable
from minikube_py.api.types.core_v1 import Node, Pod
from minikube_py.client import Client
from minikube_py.cluster.inprocess import in_process_cluster
from tests.support.behaviors import script
from tests.support.samples import pod
from tests.support.transports import ADMIN_SETTINGS, DOORS
from tests.support.wire import until
from tests.support.workloads import change, create, delete


@pytest.fixture
async def cluster(clock):
    async with in_process_cluster(seed=1, clock=clock, settings=ADMIN_SETTINGS) as running:
        yield running


@pytest.fixture(params=DOORS)
async def reader(request, cluster):
    async with request.param(cluster.server) as transport:
        yield Client(transport)


def log_request(client, **options):
    parameters = {name: str(value) for name, value in options.items()}
    return client.request("get", Pod, name="web", subresource="log", parameters=parameters)


async def log(client, **options):
    return (await client.send(log_request(client, **options))).body.decode()


async def test_the_options_cut_the_log(cluster, reader):
    rule = await script(cluster, logs=["one", "twö"])
    await create(cluster, pod())
    await cluster.advance(60)
    await change(cluster, rule, spec={"logs": ["one", "twö", "three"]})

    assert await log(reader) == "one\ntwö\nthree\n"
    assert await log(reader, tailLines=2) == "twö\nthree\n"
    assert await log(reader, tailLines=0) == ""
    assert await log(reader, limitBytes=5) == "one\nt"
    assert await log(reader, sinceSeconds=30, timestamps=True) == "2027-01-15T08:01:00.000000000Z three\n"
    with pytest.raises(Invalid, match="tailLines"):
        await log(reader, tailLines=-1)


async def test_following_shows_new_lines_and_ends_with_the_container(cluster, reader):
    rule = await script(cluster, logs=["one"])
    made = await create(cluster, pod())

    async with aclosing(reader.transport.stream(log_request(reader, follow=True))) as pieces:
        assert (await anext(pieces) or await anext(pieces)) == b"one\n"
        await change(cluster, rule, spec={"logs": ["two"]})
        assert await anext(pieces) == b"two\n"
        await delete(cluster, made)
        assert b"".join([piece async for piece in pieces]) == b""


async def test_a_follower_who_leaves_is_forgotten(cluster, reader):
    await create(cluster, pod())
    [line] = cluster.server.registry.kubelets.connected()

    async with aclosing(reader.transport.stream(log_request(reader, follow=True))) as pieces:
        await anext(pieces)
        assert line.answers

    await until(lambda: not line.answers)


async def test_the_previous_run_keeps_its_log(cluster):
    rule = await script(cluster, logs=["first life"], exit={"code": 1, "after": "10s", "times": 1})
    await create(cluster, pod())
    with pytest.raises(BadRequest, match='previous terminated container "web" in pod "web" not found'):
        await log(cluster.client, previous=True)

    await cluster.advance(10)
    await change(cluster, rule, spec={"logs": ["second life"]})

    assert await log(cluster.client, previous=True) == "first life\n"
    assert (await log(cluster.client)).endswith("second life\n")


async def test_a_container_that_has_not_started_says_why(cluster, reader):
    await script(cluster, pullError=True)
    await create(cluster, pod())

    with pytest.raises(BadRequest, match="is waiting to start: image can't be pulled"):
        await anext(reader.transport.stream(log_request(reader, follow=True)))
    with pytest.raises(BadRequest, match="container api is not valid for pod web"):
        await log(reader, container="api")


async def test_a_node_that_no_agent_serves_does_not_answer(cluster):
    node = await cluster.client.get(Node, (await create(cluster, pod())).spec.node_name)
    await change(cluster, node, metadata={"annotations": {"mkp.local/simulated": None}})

    with pytest.raises(Unavailable, match="does not answer"):
        await log(cluster.client)

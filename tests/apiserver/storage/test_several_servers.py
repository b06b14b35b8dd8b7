"""Two API servers on one etcd. The second hears of every change late, so whatever trusts its cache shows."""

import asyncio
from contextlib import AsyncExitStack, aclosing
from typing import NamedTuple

import pytest
from msgspec.structs import replace

from minikube_py.api import Request, encode
from minikube_py.api.meta.errors import Forbidden, Invalid, NotFound, Timeout, TooLarge, Unavailable, Unreachable
from minikube_py.api.types.core_v1 import ConfigMap, Namespace, Service, ServicePort, ServiceSpec
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.api.types.networking_v1 import IPAddress
from minikube_py.apiserver.admission.plugin import BuiltinPlugin
from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client, connect
from minikube_py.client.discovery import Discovery
from minikube_py.client.failover import FailoverTransport
from minikube_py.client.kubeconfig import Peer
from minikube_py.store.contract import OutcomeUnknown
from minikube_py.store.etcd.address import Address
from minikube_py.store.etcd.store import EtcdStore
from tests.support.etcd import Wire, running_etcd, until_answered
from tests.support.transports import ADMIN_SETTINGS, https, https_listener, rpc, rpc_listener

LAG_SECONDS = 0.03


class Pair(NamedTuple):
    one: Client
    other: Client
    servers: list[ApiServer]


def server_at(url):
    return ApiServer(EtcdStore(Address.parse(url)), ADMIN_SETTINGS)


def config_map(name, namespace="default", **data):
    return ConfigMap(metadata=ObjectMeta(name=name, namespace=namespace), data=data)


def service(name, node_port=0, **spec):
    ports = (ServicePort(port=80, node_port=node_port),)
    return Service(metadata=ObjectMeta(name=name), spec=ServiceSpec(type="NodePort", ports=ports, **spec))


def creating(version, resource, name, namespace="", **fields):
    body = encode({"apiVersion": version, "metadata": {"name": name}, **fields})
    return Request(verb="create", api_version=version, resource=resource, namespace=namespace, body=body)


@pytest.fixture
async def pair(shared_etcd, request):
    """They start at the same time, and so race to make the first objects."""
    url, door = shared_etcd.fresh_url(), getattr(request, "param", rpc)
    async with AsyncExitStack() as stack:
        wire = await stack.enter_async_context(Wire(shared_etcd.members[0], lag=LAG_SECONDS))
        servers = [server_at(url), server_at(url.replace(shared_etcd.members[0], wire.address))]
        await asyncio.gather(*(stack.enter_async_context(each.running()) for each in servers))
        yield Pair(*[Client(await stack.enter_async_context(door(each))) for each in servers], servers)


both_doors = pytest.mark.parametrize("pair", [rpc, https], indirect=True)


@both_doors
async def test_a_read_sees_what_the_other_server_acknowledged(pair):
    made = await pair.one.create(config_map("a"))
    assert await pair.other.get(ConfigMap, "a") == made
    await pair.one.delete(ConfigMap, "a")
    assert list((await pair.other.list(ConfigMap)).items) == []
    made = await pair.one.create(config_map("b", n="1"))
    made = await pair.one.update(replace(made, data={"n": "2"}))
    async with aclosing(pair.other.watch(ConfigMap)) as events:
        assert (await anext(events)).object == made


async def test_a_write_that_looks_like_none_to_a_stale_cache_is_made(pair):
    await pair.other.create(config_map("a", n="1"))
    await pair.one.update(config_map("a", n="2"))
    await pair.other.update(config_map("a", n="1"))
    assert (await pair.one.get(ConfigMap, "a")).data == {"n": "1"}


@both_doors
async def test_a_watch_and_a_paged_list_go_on_at_the_other_server(pair):
    made = [await pair.one.create(config_map(name)) for name in "abc"]
    page = (await pair.one.send(pair.one.request("list", ConfigMap, limit=2))).json()
    await pair.one.delete(ConfigMap, "c")
    rest = await pair.other.list(ConfigMap, continue_token=page["metadata"]["continue"])
    assert list(rest.items) == made[2:]

    newest = (await pair.one.create(config_map("d"))).metadata.resource_version
    async with aclosing(
        pair.other.transport.watch(pair.other.request("watch", ConfigMap, resource_version=newest))
    ) as batches:
        assert not await anext(batches)
        await pair.one.delete(ConfigMap, "a")
        assert [kind for kind, _ in await anext(batches)] == ["DELETED"]


async def test_admission_and_authorization_see_the_other_servers_writes(pair):
    await pair.one.create(Namespace(metadata=ObjectMeta(name="shop")))
    await pair.other.create(config_map("a", "shop"))

    ann, rbac = Client(LocalTransport(pair.servers[1], User("ann", ()))), "rbac.authorization.k8s.io"
    role = {"apiGroup": rbac, "kind": "ClusterRole", "name": "cluster-admin"}
    binding = creating(
        f"{rbac}/v1",
        "clusterrolebindings",
        "ann",
        kind="ClusterRoleBinding",
        roleRef=role,
        subjects=[{"kind": "User", "name": "ann"}],
    )
    await pair.one.send(binding)
    await ann.get(ConfigMap, "a", "shop")
    await pair.one.send(replace(binding, verb="delete", name="ann", body=b""))
    with pytest.raises(Forbidden):
        await ann.get(ConfigMap, "a", "shop")


async def test_a_definition_made_at_one_server_is_served_and_ended_at_both(pair):
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {"group": "a.example", "scope": "Cluster", "names": {"kind": "Toy", "plural": "toys"}, "versions": [version]}
    definition = creating(
        "apiextensions.k8s.io/v1",
        "customresourcedefinitions",
        "toys.a.example",
        kind="CustomResourceDefinition",
        spec=spec,
    )
    await pair.one.send(definition)
    assert (await pair.other.send(creating("a.example/v1", "toys", "top", kind="Toy"))).code == 201

    async with aclosing(pair.one.transport.watch(replace(definition, verb="watch", body=b""))) as batches:
        await anext(batches)
        await pair.other.send(replace(definition, verb="delete", name="toys.a.example", body=b""))
        while "DELETED" not in dict(await anext(batches)):
            pass
    for client in pair[:2]:
        with pytest.raises(NotFound):
            await client.send(Request(verb="list", api_version="a.example/v1", resource="toys"))


async def test_no_address_or_port_is_given_twice(pair):
    for server in pair.servers:
        server.registry.random.seed(1)  # They pick the same ones.
    wanted = [service(f"any-{n}") for n in range(20)]
    wanted += [service(f"port-{n}", 30001) for n in range(4)]
    wanted += [service(f"address-{n}", cluster_ip="10.96.0.9") for n in range(4)]
    outcomes = await asyncio.gather(
        *(pair[n % 2].create(each) for n, each in enumerate(wanted)), return_exceptions=True
    )

    made = [each.spec for each in outcomes if not isinstance(each, Invalid)]
    addresses = {each.cluster_ip for each in made}
    assert len(made) == len(addresses) == len({each.ports[0].node_port for each in made}) == 22
    assert {each.metadata.name for each in (await pair.one.list(IPAddress)).items} == addresses | {"10.96.0.1"}


async def test_a_write_that_fails_leaves_the_address_that_its_twin_has_taken_over(pair):
    class Gate(BuiltinPlugin):
        kinds = (Service,)

        def __init__(self):
            self.reached, self.outcome = asyncio.Event(), asyncio.get_running_loop().create_future()

        async def validate(self, attrs):
            if attrs.object.metadata.name == "twin":
                self.reached.set()
                await self.outcome

    gates, writes = [Gate(), Gate()], []
    for gate, server, client in zip(gates, pair.servers, pair[:2], strict=True):
        server.registry.admission.add(gate)
        writes.append(asyncio.create_task(client.create(service("twin", cluster_ip="10.96.0.9"))))
        await gate.reached.wait()
    await pair.servers[0].catch_up()
    gates[0].outcome.set_exception(Forbidden("no"))
    with pytest.raises(Forbidden):
        await writes[0]
    gates[1].outcome.set_result(None)
    await writes[1]
    with pytest.raises(Invalid, match="already allocated"):
        await pair.one.create(service("third", cluster_ip="10.96.0.9"))


async def test_a_service_that_may_yet_be_stored_keeps_its_address(shared_etcd):
    class Undecided(EtcdStore):
        def commit(self, write, guards):
            if write.key == "services/default/late":
                raise OutcomeUnknown("no answer")
            return super().commit(write, guards)

    async with ApiServer(Undecided(Address.parse(shared_etcd.fresh_url()))).running() as server:
        client = Client(LocalTransport(server))
        with pytest.raises(Timeout):
            await client.create(service("late", cluster_ip="10.96.0.9"))
        with pytest.raises(Invalid, match="already allocated"):
            await client.create(service("other", cluster_ip="10.96.0.9"))


async def test_without_a_quorum_requests_get_503_and_with_it_a_watch_goes_on(tmp_path):
    ready = Request(verb="get", path="/readyz")
    with running_etcd(tmp_path, 3, ["--max-request-bytes=100000"]) as etcd:
        async with server_at(etcd.url()).running() as server:
            client = Client(LocalTransport(server))
            with pytest.raises(TooLarge, match="--max-request-bytes"):
                await client.create(config_map("large", text="x" * 200_000))
            await client.create(config_map("before"))
            async with aclosing(client.watch(ConfigMap)) as events:
                await anext(events)
                etcd.kill(0, 1)
                for asking in (client.get(ConfigMap, "before"), client.create(config_map("refused"))):
                    with pytest.raises(Unavailable, match="quorum"):
                        await asking
                with pytest.raises(Unavailable, match="quorum"):
                    await Discovery.load(client)
                assert (await client.send(ready)).code == 500

                await asyncio.to_thread(etcd.start, 0)
                await until_answered(server.catch_up)
                assert (await client.send(ready)).code == 200
                await client.create(config_map("after"))
                assert (await anext(events)).object.metadata.name == "after"


@pytest.mark.parametrize("door", [rpc, https])
async def test_a_watch_is_taken_from_a_server_that_has_lost_etcd(shared_etcd, door):
    url = shared_etcd.fresh_url()
    async with (
        Wire(shared_etcd.members[0]) as wire,
        server_at(url.replace(shared_etcd.members[0], wire.address)).running() as cut_off,
        server_at(url).running() as sound,
        door(cut_off) as first,
        Client(FailoverTransport([first, LocalTransport(sound)])) as client,
    ):
        await client.create(config_map("a"))
        async with aclosing(client.watch(ConfigMap)) as events:
            await anext(events)
            wire.cut()
            with pytest.raises(Unreachable, match="moved to another"):
                await anext(events)
        assert await client.create(config_map("b")) == await Client(LocalTransport(sound)).get(ConfigMap, "b")


@pytest.mark.parametrize(("door", "listener"), [("rpc", rpc_listener), ("https", https_listener)])
async def test_a_client_moves_to_the_server_that_is_left(pair, door, listener):
    async with listener(pair.servers[1]) as second, AsyncExitStack() as first_is_up:
        first = await first_is_up.enter_async_context(listener(pair.servers[0]))
        connection = replace(first, peers=(Peer(second.server, second.rpc_address),))
        async with connect(connection, transport=door) as client, connect(connection, transport=door) as newcomer:
            made = await client.create(config_map("a"))
            await first_is_up.aclose()
            assert await client.get(ConfigMap, "a") == made
            await newcomer.create(config_map("b"))
            async with aclosing(client.watch(ConfigMap, resource_version=made.metadata.resource_version)) as events:
                assert (await anext(events)).object.metadata.name == "b"

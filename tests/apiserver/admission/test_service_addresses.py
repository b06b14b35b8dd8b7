import asyncio
from ipaddress import ip_address, ip_network

import pytest

from minikube_py.api import from_dict
from minikube_py.api.meta.errors import AlreadyExists, InternalError, Invalid
from minikube_py.api.meta.resources import Key
from minikube_py.api.types.core_v1 import Service
from minikube_py.apiserver.admission.allocators import (
    CLUSTER_IPS,
    NODE_PORTS,
    REPAIR_SECONDS,
    Allocations,
    cluster_ip_pool,
)
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.settings import Settings
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from minikube_py.store.disk import DiskStore

FIXED = {"type": "NodePort", "clusterIP": "10.96.0.10", "ports": [{"port": 80, "nodePort": 30010}]}


def manifest(name="web", **spec):
    return {"metadata": {"name": name}, "spec": {"ports": [{"port": 80}]} | spec}


def service(name="web", **spec):
    return from_dict(Service, manifest(name, **spec))


def claimed(server):
    pools = (CLUSTER_IPS, NODE_PORTS)
    every = {entry.key.name for pool in pools for entry in server.storage.watch_cache(pool).entries()}
    return every - {"10.96.0.1"}


def held(*services):
    specs = [each.spec for each in services]
    ports = [number for spec in specs for number in (spec.health_check_node_port, *(p.node_port for p in spec.ports))]
    return {*(spec.cluster_ip for spec in specs), *map(str, ports)} - {"", "0", "None"}


async def test_the_first_address_is_kept_for_the_api_server(client):
    assert (await client.get(Service, "kubernetes")).spec.cluster_ips == ("10.96.0.1",)
    await client.delete(Service, "kubernetes")
    with pytest.raises(Invalid, match="provided IP is already allocated"):
        await client.create(service(clusterIP="10.96.0.1"))


async def test_services_made_at_once_share_nothing(tmp_path, clock):
    async with ApiServer(DiskStore(tmp_path / "store"), clock=clock).running() as server:
        client = Client(LocalTransport(server))
        made = await asyncio.gather(*(client.create(service(f"web-{n}", type="NodePort")) for n in range(150)))
        assert len(held(*made)) == 300
        assert claimed(server) == held(*made)
        assert all(ip_address(each.spec.cluster_ip) in ip_network("10.96.0.0/16") for each in made)

        rivals = (client.create(service(f"rival-{n}", **FIXED)) for n in range(5))
        outcomes = await asyncio.gather(*rivals, return_exceptions=True)
        assert sorted(type(each).__name__ for each in outcomes) == ["Invalid"] * 4 + ["Service"]


async def test_claims_follow_every_change_of_type(server, client):
    await client.create(service(type="ExternalName", externalName="example.com"))
    for change, count in [
        ({"type": "ClusterIP"}, 1),
        ({"type": "LoadBalancer", "externalTrafficPolicy": "Local"}, 3),
        ({"type": "NodePort"}, 2),
        ({"ports": [{"port": 80, "nodePort": 30001}]}, 2),
        ({"type": "ClusterIP"}, 1),
        ({"type": "ExternalName"}, 0),
    ]:
        changed = await client.patch(Service, "web", {"spec": change})
        assert (claimed(server), len(held(changed))) == (held(changed), count)


async def test_a_write_that_leaves_the_addresses_out_keeps_them(client):
    spec = {"type": "LoadBalancer", "externalTrafficPolicy": "Local"}
    first = await client.apply(Service, manifest(**spec))
    assert await client.apply(Service, manifest(**spec)) == first
    assert (await client.update(service(**spec))).spec == first.spec


async def test_the_protocols_of_one_port_share_a_node_port(client):
    ports = [{"name": protocol.lower(), "port": 53, "protocol": protocol} for protocol in ("TCP", "UDP")]
    tcp, udp = (await client.create(service(type="NodePort", ports=ports))).spec.ports
    assert tcp.node_port == udp.node_port > 0


async def test_a_write_that_stores_nothing_claims_nothing(server, client):
    first = await client.create(service(**FIXED))
    assert (await client.create(service("other", type="NodePort"), dry_run=True)).spec.ports[0].node_port
    await client.delete(Service, "web", dry_run=True)
    with pytest.raises(Invalid, match="provided port is already allocated"):
        await client.create(service("other", type="NodePort", ports=FIXED["ports"]))
    with pytest.raises(AlreadyExists):
        await client.create(service(type="NodePort"))
    assert claimed(server) == held(first)


async def test_addresses_are_given_back_only_when_the_service_is_gone(server, client):
    await client.create(service(**FIXED))
    await client.patch(Service, "web", {"metadata": {"finalizers": ["example.com/hold"]}})
    await client.delete(Service, "web")
    assert claimed(server) == {"10.96.0.10", "30010"}
    await client.patch(Service, "web", {"metadata": {"finalizers": None}})
    assert claimed(server) == set()


async def test_a_full_range_is_reported(server, client):
    def ports(count):
        return [{"name": f"p{number}", "port": number} for number in range(1, count + 1)]

    with pytest.raises(InternalError, match="failed to allocate a nodePort: range is full"):
        await client.create(service(type="NodePort", ports=ports(len(Settings.node_ports) + 1)))
    assert claimed(server) == set()


async def crash_after_claiming(server, name, address):
    await Allocations(server.registry, Key("default", name), None, dry_run=False).take(
        cluster_ip_pool(*Settings.service_ranges), address
    )


async def test_a_create_that_a_crash_cut_short_can_be_sent_again(server, client):
    await crash_after_claiming(server, "web", "10.96.0.10")
    with pytest.raises(Invalid, match="already allocated"):
        await client.create(service("other", **FIXED))
    assert (await client.create(service(**FIXED))).spec.cluster_ip == "10.96.0.10"


async def test_repair_frees_old_leaks_and_restores_lost_claims(server, client, clock):
    await client.create(service(**FIXED))
    ports = server.storage.watch_cache(NODE_PORTS)
    [lost] = ports.entries()
    await server.storage.commit(ports, lost.key, b"", previous=lost.revision, writer="test", deletes=True)
    await crash_after_claiming(server, "old", "10.96.0.11")
    clock.jump_to(clock.now() + REPAIR_SECONDS - 1)
    await crash_after_claiming(server, "young", "10.96.0.12")
    clock.jump_to(clock.now() + 1)
    while "30010" not in claimed(server):
        await client.list(Service)
    assert claimed(server) == {"10.96.0.10", "30010", "10.96.0.12"}


@pytest.mark.parametrize(("port", "why"), [(80, "not in the valid range"), (30010, "already allocated")])
async def test_a_health_check_port_that_cannot_be_had_is_refused(client, port, why):
    spec = {"type": "LoadBalancer", "externalTrafficPolicy": "Local", "healthCheckNodePort": port}
    with pytest.raises(Invalid, match=f"spec.healthCheckNodePort: Invalid value: {port}: provided port is {why}"):
        await client.create(service(**FIXED | spec))

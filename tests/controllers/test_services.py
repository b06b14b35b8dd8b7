"""Endpoints where they need scripted pods or a count of writes, and load balancers."""

import asyncio
from ipaddress import ip_address, ip_network

from hypothesis import given
from hypothesis import strategies as st
from minikube_py.controllers.services import load_balancer
from minikube_py.controllers.services.backends import TRIGGER_TIME
from minikube_py.controllers.services.slice_set import SliceShape, pack

from minikube_py.api import ObjectMeta, from_dict, to_dict, with_metadata
from minikube_py.api.rules.nodes import ZONE
from minikube_py.api.types.core_v1 import Endpoints, Node, Pod, Service
from minikube_py.api.types.discovery_v1 import Endpoint, EndpointPort, EndpointSlice
from minikube_py.cluster.inprocess import in_process_cluster
from tests.support.behaviors import script
from tests.support.samples import deployment
from tests.support.workloads import Recording, change, create, current, delete, events_of, every, labelled_pod

WEB = {"app": "web"}
OF_WEB = "kubernetes.io/service-name=web"


def service(name="web", **spec):
    return from_dict(Service, {"metadata": {"name": name}, "spec": {"selector": WEB, "ports": [{"port": 80}]} | spec})


def balancer(name="web", **spec):
    return service(name, type="LoadBalancer", **spec)


def address_of(found):
    return next((each.ip for each in found.status.load_balancer.ingress), None)


async def standing(cluster, name="web"):
    """The conditions in the slices, and how many addresses the Endpoints have that are ready and that are not."""
    slices = await every(cluster, EndpointSlice, label_selector=f"kubernetes.io/service-name={name}")
    subsets = (await cluster.client.get(Endpoints, name)).subsets
    conditions = [to_dict(each.conditions) for one in slices for each in one.endpoints]
    return (
        [{name for name, holds in each.items() if holds} for each in conditions],
        sum(len(each.addresses) for each in subsets),
        sum(len(each.not_ready_addresses) for each in subsets),
    )


async def test_a_pod_from_start_to_stop(cluster):
    await script(cluster, readyAfter="10s", stopTime="20s")
    await create(cluster, service())
    await create(cluster, service("all", publishNotReadyAddresses=True))
    pod = await create(cluster, labelled_pod("a", WEB))
    assert await standing(cluster) == ([set()], 0, 1)
    assert await standing(cluster, "all") == ([{"ready"}], 1, 0)
    await cluster.advance(10)
    assert await standing(cluster) == ([{"ready", "serving"}], 1, 0)
    await delete(cluster, pod)
    assert await standing(cluster) == ([{"serving", "terminating"}], 0, 0)
    assert await standing(cluster, "all") == ([{"ready", "serving", "terminating"}], 1, 0)
    await cluster.advance(20)
    assert await standing(cluster) == await standing(cluster, "all") == ([], 0, 0)


async def test_only_live_pods_with_every_label_count(cluster):
    await create(cluster, service(selector=WEB | {"tier": ""}))
    await create(cluster, labelled_pod("in", WEB | {"tier": "", "more": "labels"}))
    await create(cluster, labelled_pod("half", WEB))
    await create(cluster, labelled_pod("finished", WEB | {"tier": ""}, restartPolicy="Never"))
    await create(cluster, labelled_pod("unscheduled", WEB | {"tier": ""}, nodeSelector={"no": "node"}))
    [found] = await every(cluster, EndpointSlice, label_selector=OF_WEB)
    assert [each.target_ref.name for each in found.endpoints] == ["in"]


async def test_an_empty_slice_shows_null_and_an_external_name_has_nothing(cluster):
    await create(cluster, service())
    await create(cluster, service("outside", type="ExternalName", externalName="example.com"))
    _, empty = (await cluster.client.send(cluster.client.request("list", EndpointSlice))).json()["items"]
    assert empty["endpoints"] is None
    assert await cluster.client.find(Endpoints, "outside") is None


async def test_a_zone_follows_its_node(cluster):
    await create(cluster, service())
    pod = await create(cluster, labelled_pod("a", WEB))
    await change(cluster, await cluster.client.get(Node, pod.spec.node_name), metadata={"labels": {ZONE: "moon"}})
    [found] = await every(cluster, EndpointSlice, label_selector=OF_WEB)
    assert found.endpoints[0].zone == "moon"


async def test_a_burst_takes_few_writes_and_one_change_rewrites_one_slice(cluster):
    await create(cluster, service())
    burst = Recording(cluster)
    await create(cluster, deployment(replicas=250))
    assert sorted(len(each.endpoints) for each in await every(cluster, EndpointSlice))[-1] == 100
    assert await standing(cluster) == ([{"ready", "serving"}] * 250, 250, 0)
    assert len(await burst.changes(Endpoints, EndpointSlice)) < 100

    pod, later = (await every(cluster, Pod))[0], Recording(cluster)
    await change(cluster, pod, metadata={"annotations": {"of": "no interest"}, "labels": {"nor": "this"}})
    assert not await later.changes(Endpoints, EndpointSlice)
    await change(cluster, pod, metadata={"labels": {"app": "other"}})
    assert len(await later.changes(EndpointSlice)) <= 3  # One pod leaves; its replacement starts and turns ready.


async def test_a_large_service_is_paced_without_real_time_so_that_a_seed_repeats(cluster, monkeypatch):
    await create(cluster, service())
    loop, delays = asyncio.get_running_loop(), []
    call_later = loop.call_later
    with monkeypatch.context() as patch:
        patch.setattr(loop, "call_later", lambda delay, *rest: delays.append(delay) or call_later(delay, *rest))
        await create(cluster, deployment(replicas=101))
    assert await standing(cluster) == ([{"ready", "serving"}] * 101, 101, 0)
    assert not delays


async def test_endpoints_hold_a_thousand_addresses_and_prefer_ready_ones(clock):
    async with in_process_cluster(clock=clock, controllers="endpoints,serviceaccount", node_agent=False) as cluster:

        async def start(number):
            await cluster.client.create(labelled_pod(f"web-{number}", WEB, nodeName="node"))
            ip, ready = f"10.244.{number // 200}.{number % 200 + 1}", {"type": "Ready", "status": str(number >= 3)}
            status = {"podIP": ip, "podIPs": [{"ip": ip}], "conditions": [ready]}
            await cluster.client.patch(Pod, f"web-{number}", {"status": status}, subresource="status")

        await asyncio.gather(*map(start, range(1001)))
        await create(cluster, service())
        assert await standing(cluster) == ([], 998, 2)
        found = await cluster.client.get(Endpoints, "web")
        assert found.metadata.annotations["endpoints.kubernetes.io/over-capacity"] == "truncated"
        await delete(cluster, labelled_pod("web-0", WEB))
        assert (await current(cluster, found)).metadata.annotations == {}


SHAPES = [SliceShape("IPv4"), SliceShape("IPv4", (EndpointPort(port=80),)), SliceShape("IPv6")]


@given(st.lists(st.dictionaries(st.sampled_from(SHAPES), st.sets(st.integers(0, 15))), max_size=6))
def test_packing_places_each_endpoint_once_and_then_rests(steps):
    slices = []
    for step, numbers in enumerate(steps):
        wanted = {shape: [Endpoint(addresses=(str(n),)) for n in sorted(each)] for shape, each in numbers.items()}
        contents = pack(wanted, slices, 4)
        assert all(each.slice is None or each.slice.address_type == each.shape.family for each in contents)
        slices = [
            each.put_in(each.slice or EndpointSlice(metadata=ObjectMeta(name=f"{step}-{index}")))
            for index, each in enumerate(contents)
        ]
        assert len({each.key for each in slices}) == len(slices)
        assert all(len(each.endpoints) <= 4 for each in slices)
        for shape, expected in numbers.items():
            placed = [int(one.addresses[0]) for each in contents if each.shape == shape for one in each.endpoints]
            assert sorted(placed) == sorted(expected)
        again = pack(wanted, slices, 4)
        assert len(again) == len(slices)
        assert all(each.slice and each.put_in(each.slice) == each.slice for each in again)


async def test_a_selector_ends_mirroring_and_other_slices_are_left_alone(cluster):
    subsets = [{"addresses": [{"ip": "192.0.2.1"}], "ports": [{"port": 80}]}]
    await create(cluster, from_dict(Endpoints, {"metadata": {"name": "web"}, "subsets": subsets}))
    metadata = ObjectMeta(name="mine", labels={"kubernetes.io/service-name": "web"})
    mine = await create(cluster, EndpointSlice(metadata=metadata, address_type="IPv4"))
    made = await create(cluster, service(selector=None))
    assert await standing(cluster) == ([{"ready"}], 1, 0)
    await change(cluster, made, spec={"selector": WEB})
    assert await standing(cluster) == ([], 0, 0)
    await delete(cluster, made, propagation="Foreground")
    assert await every(cluster, EndpointSlice, label_selector=OF_WEB) == [mine]
    assert await current(cluster, made) is None


async def test_load_balancers_get_different_documentation_addresses(cluster):
    await asyncio.gather(*(cluster.client.create(balancer(f"web-{n}")) for n in range(30)))
    await cluster.settle()
    addresses = {address_of(each) for each in await every(cluster, Service)} - {None}
    assert len(addresses) == 30
    assert all(ip_address(each) in ip_network("203.0.113.0/24") for each in addresses)


async def test_a_class_belongs_to_another_controller(cluster):
    assert address_of(await create(cluster, balancer(loadBalancerClass="example.com/other"))) is None


async def test_a_wish_is_granted_if_the_address_is_free_and_in_range(cluster):
    wishes = {"first": "192.0.2.7", "taken": "192.0.2.7", "outside": "10.0.0.1"}
    got = [address_of(await create(cluster, balancer(name, loadBalancerIP=wish))) for name, wish in wishes.items()]
    assert got == ["192.0.2.7", "203.0.113.1", "203.0.113.2"]


async def test_an_address_that_is_given_back_goes_to_who_waits(cluster, monkeypatch):
    monkeypatch.setattr(load_balancer, "ADDRESSES", ("203.0.113.1",))
    first, second = await create(cluster, balancer("first")), await create(cluster, balancer("second"))
    assert address_of(second) is None
    assert await events_of(cluster, second, "SyncLoadBalancerFailed")
    assert address_of(await change(cluster, first, spec={"type": "NodePort"})) is None
    assert address_of(await current(cluster, second)) == "203.0.113.1"
    third = await create(cluster, balancer("third"))
    await delete(cluster, second)
    assert address_of(await current(cluster, third)) == "203.0.113.1"


async def test_the_trigger_time_is_when_a_pods_readiness_changed(cluster):
    await script(cluster, readyAfter="10s")
    await create(cluster, service())
    await create(cluster, labelled_pod("a", WEB))

    await cluster.advance(10)

    written = [await cluster.client.get(Endpoints, "web"), *await every(cluster, EndpointSlice, label_selector=OF_WEB)]
    assert [each.metadata.annotations[TRIGGER_TIME] for each in written] == ["2027-01-15T08:00:10Z"] * 2


async def test_topology_hints_follow_the_nodes(cluster):
    async def hinted():
        [found] = await every(cluster, EndpointSlice, label_selector=OF_WEB)
        return sorted(each.hints.for_zones[0].name for each in found.endpoints if each.hints)

    for name in "abc":
        await create(cluster, labelled_pod(name, WEB, nodeName="node-1"))
    await create(cluster, with_metadata(service(), annotations={"service.kubernetes.io/topology-mode": "Auto"}))
    assert await hinted() == ["zone-a", "zone-b", "zone-c"]

    await change(cluster, await cluster.client.get(Node, "node-3"), metadata={"labels": {ZONE: None}})
    assert await hinted() == []

"""Endpoints, EndpointSlices and their mirroring."""

import asyncio

from tests.support.blackbox import condition
from tests.support.samples import pod_spec

SERVICE_NAME = "kubernetes.io/service-name"
MANAGED_BY = "endpointslice.kubernetes.io/managed-by"
TRIGGER_TIME = "endpoints.kubernetes.io/last-change-trigger-time"


async def service(kube, name="web", labels=None, **spec):
    spec = {"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": 8080}]} | spec
    metadata = {"name": name, "labels": labels}
    return await kube.create({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})


async def ready_pod(kube, name, **spec):
    metadata = {"name": name, "labels": {"app": "web"}}
    await kube.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec(**spec)})
    return await kube.until("pods", name, lambda pod: condition(pod, "Ready")["status"] == "True")


async def pod_without_node(kube, name):
    """It has an address, and nothing else writes to it."""
    metadata = {"name": name, "labels": {"app": "web"}}
    await kube.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec(schedulerName="none")})
    await kube.patch("pods", name, {"status": {"podIP": "192.0.2.1"}}, subresource="status")


async def slices(kube, holds, name="web"):
    return await kube.until_all("endpointslices", holds, label_selector=f"{SERVICE_NAME}={name}")


def members(found):
    return {each["targetRef"]["name"]: each for one in found for each in one["endpoints"] or ()}


def pods_by_ports(endpoints):
    return {
        tuple(sorted(port["port"] for port in subset.get("ports", ()))): {
            each["targetRef"]["name"] for each in subset["addresses"]
        }
        for subset in endpoints.get("subsets", ())
    }


async def test_a_ready_pod_is_published(kube):
    pod = await ready_pod(kube, "a")
    made = await service(kube, labels={"team": "shop"}, ports=[{"port": 80, "targetPort": 8080, "appProtocol": "http"}])
    ip, node = pod["status"]["podIP"], await kube.get("nodes", pod["spec"]["nodeName"])
    target = {"kind": "Pod", "namespace": kube.namespace, "name": "a", "uid": pod["metadata"]["uid"]}
    about = {"nodeName": node["metadata"]["name"], "targetRef": target}
    port = {"port": 8080, "protocol": "TCP", "appProtocol": "http"}

    endpoints = await kube.until("endpoints", "web", lambda found: found["subsets"][0]["addresses"])
    assert endpoints["subsets"] == [{"addresses": [{"ip": ip} | about], "ports": [port]}]
    assert endpoints["metadata"]["labels"] == {
        "team": "shop",
        "endpoints.kubernetes.io/managed-by": "endpoint-controller",
    }
    assert "ownerReferences" not in endpoints["metadata"]

    [found] = await slices(kube, lambda found: members(found)["a"]["conditions"]["ready"])
    conditions = {"ready": True, "serving": True, "terminating": False}
    zone = node["metadata"]["labels"]["topology.kubernetes.io/zone"]
    assert found["endpoints"] == [{"addresses": [ip], "conditions": conditions, "zone": zone} | about]
    assert (found["addressType"], found["ports"]) == ("IPv4", [port | {"name": ""}])
    meta = found["metadata"]
    assert meta["labels"] == {"team": "shop", SERVICE_NAME: "web", MANAGED_BY: "endpointslice-controller.k8s.io"}
    [owner] = meta["ownerReferences"]
    assert (meta["generateName"], owner["uid"], owner["controller"]) == ("web-", made["metadata"]["uid"], True)


async def test_a_service_without_pods_has_empty_ones_until_it_is_deleted(kube):
    await service(kube)
    assert "subsets" not in await kube.until("endpoints", "web")
    [empty] = await slices(kube, bool)
    assert not empty["endpoints"]
    assert not empty.get("ports")
    await kube.delete("services", "web")
    await kube.until_gone("endpoints", "web")
    await slices(kube, lambda found: not found)


async def test_a_named_port_is_looked_up_in_each_pod(kube):
    for name, ports in ("a", [{"name": "http", "containerPort": 81}]), ("b", [{"name": "http", "containerPort": 82}]):
        await ready_pod(kube, name, containers=[{"name": "web", "image": "web", "ports": ports}])
    await ready_pod(kube, "c")
    await service(kube, ports=[{"name": "web", "port": 80, "targetPort": "http"}, {"name": "admin", "port": 9}])

    expected = {(81,): {"a"}, (82,): {"b"}, (9,): {"a", "b", "c"}}
    await kube.until("endpoints", "web", lambda found: pods_by_ports(found) == expected)
    found = await slices(kube, lambda found: len(members(found)) == 3)
    assert {name: sorted(port["port"] for port in one["ports"]) for one in found for name in members([one])} == {
        "a": [9, 81],
        "b": [9, 82],
        "c": [9],
    }


async def test_a_headless_service_names_the_pods_of_its_subdomain(kube):
    await ready_pod(kube, "a", hostname="first", subdomain="web")
    await ready_pod(kube, "b", hostname="second", subdomain="other")
    await service(kube, clusterIP="None", ports=[])

    endpoints = await kube.until("endpoints", "web", lambda found: pods_by_ports(found) == {(): {"a", "b"}})
    [found] = await slices(kube, lambda found: len(members(found)) == 2)
    for listed in endpoints["subsets"][0]["addresses"], found["endpoints"]:
        assert {each["targetRef"]["name"]: each.get("hostname") for each in listed} == {"a": "first", "b": None}
    for obj in endpoints, found:
        assert obj["metadata"]["labels"]["service.kubernetes.io/headless"] == ""


async def test_labels_and_the_selector_decide_who_is_in(kube):
    await service(kube)
    await ready_pod(kube, "a")
    await ready_pod(kube, "b")
    await slices(kube, lambda found: members(found).keys() == {"a", "b"})
    await kube.patch("pods", "b", {"metadata": {"labels": {"app": "green"}}})
    await slices(kube, lambda found: members(found).keys() == {"a"})
    await kube.patch("services", "web", {"spec": {"selector": {"app": "green"}}})
    await slices(kube, lambda found: members(found).keys() == {"b"})
    await kube.until("endpoints", "web", lambda found: pods_by_ports(found) == {(8080,): {"b"}})


async def test_traffic_distribution_gives_hints(kube):
    await ready_pod(kube, "a")
    await service(kube, trafficDistribution="PreferSameNode")
    found = members(await slices(kube, lambda found: members(found)["a"]["hints"]))["a"]
    assert found["hints"] == {"forZones": [{"name": found["zone"]}], "forNodes": [{"name": found["nodeName"]}]}


async def test_topology_mode_gives_hints_once_each_zone_can_have_an_endpoint(kube):
    await asyncio.gather(*(ready_pod(kube, name, nodeName="node-1") for name in "ab"))
    await service(kube)
    await slices(kube, lambda found: len(members(found)) == 2)
    await kube.patch("services", "web", {"metadata": {"annotations": {"service.kubernetes.io/topology-mode": "Auto"}}})
    too_few = "Insufficient number of endpoints (2 endpoints, 3 zones), addressType: IPv4"
    await kube.until_all("events", lambda found: too_few in [each["message"] for each in found])

    await ready_pod(kube, "c", nodeName="node-2")

    found = members(await slices(kube, lambda found: members(found)["c"]["hints"]))
    zones = {name: each["hints"]["forZones"][0]["name"] for name, each in found.items()}
    assert (zones["c"], {zones["a"], zones["b"]}) == ("zone-b", {"zone-a", "zone-c"})
    enabled = await kube.event("TopologyAwareHintsEnabled")
    assert enabled["message"] == "Topology Aware Hints has been enabled, addressType: IPv4"


async def test_a_write_says_when_its_cause_happened_unless_a_pod_has_left(kube):
    async def until_trigger(holds):
        for kind in ("endpoints", "endpointslices"):
            await kube.until_all(
                kind, lambda found: holds(found[0]["metadata"].get("annotations", {}).get(TRIGGER_TIME))
            )

    made = await service(kube)
    await until_trigger(lambda time: time == made["metadata"]["creationTimestamp"])
    await ready_pod(kube, "a")
    await slices(kube, lambda found: members(found)["a"]["conditions"]["ready"])
    await kube.until("endpoints", "web", lambda found: pods_by_ports(found) == {(8080,): {"a"}})

    await kube.patch("pods", "a", {"metadata": {"labels": None}})

    await until_trigger(lambda time: time is None)


async def test_a_pod_on_a_missing_node_is_in_a_slice_only_if_unready_addresses_are_published(kube):
    await pod_without_node(kube, "lost")
    await ready_pod(kube, "a")

    await service(kube)
    await service(kube, "all", publishNotReadyAddresses=True)

    await slices(kube, lambda found: members(found).keys() == {"a", "lost"}, "all")
    assert members(await slices(kube, lambda found: members(found)["a"])).keys() == {"a"}


async def test_what_is_deleted_is_made_again(kube):
    await service(kube)
    endpoints, [one] = await kube.until("endpoints", "web"), await slices(kube, bool)
    await kube.delete("endpoints", "web")
    await kube.delete("endpointslices", one["metadata"]["name"])
    await kube.until("endpoints", "web", lambda found: found["metadata"]["uid"] != endpoints["metadata"]["uid"])
    await slices(kube, lambda found: found[0]["metadata"]["uid"] != one["metadata"]["uid"])


async def test_hand_made_endpoints_are_mirrored(kube):
    subset = {
        "addresses": [{"ip": "192.0.2.1", "hostname": "db"}, {"ip": "2001:db8::1"}],
        "notReadyAddresses": [{"ip": "192.0.2.2"}],
        "ports": [{"port": 5432}],
    }
    metadata = {"name": "web", "labels": {"team": "shop"}, "annotations": {"note": "kept"}}
    made = await kube.create({"apiVersion": "v1", "kind": "Endpoints", "metadata": metadata, "subsets": [subset]})
    await service(kube, selector=None)

    four, six = sorted(await slices(kube, lambda found: len(found) == 2), key=lambda each: each["addressType"])
    assert sorted(four["endpoints"], key=lambda each: each["addresses"]) == [
        {"addresses": ["192.0.2.1"], "conditions": {"ready": True}, "hostname": "db"},
        {"addresses": ["192.0.2.2"], "conditions": {"ready": False}},
    ]
    assert six["endpoints"] == [{"addresses": ["2001:db8::1"], "conditions": {"ready": True}}]
    assert four["ports"] == [{"name": "", "port": 5432, "protocol": "TCP"}]
    meta, mirror = four["metadata"], "endpointslicemirroring-controller.k8s.io"
    assert meta["labels"] == {"team": "shop", SERVICE_NAME: "web", MANAGED_BY: mirror}
    assert (meta["annotations"], meta["ownerReferences"][0]["uid"]) == ({"note": "kept"}, made["metadata"]["uid"])

    await kube.patch("endpoints", "web", {"metadata": {"labels": {"endpointslice.kubernetes.io/skip-mirror": "true"}}})
    await slices(kube, lambda found: not found)
    await kube.delete("services", "web")
    await kube.until_gone("endpoints", "web")

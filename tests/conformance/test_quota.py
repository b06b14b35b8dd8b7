"""ResourceQuotas and LimitRanges."""

import asyncio

import pytest

from minikube_py.api.meta.errors import AlreadyExists, Forbidden
from tests.conformance.test_admission import admitted
from tests.support.blackbox import PATIENCE, condition
from tests.support.samples import deployment_manifest
from tests.support.webhooks import until_refused


def core(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


def box(name="web", **resources):
    return {"name": name, "image": "nginx:1.27", "resources": resources}


def pod(name, *containers, **spec):
    """It fits no node, so nothing else writes to it."""
    return core("Pod", name, spec={"containers": containers or [box()], "schedulerName": "nobody", **spec})


def claim(name, size, storage_class=""):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return core("PersistentVolumeClaim", name, spec=spec | {"storageClassName": storage_class})


def service(name, kind, *ports, **spec):
    ports = [{"name": f"p{port}", "port": port} for port in ports]
    return core("Service", name, spec={"type": kind, "ports": ports, **spec})


async def quota(kube, hard, name="q", used=None, **spec):
    """Returns once the quota is in force, and has counted `used` if that is given.

    Kubernetes charges nothing until its admission's cache has the status. A later quota, elsewhere, shows when.
    """
    await counted(kube, name, kube.namespace, {"hard": hard, **spec})
    if used:
        await until_recounted(kube, used, name)
    await kube.create(core("Namespace", elsewhere := f"{kube.namespace}-{name}"))
    await kube.until("serviceaccounts", "default", namespace=elsewhere)
    await counted(kube, "probe", elsewhere, {"hard": {"secrets": 0}})
    await until_refused(kube, core("Secret", "probe"), namespace=elsewhere)


async def counted(kube, name, namespace, spec):
    await kube.create(core("ResourceQuota", name, spec=spec), namespace=namespace)
    await kube.until("quota", name, lambda found: found["status"]["used"], namespace=namespace)


async def until_recounted(kube, used, name="q"):
    """Kubernetes counts from caches that may lag, and counts again only for a reason, such as a new limit."""
    unused = "count/nothings.example.com"
    async with asyncio.timeout(PATIENCE):
        while True:
            limit = "2" if (await kube.get("quota", name))["spec"]["hard"].get(unused) == "1" else "1"
            await kube.patch("quota", name, {"spec": {"hard": {unused: limit}}})
            found = await kube.until("quota", name, lambda it, limit=limit: it["status"]["hard"][unused] == limit)
            if found["status"]["used"] == used:
                return


async def seen_by_controller(kube):
    """Kubernetes' controller gives back only a charge that it has seen."""
    await until_recounted(kube, (await kube.get("quota", "q"))["status"]["used"])


async def until_used(kube, used, name="q"):
    await kube.until("quota", name, lambda found: found["status"]["used"] == used)


async def refusal(write):
    with pytest.raises(Forbidden) as caught:
        await write
    return caught.value.message.partition(" is forbidden: ")[2]


async def limit(kube, *items):
    """Returns once the LimitRange is in force."""
    await kube.create(core("LimitRange", "bounds", spec={"limits": items}))
    await kube.until("limits", "bounds")


async def test_a_quota_counts_what_is_there_and_leaves_out_what_nothing_uses(kube):
    sized = box(requests={"cpu": "250m", "memory": "512Mi"}, limits={"memory": "1Gi", "example.com/gpu": 2})
    await kube.create(pod("one", sized, box("side", requests={"cpu": "1"}), initContainers=[sized | {"name": "first"}]))
    await kube.create(pod("two", sized))
    used = {"pods": "2", "count/pods": "2", "cpu": "1500m", "requests.memory": "1Gi", "limits.memory": "2Gi"}
    used |= {"requests.example.com/gpu": "4", "limits.cpu": "0", "hugepages-2Mi": "0", "resourcequotas": "1"}
    unused = ["count/things.example.com", "limits.example.com/gpu", "count/nodes", "count/events"]

    await quota(kube, dict.fromkeys([*used, *unused], "100"), used=used)

    assert (await kube.get("quota", "q"))["status"]["used"] == used


async def test_a_pod_is_charged_refused_and_given_back(kube):
    await quota(kube, {"pods": 2, "requests.cpu": 1, "memory": "1Gi"})
    sized = box(requests={"cpu": "600m", "memory": "768Mi"})
    await kube.create(pod("trial", sized), dry_run=True)
    await kube.create(pod("one", sized))
    await until_used(kube, {"pods": "1", "requests.cpu": "600m", "memory": "768Mi"})

    for dry_run in (False, True):
        assert await refusal(kube.create(pod("two", sized), dry_run=dry_run)) == (
            "exceeded quota: q, requested: memory=768Mi,requests.cpu=600m, "
            "used: memory=768Mi,requests.cpu=600m, limited: memory=1Gi,requests.cpu=1"
        )

    await seen_by_controller(kube)
    await kube.delete("pods", "one")
    await until_used(kube, {"pods": "0", "requests.cpu": "0", "memory": "0"})


async def test_a_finished_pod_is_only_counted(kube):
    await quota(kube, {"pods": 2, "count/pods": 2})
    await kube.create(pod("one"))
    await seen_by_controller(kube)

    await kube.patch("pods", "one", {"status": {"phase": "Succeeded"}}, subresource="status")

    await until_used(kube, {"pods": "0", "count/pods": "1"})


async def test_every_container_must_specify_what_is_limited(kube):
    await quota(kube, {"cpu": 1, "limits.memory": "1Gi", "ephemeral-storage": "1Gi"})
    vague = pod("vague", box("b", requests={"cpu": "1m"}), box("c"), initContainers=[box("a")])

    assert await refusal(kube.create(vague)) == "failed quota: q: must specify cpu for: a,c; limits.memory for: a,b,c"

    await kube.create(pod("whole", resources={"limits": {"cpu": "100m", "memory": "1Mi"}}))
    await until_used(kube, {"cpu": "100m", "limits.memory": "1Mi", "ephemeral-storage": "0"})


async def test_a_resize_is_charged_the_difference(kube):
    await quota(kube, {"cpu": 1})
    await kube.create(pod("one", box(requests={"cpu": "400m"})))

    def resize(cpu):
        change = {"spec": {"containers": [box(requests={"cpu": cpu})]}}
        return kube.patch("pods", "one", change, "strategic", subresource="resize")

    assert await refusal(resize(2)) == "exceeded quota: q, requested: cpu=1600m, used: cpu=400m, limited: cpu=1"
    await resize(1)
    await until_used(kube, {"cpu": "1"})


async def test_scopes_choose_the_pods(kube):
    important = kube.namespace
    await kube.create(core("PriorityClass", important, value=1) | {"apiVersion": "scheduling.k8s.io/v1"})
    await admitted(kube, pod("probe", priorityClassName=important))
    term = {"topologyKey": "zone", "namespaces": ["other"], "labelSelector": {}}
    await kube.create(pod("plain"))
    await kube.create(pod("timed", activeDeadlineSeconds=600))
    await kube.create(pod("sized", box(requests={"cpu": "1m"}), priorityClassName=important))
    await kube.create(pod("far", affinity={"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}))

    def by_priority(operator, *values):
        expression = {"scopeName": "PriorityClass", "operator": operator, "values": values}
        return {"scopeSelector": {"matchExpressions": [expression]}}

    cases = [
        ({"scopes": ["Terminating"]}, 1),
        ({"scopes": ["NotTerminating", "BestEffort"]}, 2),
        ({"scopes": ["NotBestEffort"]}, 1),
        ({"scopes": ["CrossNamespacePodAffinity"]}, 1),
        ({"scopes": ["PriorityClass"]}, 1),
        (by_priority("In", important), 1),
        (by_priority("NotIn", important), 3),
        (by_priority("DoesNotExist"), 3),
    ]
    for index, (spec, count) in enumerate(cases):
        await quota(kube, {"pods": count}, f"q{index}", used={"pods": str(count)}, **spec)

    moved = kube.patch("pods", "plain", {"spec": {"activeDeadlineSeconds": 600}})
    assert await refusal(moved) == "exceeded quota: q0, requested: pods=1, used: pods=1, limited: pods=1"


async def test_services_are_charged_by_kind_and_on_update(kube):
    await quota(kube, {"services": 5, "services.nodeports": 2, "services.loadbalancers": 1})
    await kube.create(service("inner", "ClusterIP", 80))
    await kube.create(service("outer", "NodePort", 80, 81))
    await kube.create(service("balanced", "LoadBalancer", 80, allocateLoadBalancerNodePorts=False))
    await until_used(kube, {"services": "3", "services.nodeports": "2", "services.loadbalancers": "1"})

    assert await refusal(kube.patch("services", "inner", {"spec": {"type": "NodePort"}})) == (
        "exceeded quota: q, requested: services.nodeports=1, used: services.nodeports=2, limited: services.nodeports=2"
    )

    await seen_by_controller(kube)
    await kube.patch("services", "outer", {"spec": {"type": "ClusterIP"}})
    await until_used(kube, {"services": "3", "services.nodeports": "0", "services.loadbalancers": "1"})


async def test_storage_is_charged_in_all_and_by_class(kube):
    gold = "gold.storageclass.storage.k8s.io/requests.storage"
    golds = "gold.storageclass.storage.k8s.io/persistentvolumeclaims"
    await quota(kube, {"requests.storage": "10Gi", "persistentvolumeclaims": 5, gold: "2Gi", golds: 5})
    await kube.create(claim("one", "1536Mi", "gold"))
    await kube.create(claim("two", "3Gi"))
    await until_used(kube, {"requests.storage": "4608Mi", "persistentvolumeclaims": "2", gold: "1536Mi", golds: "1"})

    assert await refusal(kube.create(claim("three", "1Gi", "gold"))) == (
        f"exceeded quota: q, requested: {gold}=1Gi, used: {gold}=1536Mi, limited: {gold}=2Gi"
    )


async def test_any_kind_can_be_counted(kube):
    name = "count/deployments.apps"
    await quota(kube, {name: 1})

    def deployment(called):
        return {"apiVersion": "apps/v1", "kind": "Deployment"} | deployment_manifest(called, replicas=0)

    await kube.create(deployment("one"))
    refused = await refusal(kube.create(deployment("two")))

    assert refused == f"exceeded quota: q, requested: {name}=1, used: {name}=1, limited: {name}=1"
    await seen_by_controller(kube)
    await kube.delete("deployments", "one")
    await until_used(kube, {name: "0"})


async def test_a_burst_does_not_overrun(kube):
    await quota(kube, {"secrets": 5})

    outcomes = await asyncio.gather(*(kube.create(core("Secret", f"s{n}")) for n in range(20)), return_exceptions=True)

    assert len(await kube.list("secrets")) == sum(isinstance(each, dict) for each in outcomes) == 5


async def test_a_failed_create_is_given_back(kube):
    await quota(kube, {"secrets": 5})
    await kube.create(core("Secret", "one"))
    with pytest.raises(AlreadyExists):
        await kube.create(core("Secret", "one"))

    await until_recounted(kube, {"secrets": "1"})


async def test_a_deployment_says_what_holds_it_and_goes_on_when_that_ends(kube):
    await quota(kube, {"pods": 1})
    await kube.create({"apiVersion": "apps/v1", "kind": "Deployment"} | deployment_manifest(replicas=2))

    held = await kube.until("deployments", "web", lambda found: condition(found, "ReplicaFailure"))
    assert "exceeded quota: q, requested: pods=1, used: pods=1" in condition(held, "ReplicaFailure")["message"]

    await kube.delete("quota", "q")
    await kube.until("deployments", "web", lambda found: found["status"]["replicas"] == 2)


async def test_a_limit_range_fills_in_containers_and_says_so(kube):
    await limit(kube, {"type": "Container", "default": {"cpu": 1, "memory": "1Gi"}, "defaultRequest": {"cpu": "100m"}})

    made = await kube.create(pod("one", box(), box("own", limits={"cpu": 2}), initContainers=[box("first")]))

    assert [each["resources"] for each in made["spec"]["containers"]] == [
        {"limits": {"cpu": "1", "memory": "1Gi"}, "requests": {"cpu": "100m", "memory": "1Gi"}},
        {"limits": {"cpu": "2", "memory": "1Gi"}, "requests": {"cpu": "2", "memory": "1Gi"}},
    ]
    assert made["status"]["qosClass"] == "Burstable"
    assert made["metadata"]["annotations"]["kubernetes.io/limit-ranger"] == (
        "LimitRanger plugin set: cpu, memory request for container web; cpu, memory limit for container web; "
        "memory request for container own; memory limit for container own; "
        "cpu, memory request for init container first; cpu, memory limit for init container first"
    )


@pytest.mark.parametrize(
    ("item", "manifest", "message"),
    [
        (
            {"type": "Container", "min": {"cpu": "100m"}, "max": {"cpu": 1}},
            pod("it", box(requests={"cpu": "50m"}, limits={"cpu": 2})),
            "[minimum cpu usage per Container is 100m, but request is 50m, "
            "maximum cpu usage per Container is 1, but limit is 2]",
        ),
        (
            {"type": "Container", "maxLimitRequestRatio": {"cpu": 2}},
            pod("it", box(requests={"cpu": "300m"}, limits={"cpu": 1})),
            "cpu max limit to request ratio per Container is 2, but provided ratio is 3.333333",
        ),
        (
            {"type": "Container", "maxLimitRequestRatio": {"cpu": 2}},
            pod("it", box(), box("b", requests={"cpu": 1})),
            "[cpu max limit to request ratio per Container is 2, but no request is specified or request is 0, "
            "cpu max limit to request ratio per Container is 2, but no limit is specified or limit is 0]",
        ),
        (
            {"type": "Pod", "min": {"cpu": 1}, "max": {"memory": "1Gi"}},
            pod("it"),
            "[minimum cpu usage per Pod is 1.  No request is specified, "
            "maximum memory usage per Pod is 1Gi.  No limit is specified]",
        ),
        (
            {"type": "Pod", "max": {"memory": "1Gi"}},
            pod("it", box(limits={"memory": "768Mi"}), box("b", limits={"memory": "768Mi"})),
            "maximum memory usage per Pod is 1Gi, but limit is 1536Mi",
        ),
        (
            {"type": "PersistentVolumeClaim", "min": {"storage": "1Gi"}},
            claim("it", "1Mi"),
            "minimum storage usage per PersistentVolumeClaim is 1Gi, but request is 1Mi",
        ),
        (
            {"type": "PersistentVolumeClaim", "max": {"storage": "1Gi"}},
            claim("it", "2Gi"),
            "maximum storage usage per PersistentVolumeClaim is 1Gi, but request is 2Gi",
        ),
    ],
)
async def test_a_limit_range_refuses_what_is_out_of_bounds(kube, item, manifest, message):
    await limit(kube, item)

    assert await refusal(kube.create(manifest)) == message


async def test_config_maps_are_counted(kube):
    await kube.until("configmaps", "kube-root-ca.crt")
    await quota(kube, {"configmaps": 2}, used={"configmaps": "1"})

    await kube.create(core("ConfigMap", "a"))
    await until_used(kube, {"configmaps": "2"})
    await seen_by_controller(kube)
    await kube.delete("configmaps", "a")
    await until_used(kube, {"configmaps": "1"})


async def test_devices_are_charged_by_class_for_the_largest_alternative(kube):
    gpus = "gpu.deviceclass.resource.k8s.io/devices"

    def asking(name, *requests):
        spec = {"devices": {"requests": [{"name": f"r{n}", **each} for n, each in enumerate(requests)]}}
        return core("ResourceClaim", name, spec=spec, apiVersion="resource.k8s.io/v1")

    await quota(kube, {gpus: 5})
    either = [{"name": f"n{count}", "deviceClassName": "gpu", "count": count} for count in (3, 2)]
    await kube.create(asking("some", {"exactly": {"deviceClassName": "gpu"}}, {"firstAvailable": either}))
    await until_used(kube, {gpus: "4"})

    greedy = asking("all", {"exactly": {"deviceClassName": "gpu", "allocationMode": "All"}})
    assert f"requested: {gpus}=32," in await refusal(kube.create(greedy))
    await seen_by_controller(kube)
    await kube.delete("resourceclaims", "some")
    await until_used(kube, {gpus: "0"})

"""The pods and containers that a kubelet refuses, and how `why` and `describe` explain each."""

import pytest

from minikube_py import nodeagent
from minikube_py.api import BadRequest, from_dict
from minikube_py.api.rules.sysctls import ALLOWED_UNSAFE_SYSCTLS
from minikube_py.api.types.apps_v1 import DaemonSet, Deployment, StatefulSet
from minikube_py.api.types.core_v1 import Node, Pod
from minikube_py.cluster.inprocess import in_process_cluster
from tests.support.behaviors import pod_after, states
from tests.support.explaining import described, only_finding
from tests.support.real_pods import log_of
from tests.support.samples import config_map, deployment_manifest, pod
from tests.support.scheduling import host_port, manifest
from tests.support.wire import component
from tests.support.workloads import Recording, change, create, current, delete, events_of, every, template

UNSAFE = {"sysctls": [{"name": "net/core/somaxconn", "value": "1024"}]}
SHORT = "Node didn't have enough resource: "


def pinned(name="web", **fields):
    return from_dict(Pod, manifest(name, nodeName="node-1", **fields))


async def change_node(cluster, **patch):
    await change(cluster, await cluster.client.get(Node, "node-1"), **patch)


@pytest.mark.parametrize(
    ("fields", "reason", "message", "remedy"),
    [
        (
            {"requests": {"cpu": "13"}},
            "OutOfcpu",
            f"{SHORT}cpu, requested: 13000, used: 20000, capacity: 32000",
            "less cpu",
        ),
        (
            {"requests": {"memory": "129Gi"}},
            "OutOfmemory",
            f"{SHORT}memory, requested: {129 << 30}, used: 0, capacity: {128 << 30}",
            "less memory",
        ),
        (
            {"ports": [host_port(80, hostIP="127.0.0.1")]},
            "NodePorts",
            "Predicate NodePorts failed: node(s) didn't have free ports for the requested pod ports",
            "hostPort",
        ),
        (
            {"nodeSelector": {"disk": "ssd"}, "ports": [host_port(80)]},
            "NodeAffinity",
            "Predicate NodeAffinity failed: node(s) didn't match Pod's node affinity/selector",
            "label the node",
        ),
        (
            {"os": {"name": "windows"}},
            "PodOSNotSupported",
            "Failed to admit pod as the OS field doesn't match node OS",
            "spec.os",
        ),
        (
            {"labels": {"kubernetes.io/os": "windows"}},
            "PodOSSelectorNodeLabelDoesNotMatch",
            "Failed to admit pod as the `kubernetes.io/os` label doesn't match node label",
            "label kubernetes.io/os",
        ),
        (
            {"securityContext": UNSAFE},
            "SysctlForbidden",
            'forbidden sysctl: "net.core.somaxconn" not allowlisted',
            ALLOWED_UNSAFE_SYSCTLS,
        ),
    ],
)
async def test_a_pod_that_its_node_refuses(cluster, fields, reason, message, remedy):
    first = await create(cluster, pinned("first", requests={"cpu": "20"}, ports=[host_port(80)]))

    made = await create(cluster, pinned(**fields))

    status = made.status
    assert (status.phase, status.reason, status.message) == ("Failed", reason, f"Pod was rejected: {message}")
    assert (status.container_statuses, status.pod_ip) == ((), "")
    assert [(each.type, each.reason, each.message) for each in await events_of(cluster, made)] == [
        ("Warning", reason, message)
    ]
    finding = await only_finding(cluster, made)
    assert finding.problem == f'is refused by its node "node-1" ({reason}): {message}' and remedy in finding.remedy
    assert f"Status: Failed Reason: {reason} Message: Pod was rejected: {message}" in described(made)
    with pytest.raises(BadRequest, match="is not available"):
        await log_of(cluster.client, "web")

    await delete(cluster, first)
    assert (await change(cluster, made, metadata={"labels": {"a": "b"}})).status == status


@pytest.mark.parametrize(
    "fields",
    [
        {"requests": {"cpu": "12"}},
        {"ports": [host_port(80, protocol="UDP")]},
        {"requests": {"example.com/licence": "1"}},
        {"requests": {"cpu": "20"}, "priorityClassName": "system-node-critical"},
        {"securityContext": {"sysctls": [{"name": "net/ipv4/tcp_syncookies", "value": "1"}]}},
    ],
)
async def test_a_pod_that_its_node_takes(cluster, fields):
    await create(cluster, pinned("first", requests={"cpu": "20"}, ports=[host_port(80)]))

    assert states(await create(cluster, pinned(**fields))) == ["Running"]


async def test_a_full_node(cluster):
    await change_node(cluster, status={"allocatable": {"pods": "1"}})
    await create(cluster, pinned("first"))

    assert (await create(cluster, pinned())).status.message.endswith(f"{SHORT}pods, requested: 1, used: 1, capacity: 1")


@pytest.mark.parametrize(("effect", "reasons"), [("NoSchedule", []), ("NoExecute", ["TaintToleration"])])
async def test_only_a_taint_that_evicts_refuses_a_pod(clock, effect, reasons):
    async with in_process_cluster(seed=1, clock=clock, controllers="*,-taint-eviction") as cluster:
        await change_node(cluster, spec={"taints": [{"key": "a", "effect": effect}]})

        made = await create(cluster, pinned())

        assert [each.reason for each in await events_of(cluster, made) if each.type == "Warning"] == reasons
        assert made.status.phase == ("Failed" if reasons else "Running")


async def test_a_node_may_allow_unsafe_sysctls(cluster):
    await change_node(cluster, metadata={"annotations": {ALLOWED_UNSAFE_SYSCTLS: "kernel.msgmax, net.core.*"}})

    assert states(await create(cluster, pinned(securityContext=UNSAFE))) == ["Running"]


async def test_a_pod_that_has_finished_or_gone_holds_nothing(cluster):
    whole = {"requests": {"cpu": "32"}, "ports": [host_port(80)]}
    await create(cluster, pinned("late", activeDeadlineSeconds=1, **whole))
    await cluster.advance(1)
    gone = await create(cluster, pinned("gone", **whole))
    await delete(cluster, gone, grace_seconds=0)

    assert states(gone) == states(await create(cluster, pinned(**whole))) == ["Running"]


async def test_a_new_agent_counts_the_pods_that_run_before_it_admits_another(clock):
    async with in_process_cluster(seed=1, clock=clock, node_agent=False) as cluster:
        async with component(cluster, nodeagent.install):
            running = await create(cluster, pinned("z", ports=[host_port(80)]))
            refused = await create(cluster, pinned("b", ports=[host_port(80)]))
        late = await create(cluster, pinned("a", ports=[host_port(80)]))

        async with component(cluster, nodeagent.install):
            assert (await current(cluster, late)).status.reason == "NodePorts"
            assert [await current(cluster, each) for each in (running, refused)] == [running, refused]


@pytest.mark.parametrize("kind", [Deployment, StatefulSet, DaemonSet])
async def test_a_controller_whose_pods_are_refused_is_slowed_and_recovers(cluster, kind):
    recording = Recording(cluster)
    refused = template(nodeName="node-1", securityContext=UNSAFE)
    made = await create(cluster, from_dict(kind, deployment_manifest(template=refused)))

    await cluster.advance(100)

    assert 3 <= sum(each.type == "ADDED" for each in await recording.changes(Pod)) <= 8
    assert "(SysctlForbidden)" in (await only_finding(cluster, made)).problem
    await change_node(cluster, metadata={"annotations": {ALLOWED_UNSAFE_SYSCTLS: "net.*"}})
    await cluster.advance(150 if kind is DaemonSet else 0)
    [running] = await every(cluster, Pod, field_selector="status.phase=Running")
    assert (running.status.reason, running.status.message) == ("", "")


@pytest.mark.parametrize(
    ("of_pod", "own", "state"),
    [
        ({"runAsNonRoot": True}, {"runAsUser": 0}, "CreateContainerConfigError"),
        ({"runAsUser": 0}, {"runAsNonRoot": True}, "CreateContainerConfigError"),
        ({"runAsNonRoot": True, "runAsUser": 0}, {"runAsUser": 1000}, "Running"),
        ({"runAsNonRoot": True, "runAsUser": 0}, {"runAsNonRoot": False}, "Running"),
        ({"runAsNonRoot": True}, {}, "Running"),
    ],
)
async def test_a_container_that_must_not_be_root_and_is(cluster, of_pod, own, state):
    containers = [{"name": "web", "image": "nginx:1.27", "securityContext": own}]

    made = await create(cluster, pod(containers=containers, securityContext=of_pod))

    assert states(made) == [state]
    if state != "Running":
        message = f'runAsUser breaks non-root policy (pod: "web_default({made.metadata.uid})", container: web)'
        assert message in described(made)
        # Without the pod's name, so that replicas make one finding.
        assert (await only_finding(cluster, made)).problem.endswith("runAsUser breaks non-root policy")


def mounting(expression, source):
    mounts = [{"name": "data", "mountPath": "/data", "subPathExpr": expression}]
    env = [{"name": "PART", "valueFrom": source}]
    containers = [{"name": "web", "image": "nginx:1.27", "env": env, "volumeMounts": mounts}]
    return pod(containers=containers, volumes=[{"name": "data"}])


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("", "missing value for PART"),
        ("/tmp", "error SubPath `/tmp/$(B)` must not be an absolute path"),
        ("a/..", "unable to provision SubPath `a/../$(B)`: must not contain '..'"),
    ],
)
async def test_a_bad_sub_path_holds_the_container_until_its_config_map_is_mended(cluster, value, message):
    settings = await create(cluster, config_map(data={"part": value}))

    made = await create(cluster, mounting("$(PART)/$$(B)", {"configMapKeyRef": {"name": "settings", "key": "part"}}))

    assert f"State: Waiting Reason: CreateContainerConfigError Message: {message}" in described(made)
    assert '/data from data (rw,path="$(PART)/$$(B)")' in described(made)
    assert (await only_finding(cluster, made)).problem == f'the container "web" has a bad subPathExpr: {message}'
    await change(cluster, settings, data={"part": "a..b"})
    assert states(await pod_after(cluster, 10)) == ["Running"]


async def test_a_sub_path_waits_for_its_annotation(cluster):
    made = await create(cluster, mounting("$(PART)", {"fieldRef": {"fieldPath": "metadata.annotations['part']"}}))
    assert (made.status.phase, states(made)) == ("Pending", ["CreateContainerConfigError"])

    assert states(await change(cluster, made, metadata={"annotations": {"part": "a"}})) == ["Running"]


async def test_a_hostname_may_have_64_characters(cluster):
    long = {"setHostnameAsFQDN": True, "subdomain": "s" * 34}
    assert states(await create(cluster, pod("fit", **long))) == ["Running"]

    await create(cluster, pod("over", **long))

    over = await pod_after(cluster, 60, "over")
    assert (states(over), over.status.pod_ip) == (["ContainerCreating"], "")
    [event] = await events_of(cluster, over, "FailedCreatePodSandBox")
    assert event.message.endswith("is too long (64 characters is the max, 65 characters requested)")
    assert "setHostnameAsFQDN" in (await only_finding(cluster, over)).remedy

import pytest
from msgspec.structs import replace

from minikube_py.api import from_dict
from minikube_py.api.meta.errors import Forbidden
from minikube_py.api.meta.objects import with_metadata
from minikube_py.api.types.core_v1 import Node, Pod, ServiceAccount
from minikube_py.api.types.node_v1 import RuntimeClass
from minikube_py.api.types.scheduling_v1 import PriorityClass
from minikube_py.apiserver.admission.service_accounts import TOKEN_PATH
from tests.support.samples import pod

NOT_READY, UNREACHABLE = "node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"


def named(kind, name, **fields):
    return from_dict(kind, {"metadata": {"name": name}} | fields)


async def test_the_pods_of_one_template_get_equal_specs_with_a_token(client):
    template = with_metadata(pod("", initContainers=[{"name": "init", "image": "busybox"}]), generate_name="web-")
    spec = (await client.create(template)).spec
    assert (await client.create(template)).spec == spec
    [volume] = spec.volumes
    assert volume.name.startswith("kube-api-access-")
    assert volume.projected.sources[0].service_account_token.expiration_seconds == 3607
    for container in spec.init_containers + spec.containers:
        assert [(each.name, each.mount_path) for each in container.volume_mounts] == [(volume.name, TOKEN_PATH)]
    assert (spec.service_account_name, spec.priority, spec.preemption_policy) == ("default", 0, "PreemptLowerPriority")


async def test_a_copy_of_a_stored_pod_gets_nothing_twice(client):
    spec = (await client.create(pod())).spec
    assert (await client.create(replace(pod("copy"), spec=spec))).spec == spec


async def test_applying_a_pod_again_keeps_what_admission_added(client):
    manifest = {"metadata": {"name": "web"}, "spec": {"containers": [{"name": "web", "image": "nginx"}]}}
    first = await client.apply(Pod, manifest)
    assert await client.apply(Pod, manifest) == first


@pytest.mark.parametrize(("of_account", "of_pod", "mounts"), [(False, None, 0), (False, True, 1), (True, False, 0)])
async def test_the_pod_overrules_its_account_about_the_token(client, of_account, of_pod, mounts):
    fields = {"automountServiceAccountToken": of_account, "imagePullSecrets": [{"name": "registry"}]}
    await client.create(named(ServiceAccount, "robot", **fields))
    spec = (await client.create(pod(serviceAccountName="robot", automountServiceAccountToken=of_pod))).spec
    assert (len(spec.volumes), [each.name for each in spec.image_pull_secrets]) == (mounts, ["registry"])


@pytest.mark.parametrize(
    ("spec", "why"),
    [
        ({"serviceAccountName": "no"}, 'error looking up service account default/no: serviceaccount "no" not found'),
        ({"priorityClassName": "no"}, "no PriorityClass with name no was found"),
        ({"priority": 3}, "the integer value of priority (3) must not be provided in pod spec"),
        ({"preemptionPolicy": "Never"}, "the string value of PreemptionPolicy (Never) must not be provided"),
        ({"runtimeClassName": "no"}, 'pod rejected: RuntimeClass "no" not found'),
        ({"overhead": {"cpu": "1"}}, "pod rejected: Pod Overhead set without corresponding RuntimeClass"),
    ],
)
async def test_a_pod_is_refused(client, spec, why):
    with pytest.raises(Forbidden) as refused:
        await client.create(pod(**spec))
    assert refused.value.message.startswith(f'pods "web" is forbidden: {why}')


@pytest.mark.parametrize(
    ("own", "added"),
    [
        ({"key": "other", "operator": "Exists"}, [NOT_READY, UNREACHABLE]),
        ({"key": NOT_READY, "operator": "Exists", "effect": "NoSchedule"}, [NOT_READY, UNREACHABLE]),
        ({"key": NOT_READY, "operator": "Exists"}, [UNREACHABLE]),
        ({"operator": "Exists"}, []),
    ],
)
async def test_a_pod_tolerates_a_failed_node_for_five_minutes(client, own, added):
    tolerations = (await client.create(pod(tolerations=[own]))).spec.tolerations
    assert [(each.key, each.toleration_seconds) for each in tolerations[1:]] == [(key, 300) for key in added]


@pytest.mark.parametrize(("ready", "taints"), [("True", []), ("False", [NOT_READY])])
async def test_a_new_node_is_tainted_unless_it_is_ready(client, ready, taints):
    node = await client.create(named(Node, "node-1", status={"conditions": [{"type": "Ready", "status": ready}]}))
    assert [each.key for each in node.spec.taints] == taints


async def test_priority_comes_from_the_named_class_or_the_one_default(client):
    await client.create(named(PriorityClass, "usual", value=7, globalDefault=True, preemptionPolicy="Never"))
    spec = (await client.create(pod())).spec
    assert (spec.priority_class_name, spec.priority, spec.preemption_policy) == ("usual", 7, "Never")
    assert (await client.create(pod("vital", priorityClassName="system-node-critical"))).spec.priority == 2000001000
    with pytest.raises(Forbidden, match="PriorityClass usual is already marked as default"):
        await client.create(named(PriorityClass, "rival", globalDefault=True))
    with pytest.raises(Forbidden, match="system priority class and cannot be deleted"):
        await client.delete(PriorityClass, "system-node-critical")


async def test_a_runtime_class_adds_its_overhead_and_placement(client):
    placement = {"nodeSelector": {"sandbox": "yes"}, "tolerations": [{"key": "sandbox", "operator": "Exists"}]}
    await client.create(
        named(RuntimeClass, "vm", handler="vm", overhead={"podFixed": {"cpu": "1"}}, scheduling=placement)
    )
    spec = (await client.create(pod(runtimeClassName="vm", tolerations=[{"key": "sandbox", "value": "a"}]))).spec
    assert (spec.overhead, spec.node_selector) == ({"cpu": "1"}, {"sandbox": "yes"})
    assert [each.key for each in spec.tolerations] == [NOT_READY, UNREACHABLE, "sandbox"]
    with pytest.raises(Forbidden, match="Overhead doesn't match"):
        await client.create(pod("heavy", runtimeClassName="vm", overhead={"cpu": "2"}))
    with pytest.raises(Forbidden, match=r"conflict: runtimeClass.scheduling.nodeSelector\[sandbox\] = yes"):
        await client.create(pod("picky", runtimeClassName="vm", nodeSelector={"sandbox": "no"}))

"""Each stored kind goes through every verb, and through its status if it has one."""

from contextlib import aclosing
from pathlib import Path
from zlib import crc32

import pytest
import yaml

from minikube_py.api.encoding.codec import parse
from minikube_py.api.meta.errors import Conflict
from minikube_py.apiserver.kinds import builtin_strategies
from tests.support.blackbox import condition, eventually

SEEDS = yaml.safe_load((Path(__file__).parents[1] / "apiserver/mutation_seeds.yaml").read_text())
# Their objects would bear on other tests, which have cases of their own for them.
APART = ("APIService", "ServiceCIDR", "Namespace", "Node")
RESOURCES = [
    each.resource
    for each in builtin_strategies()
    if "deletecollection" in each.routes[""].verbs
    and each.resource.group != "mkp.local"
    and each.resource.kind not in APART
]
WITH_CONDITIONS = (
    *("DaemonSet", "Deployment", "FlowSchema", "Namespace", "PersistentVolumeClaim", "Pod", "PodDisruptionBudget"),
    *("PriorityLevelConfiguration", "ReplicaSet", "ReplicationController", "Service", "StatefulSet", "Job"),
    *("CertificateSigningRequest", "CustomResourceDefinition", "ValidatingAdmissionPolicy"),
)
OTHER_STATUS = {
    "CronJob": {"lastSuccessfulTime": "2020-01-01T00:00:00Z"},
    "Ingress": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}},
    "PersistentVolume": {"reason": "Tested"},
    "ResourceQuota": {"used": {"secrets": "7"}},
    "VolumeAttachment": {"attached": True},
}
TESTED = {"type": "Tested", "status": "True", "reason": "Tested", "lastTransitionTime": "2020-01-01T00:00:00Z"}


def harmless(kube, resource):
    """A valid object that belongs to this test, and touches no other's."""
    own, kind = kube.namespace, resource.kind
    fields = yaml.safe_load(yaml.safe_dump(SEEDS.get(kind, {})).replace("namespace: default", f"namespace: {own}"))
    name = own
    if kind == "CustomResourceDefinition":
        fields["spec"]["group"] = f"{own}.example.com"
        name = f"{fields['spec']['names']['plural']}.{own}.example.com"
    elif kind == "IPAddress":
        name = f"2001:db8::{crc32(own.encode()) % 0xFFFF + 1:x}"
    elif kind.endswith("WebhookConfiguration"):
        fields["webhooks"][0] |= {"rules": [], "matchConditions": [{"name": "never", "expression": "false"}]}
    elif kind == "Job":
        fields["spec"]["parallelism"] = 0  # The conditions of one that has finished cannot be replaced.
    elif kind == "PersistentVolume":
        fields["spec"]["storageClassName"] = own
    elif kind == "PersistentVolumeClaim":
        fields["spec"]["storageClassName"] = f"none-{own}"
    return fields | {
        "apiVersion": resource.api_version,
        "kind": kind,
        "metadata": {"name": name, "labels": {"of": own}},
    }


async def replaced(kube, resource, name, change, **options):
    """Gets, changes and updates an object, again if a controller's write comes between."""

    async def attempt():
        try:
            return await kube.update(change(await kube.get(resource, name, **options)), **options)
        except Conflict:
            return None

    return await eventually(attempt)


def annotated(obj):
    obj["metadata"].setdefault("annotations", {})["step"] = "updated"
    return obj


@pytest.mark.parametrize("resource", RESOURCES, ids=lambda each: f"{each.plural}.{each.api_version}")
async def test_every_verb(kube, resource):
    sent, selected = harmless(kube, resource), {"label_selector": f"of={kube.namespace}"}
    name, made = sent["metadata"]["name"], await kube.create(sent)
    assert made.get("webhooks", [{}])[0].get("matchConditions") == sent.get("webhooks", [{}])[0].get("matchConditions")
    [listed] = await kube.list(resource, namespace="", **selected)
    assert listed["metadata"]["uid"] == made["metadata"]["uid"]

    await kube.patch(resource, name, {"metadata": {"annotations": {"step": "patched"}}})
    await replaced(kube, resource, name, annotated)
    status = {"conditions": [TESTED]} if resource.kind in WITH_CONDITIONS else OTHER_STATUS.get(resource.kind)
    if status:
        await check_status(kube, resource, name, status)
    await kube.send("deletecollection", resource, body={"propagationPolicy": "Background"}, **selected)

    steps = []
    request = kube.request("watch", resource, resource_version=made["metadata"]["resourceVersion"], **selected)
    async with aclosing(kube.client.transport.watch(request)) as batches:
        while "DELETED" not in steps:
            for change, data in await anext(batches):
                steps.append(
                    change if change == "DELETED" else parse(data)["metadata"].get("annotations", {}).get("step")
                )
    assert list(dict.fromkeys(filter(None, steps))) == ["patched", "updated", "DELETED"]


async def check_status(kube, resource, name, status):
    patched = await kube.patch(resource, name, {"status": status}, subresource="status")
    updated = await replaced(
        kube, resource, name, lambda obj: obj | {"status": obj["status"] | status}, subresource="status"
    )
    for each in (patched, updated):
        if "conditions" in status:
            assert condition(each, "Tested")["reason"] == "Tested"
        elif resource.kind == "ResourceQuota":
            assert each["status"]["used"]["secrets"] == "7"
        else:
            assert status.items() <= each["status"].items()


async def test_a_namespace_is_updated_patched_and_finalized(kube):
    resource, name = kube.request("get", "namespaces").resource, kube.namespace

    assert (await replaced(kube, resource, name, annotated))["metadata"]["annotations"] == {"step": "updated"}
    assert (await kube.patch(resource, name, {"metadata": {"labels": {"a": "b"}}}))["metadata"]["labels"]["a"] == "b"
    patched = await kube.patch(resource, name, {"status": {"conditions": [TESTED]}}, subresource="status")
    assert condition(patched, "Tested")["status"] == "True"
    for finalizers in (["kubernetes", "example.com/hold"], ["kubernetes"]):
        sent = await kube.get(resource, name) | {"spec": {"finalizers": finalizers}}
        assert (await kube.update(sent, subresource="finalize"))["spec"]["finalizers"] == finalizers


async def test_a_node_is_made_changed_and_deleted(kube):
    name = kube.namespace
    await kube.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "spec": {"unschedulable": True}})

    await kube.patch("nodes", name, {"metadata": {"labels": {"of": name}}})
    await replaced(kube, "nodes", name, annotated)

    [listed] = await kube.list("nodes", label_selector=f"of={name}")
    assert listed["metadata"]["annotations"]["step"] == "updated"
    await kube.delete("nodes", name)
    await kube.until_gone("nodes", name)

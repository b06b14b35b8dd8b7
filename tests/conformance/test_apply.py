"""Server-side apply, and the tools that apply files."""

import subprocess

import pytest

from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.errors import Conflict
from tests.support.programs import MKP, program
from tests.support.samples import deployment_manifest

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def settings(**data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data}


def apply(kube, manager, manifest, kind="cm", **options):
    return kube.patch(kind, "a", manifest, "apply", field_manager=manager, **options)


def owners(obj):
    return {each["manager"]: set(each["fieldsV1"].get("f:data", ())) for each in obj["metadata"]["managedFields"]}


async def applied_by(tool, kube, manifest):
    name, *options = tool.split()
    command = [MKP if name == "mkp" else program(name), "apply", *options, "-n", kube.namespace, "-f", "-"]
    done = subprocess.run([*command, "--kubeconfig", kube.kubeconfig], input=encode(manifest), capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return await kube.get("cm", "a")


async def test_an_apply_creates_and_twice_is_once(kube):
    once = await apply(kube, "ann", settings(a="1"))
    assert owners(once) == {"ann": {"f:a"}}
    assert await apply(kube, "ann", settings(a="1")) == once


async def test_a_conflict_names_each_field_and_force_takes_them(kube):
    await apply(kube, "ann", settings(a="1", b="1", c="1"))
    with pytest.raises(Conflict, match="Apply failed with 2 conflicts") as refusal:
        await apply(kube, "bob", settings(a="2", b="2"))
    assert sorted(refusal.value.causes) == [
        ("FieldManagerConflict", field, 'conflict with "ann"') for field in (".data.a", ".data.b")
    ]
    forced = await apply(kube, "bob", settings(a="2", b="2"), force=True)
    assert owners(forced) == {"ann": {"f:c"}, "bob": {"f:a", "f:b"}}


async def test_a_shared_field_goes_with_its_last_owner(kube):
    await apply(kube, "ann", settings(a="1", b="1"))
    await apply(kube, "bob", settings(a="1", c="1"))
    assert (await apply(kube, "ann", settings(b="1")))["data"].keys() == {"a", "b", "c"}
    assert (await apply(kube, "bob", settings(c="1")))["data"].keys() == {"b", "c"}


async def test_a_plain_write_takes_a_field_without_asking(kube):
    await apply(kube, "ann", settings(a="1"))
    await kube.patch("cm", "a", {"data": {"a": "2"}}, field_manager="bob")
    with pytest.raises(Conflict, match=r'conflict with "bob" using v1: \.data\.a'):
        await apply(kube, "ann", settings(a="1"))


async def test_replicas_have_one_owner_through_the_object_and_its_scale(kube):
    web = {"apiVersion": "apps/v1", "kind": "Deployment"} | deployment_manifest("a", replicas=1)
    scale = {"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "a"}, "spec": {"replicas": 2}}
    await kube.create(web, field_manager="ann")
    with pytest.raises(Conflict, match=r'conflict with "ann" using autoscaling/v1: \.spec\.replicas'):
        await apply(kube, "bob", scale, "deployments", subresource="scale")
    await apply(kube, "bob", scale, "deployments", subresource="scale", force=True)
    with pytest.raises(Conflict, match=r'conflict with "bob" with subresource "scale": \.spec\.replicas'):
        await apply(kube, "ann", web, "deployments")


async def test_the_move_from_client_side_apply_and_back(kube):
    await applied_by("kubectl", kube, settings(a="1", b="1"))
    moved = await applied_by("kubectl --server-side", kube, settings(a="2", c="1"))
    assert moved["data"] == {"a": "2", "c": "1"}
    assert '"c":"1"' in moved["metadata"]["annotations"][LAST_APPLIED]
    assert (await applied_by("kubectl", kube, settings(a="3")))["data"] == {"a": "3"}


async def test_mkp_and_kubectl_take_turns(kube, request):
    if request.node.callspec.params["kubeconfig"] != "mkp":
        pytest.skip("that each tool succeeds the other is a rule of mkp's API server")
    await apply(kube, "operator", settings(theirs="1"))
    turns = ["mkp", "kubectl", "mkp", "kubectl --server-side", "mkp"]
    for number, tool in enumerate(turns):
        data = {"always": str(number), f"only-{number}": "1"}
        assert (await applied_by(tool, kube, settings(**data)))["data"] == data | {"theirs": "1"}, tool


@pytest.mark.parametrize(("subresource", "part"), [("", "f:spec"), ("status", "f:status")])
async def test_what_came_before_the_first_apply_is_owned_as_far_as_that_apply_could_reach(kube, subresource, part):
    ingress = {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "a"}}
    await kube.create(ingress | {"spec": {"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}}})
    await kube.patch("ing", "a", {"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}}, subresource="status")
    await kube.patch("ing", "a", {"metadata": {"managedFields": [{}]}})
    applied = await apply(kube, "ann", ingress, "ing", subresource=subresource)
    assert [
        (each["manager"], each.get("subresource", ""), set(each["fieldsV1"]))
        for each in applied["metadata"]["managedFields"]
    ] == [("before-first-apply", subresource, {part})]

"""What a cluster starts with, and single rules of the core kinds."""

import asyncio
from contextlib import aclosing

import pytest

from minikube_py.api.encoding.codec import parse
from minikube_py.api.meta.errors import Forbidden, Invalid
from tests.conformance.test_access import acting, grant, manifest, rule, verdict
from tests.conformance.test_quota import quota, seen_by_controller
from tests.support.blackbox import eventually, refusal
from tests.support.rawhttp import TABLE
from tests.support.samples import pod_spec


def pod(name="web", container=None, **spec):
    return manifest(
        "v1", "Pod", name, spec=pod_spec(**spec) | {"containers": [pod_spec()["containers"][0] | (container or {})]}
    )


def running(kube, name="web"):
    return kube.until("pods", name, lambda it: it["status"]["phase"] == "Running")


async def test_what_a_cluster_starts_with(kube):
    version = (await kube.path("/version")).json()
    assert version["major"].isdecimal() and version["minor"].isdecimal()
    assert len([node for node in await kube.list("nodes") if not node["spec"].get("taints")]) >= 2
    [service] = await kube.list("services", namespace="", field_selector="metadata.name=kubernetes")
    assert [(each["name"], each["port"]) for each in service["spec"]["ports"]] == [("https", 443)]
    assert (await kube.get("servicecidrs", "kubernetes"))["spec"]["cidrs"] == ["10.96.0.0/16"]


async def test_the_root_certificate_is_put_back(kube):
    name = "kube-root-ca.crt"
    first = await kube.until("configmaps", name)

    await kube.patch("configmaps", name, {"data": {"ca.crt": ""}})
    await kube.until("configmaps", name, lambda it: it["data"] == first["data"])
    await kube.delete("configmaps", name)
    assert (await kube.until("configmaps", name))["data"] == first["data"]


@pytest.mark.parametrize("kind", ["ConfigMap", "Secret"])
async def test_a_key_cannot_be_empty_and_immutable_data_cannot_change(kube, kind):
    await refusal(kube.create(manifest("v1", kind, "a", data={"": "YQ=="})), Invalid)
    await kube.create(manifest("v1", kind, "a", data={"a": "YQ=="}, immutable=True))

    for patch in ({"data": {"a": "Yg=="}}, {"immutable": False}):
        assert "immutable" in (await refusal(kube.patch(kind, "a", patch), Invalid)).message
    assert (await kube.patch(kind, "a", {"metadata": {"labels": {"a": "b"}}}))["metadata"]["labels"] == {"a": "b"}


async def test_a_priority_cannot_change(kube):
    await kube.create(manifest("scheduling.k8s.io/v1", "PriorityClass", kube.namespace, value=1))

    assert (await refusal(kube.patch("pc", kube.namespace, {"value": 2}), Invalid)).causes[0].field == "value"


@pytest.mark.parametrize("kind", ["Mutating", "Validating"])
async def test_a_match_condition_must_compile(kube, kind):
    webhook = {"name": "a.example.com", "clientConfig": {"url": "https://127.0.0.1:1"}, "sideEffects": "None"}
    webhook |= {"admissionReviewVersions": ["v1"], "matchConditions": [{"name": "a", "expression": "... ["}]}
    sent = manifest(
        "admissionregistration.k8s.io/v1", f"{kind}WebhookConfiguration", kube.namespace, webhooks=[webhook]
    )

    assert "compilation failed" in (await refusal(kube.create(sent), Invalid)).message


async def test_a_review_has_no_table(http):
    body = {"spec": {"nonResourceAttributes": {"path": "/", "verb": "get"}}}

    assert (
        await http("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", body, accept=TABLE)
    ).code == 406


async def test_reviews_agree_with_impersonation(kube):
    await grant(kube, rule("list", "configmaps"))

    async with acting(kube, as_user="alice") as alice:
        assert "items" in await alice.send("list", "configmaps")
        await refusal(alice.list("secrets"), Forbidden)
    assert not (await verdict(kube, "list", "secrets"))["allowed"]


async def test_watches_from_any_version_agree_on_the_order(kube):
    made = await asyncio.gather(*(kube.create(manifest("v1", "Secret", f"s{n}")) for n in range(8)))
    versions = sorted((each["metadata"]["resourceVersion"] for each in made), key=int)

    for index, version in enumerate(versions[:-1], 1):
        seen = []
        async with aclosing(
            kube.client.transport.watch(kube.request("watch", "secrets", resource_version=version))
        ) as batches:
            while len(seen) < len(versions[index:]):
                seen += [parse(data)["metadata"]["resourceVersion"] for _, data in await anext(batches)]
        assert seen == versions[index:]


@pytest.mark.parametrize(
    ("sent", "fields"),
    [
        (
            pod(securityContext={"sysctls": [{"name": each, "value": "1"} for each in ("foo-", "safe.one", "bar..")]}),
            ["spec.securityContext.sysctls[0].name", "spec.securityContext.sysctls[2].name"],
        ),
        *(
            (
                pod(
                    volumes=[{"name": "a"}],
                    container={"volumeMounts": [{"name": "a", "mountPath": "/a", "subPathExpr": each}]},
                ),
                ["spec.containers[0].volumeMounts.subPathExpr"],
            )
            for each in ("/tmp", "..")
        ),
    ],
)
async def test_a_pod_that_is_refused(kube, sent, fields):
    assert [each.field for each in (await refusal(kube.create(sent), Invalid)).causes] == fields


async def test_a_pod_is_guaranteed_placed_and_given_a_deadline(kube):
    await kube.create(pod(container={"resources": {"limits": {"cpu": "100m", "memory": "100Mi"}}}))

    status = (await running(kube))["status"]
    assert (status["qosClass"], bool(status["hostIP"])) == ("Guaranteed", True)
    assert (await kube.patch("pods", "web", {"spec": {"activeDeadlineSeconds": 500}}))["spec"][
        "activeDeadlineSeconds"
    ] == 500


async def test_a_pod_with_many_volumes_runs(kube):
    await asyncio.gather(*(kube.create(manifest("v1", "ConfigMap", f"c{n}")) for n in range(50)))
    await kube.create(manifest("v1", "Secret", "s"))
    volumes = [{"name": f"c{n}", "configMap": {"name": f"c{n}"}} for n in range(50)]
    volumes += [{"name": "s", "secret": {"secretName": "s"}}, {"name": "inline", "csi": {"driver": "example.com"}}]

    await kube.create(pod(volumes=volumes))

    assert (await running(kube))["spec"]["volumes"][51] == volumes[51]


async def test_a_runtime_class_without_overhead_adds_none_and_a_deleted_one_refuses_pods(kube):
    await kube.create(manifest("node.k8s.io/v1", "RuntimeClass", kube.namespace, handler="a"))
    sent = pod(runtimeClassName=kube.namespace)
    assert "overhead" not in (await kube.create(sent, dry_run=True))["spec"]

    await kube.delete("runtimeclasses", kube.namespace)

    async def refused():
        try:
            await kube.create(sent, dry_run=True)
        except Forbidden as error:
            return error.message

    assert (await eventually(refused)).endswith(f'RuntimeClass "{kube.namespace}" not found')


async def test_a_quota_whose_status_is_overwritten_is_mended(kube):
    await kube.create(manifest("v1", "ResourceQuota", "q", spec={"hard": {"secrets": "5"}}))
    await kube.until("quota", "q", lambda it: it["status"]["used"])

    await kube.patch("quota", "q", {"status": {"hard": {"secrets": "9"}}}, subresource="status")
    await kube.patch("quota", "q", {"spec": {"hard": {"secrets": "6"}}})

    await kube.until("quota", "q", lambda it: it["status"] == {"hard": {"secrets": "6"}, "used": {"secrets": "0"}})


async def test_a_quota_follows_the_objects_of_each_kind(kube):
    template = {"metadata": {"labels": {"a": "b"}}, "spec": pod_spec()}
    counted = {
        "secrets": manifest("v1", "Secret", "a"),
        "replicationcontrollers": manifest(
            "v1", "ReplicationController", "a", spec={"replicas": 0, "template": template}
        ),
        "count/replicasets.apps": manifest(
            "apps/v1",
            "ReplicaSet",
            "a",
            spec={"replicas": 0, "template": template, "selector": {"matchLabels": {"a": "b"}}},
        ),
    }
    await quota(kube, dict.fromkeys([*counted, "resourcequotas"], "5"))

    def uses(count):
        return kube.until(
            "quota", "q", lambda it: it["status"]["used"] == dict.fromkeys(counted, count) | {"resourcequotas": "1"}
        )

    await uses("0")
    for each in counted.values():
        await kube.create(each)
    await uses("1")
    await seen_by_controller(kube)
    for each in counted.values():
        await kube.delete(each["kind"], "a", propagationPolicy="Background")
    await uses("0")

import pytest

from tests.support.blackbox import condition
from tests.support.samples import deployment_manifest
from tests.support.scheduling import manifest

HOLD = ["example.com/hold"]
LET_GO = {"metadata": {"finalizers": None}}


async def make(kube, name, *owners, blocks=True, **metadata):
    references = [
        {"apiVersion": "v1", "kind": "ConfigMap", "blockOwnerDeletion": blocks}
        | {field: each["metadata"][field] for field in ("name", "uid")}
        for each in owners
    ]
    metadata |= {"name": name, "ownerReferences": references}
    return await kube.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})


async def run_web(kube):
    await kube.create({"apiVersion": "apps/v1", "kind": "Deployment"} | deployment_manifest(replicas=2))
    await kube.until("deployments", "web", lambda web: web["status"]["availableReplicas"] == 2)


def is_deleting(obj):
    return "deletionTimestamp" in obj["metadata"]


def owners_of(obj):
    return [each["name"] for each in obj["metadata"].get("ownerReferences", ())]


async def test_in_the_background_the_owner_goes_at_once_and_the_rest_follows(kube):
    await run_web(kube)

    await kube.delete("deployments", "web", propagationPolicy="Background")

    assert await kube.list("deployments") == []
    await kube.until_all("pods", lambda found: not found)
    assert await kube.list("replicasets") == []


async def test_in_the_foreground_the_owner_goes_last(kube):
    await run_web(kube)
    held = (await kube.list("pods"))[0]["metadata"]["name"]
    await kube.patch("pods", held, {"metadata": {"finalizers": HOLD}})

    await kube.delete("deployments", "web", propagationPolicy="Foreground")

    await kube.until_all("pods", lambda found: len(found) == 1 and is_deleting(found[0]))
    waiting = await kube.list("deployments") + await kube.list("replicasets")
    assert [each["metadata"]["finalizers"] for each in waiting] == [["foregroundDeletion"]] * 2
    await kube.patch("pods", held, LET_GO)
    await kube.until_gone("deployments", "web")
    assert await kube.list("replicasets") + await kube.list("pods") == []


async def test_a_dependent_that_does_not_block_is_deleted_but_not_waited_for(kube):
    await make(kube, "dependent", await make(kube, "owner"), blocks=False, finalizers=HOLD)

    await kube.delete("configmaps", "owner", propagationPolicy="Foreground")

    await kube.until_gone("configmaps", "owner")
    await kube.until("configmaps", "dependent", is_deleting)
    await kube.patch("configmaps", "dependent", LET_GO)


async def test_orphans_keep_running(kube):
    await run_web(kube)

    await kube.delete("deployments", "web", propagationPolicy="Orphan")

    await kube.until_gone("deployments", "web")
    (rs,) = await kube.list("replicasets")
    assert (owners_of(rs), is_deleting(rs)) == ([], False)
    assert [is_deleting(pod) for pod in await kube.list("pods")] == [False, False]


@pytest.mark.parametrize("policy", ["Background", "Foreground"])
async def test_a_dependent_stays_until_its_last_owner_goes(kube, policy):
    await make(kube, "dependent", await make(kube, "one"), await make(kube, "other"))

    await kube.delete("configmaps", "one", propagationPolicy=policy)

    await kube.until_gone("configmaps", "one")
    dependent = await kube.until("configmaps", "dependent", lambda found: len(owners_of(found)) == 1)
    assert (owners_of(dependent), is_deleting(dependent)) == (["other"], False)
    await kube.delete("configmaps", "other", propagationPolicy=policy)
    await kube.until_gone("configmaps", "dependent")


async def test_a_namesake_of_the_owner_keeps_nothing(kube):
    former = await make(kube, "owner")
    await kube.delete("configmaps", "owner")
    await make(kube, "owner")

    await make(kube, "dependent", former)

    await kube.until_gone("configmaps", "dependent")
    assert not is_deleting(await kube.get("configmaps", "owner"))


async def test_a_namespace_names_what_holds_it_and_goes_with_all_that_is_in_it(kube):
    await run_web(kube)
    await make(kube, "held", finalizers=HOLD)

    deleted = await kube.delete("namespaces", kube.namespace)

    assert deleted["status"]["phase"] == "Terminating"
    remains = "Some resources are remaining: configmaps. has 1 resource instances"
    namespace = await kube.until(
        "namespaces", kube.namespace, lambda found: condition(found, "NamespaceContentRemaining")["message"] == remains
    )
    assert {each["type"]: (each["status"], each["reason"]) for each in namespace["status"]["conditions"]} == {
        "NamespaceDeletionDiscoveryFailure": ("False", "ResourcesDiscovered"),
        "NamespaceDeletionGroupVersionParsingFailure": ("False", "ParsedGroupVersions"),
        "NamespaceDeletionContentFailure": ("False", "ContentDeleted"),
        "NamespaceContentRemaining": ("True", "SomeResourcesRemain"),
        "NamespaceFinalizersRemaining": ("True", "SomeFinalizersRemain"),
    }
    await kube.patch("configmaps", "held", LET_GO)
    await kube.until_gone("namespaces", kube.namespace)
    for kind in ("deployments", "pods", "configmaps", "serviceaccounts", "events"):
        assert await kube.list(kind) == []


async def test_a_namespace_loses_its_pods_first_and_then_its_services(kube):
    await kube.create(manifest("web") | {"metadata": {"name": "web", "finalizers": HOLD}})
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"ports": [{"port": 80}]}}
    await kube.create(service)

    await kube.delete("namespaces", kube.namespace)

    await kube.until("namespaces", kube.namespace, lambda found: condition(found, "NamespaceContentRemaining"))
    assert "deletionTimestamp" in (await kube.get("pods", "web"))["metadata"]
    assert "deletionTimestamp" not in (await kube.get("services", "web"))["metadata"]
    await kube.patch("pods", "web", LET_GO)
    await kube.until_gone("services", "web")


async def test_the_default_service_account_is_given_again(kube):
    first = await kube.get("serviceaccounts", "default")

    await kube.delete("serviceaccounts", "default")

    assert (await kube.until("serviceaccounts", "default"))["metadata"]["uid"] != first["metadata"]["uid"]

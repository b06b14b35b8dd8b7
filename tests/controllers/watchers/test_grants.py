"""The rights that a Runbook grants to its Job."""

import pytest

from minikube_py.api import Invalid, from_dict
from minikube_py.api.addons.watchers_v1 import WATCHER_LABEL
from minikube_py.api.types.authorization_v1 import SubjectAccessReview
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.core_v1 import ServiceAccount
from minikube_py.api.types.rbac_v1 import ClusterRole, ClusterRoleBinding, RoleBinding
from tests.support.samples import config_map, namespace
from tests.support.watching import JOB, runbook, watch, watcher
from tests.support.workloads import change, create, delete


async def made(cluster, *kinds):
    await cluster.settle()
    kinds = kinds or (ServiceAccount, ClusterRole, ClusterRoleBinding, RoleBinding)
    return [
        each for kind in kinds for each in (await cluster.client.list(kind, "", label_selector=WATCHER_LABEL)).items
    ]


async def may(cluster, verb, resource, namespace="", *, home="mkp-runbooks", **more):
    [name] = {each.metadata.name for each in await made(cluster, ServiceAccount)}
    spec = {
        "user": f"system:serviceaccount:{home}:{name}",
        "resourceAttributes": {"verb": verb, "resource": resource, "namespace": namespace, **more},
    }
    return (await cluster.client.create(from_dict(SubjectAccessReview, {"spec": spec}))).status.allowed


async def test_the_job_gets_the_verbs_on_what_is_watched_and_no_more(cluster):
    await watch(cluster, runbook(job=JOB, grant=["get", "patch"]))
    await create(cluster, config_map())

    [job], [account] = await made(cluster, Job), await made(cluster, ServiceAccount)
    assert (job.spec.template.spec.service_account_name, job.status.succeeded) == (account.metadata.name, 1)
    assert await may(cluster, "patch", "configmaps", "default")
    assert not await may(cluster, "delete", "configmaps", "default")
    assert not await may(cluster, "get", "secrets", "default")
    assert not await may(cluster, "get", "configmaps", "kube-system")


async def test_the_rights_follow_edits_and_new_namespaces(cluster):
    book = await create(cluster, runbook(job=JOB, grant=["get"]))
    guard = await create(cluster, watcher(namespaces={"exclude": ["default"]}))
    await create(cluster, namespace("shop"))
    assert [await may(cluster, "get", "configmaps", each) for each in ("shop", "default")] == [True, False]

    await change(cluster, book, spec={"grant": ["patch"]})
    kinds = [{"apiVersion": "apps/v1", "kind": "Deployment"}, {"apiVersion": "v1", "kind": "Node"}]
    await change(cluster, guard, spec={"resources": kinds, "namespacesByCluster": {"local": {"include": ["default"]}}})
    assert not await may(cluster, "get", "configmaps", "shop")
    assert not await may(cluster, "patch", "deployments", "shop", group="apps")
    assert await may(cluster, "patch", "deployments", "default", group="apps", subresource="scale")
    assert await may(cluster, "patch", "nodes")


async def test_a_job_in_the_source_has_rights_only_in_its_own_namespace(cluster):
    await watch(cluster, runbook(job=JOB, grant=["get"]), namespaces={}, runbook={"name": "book", "inSource": True})
    await create(cluster, config_map())

    assert [job.status.succeeded for job in await made(cluster, Job)] == [1]
    assert await may(cluster, "get", "configmaps", "default", home="default")
    assert not await may(cluster, "get", "configmaps", "kube-system", home="default")


async def test_a_watcher_of_other_clusters_gets_no_rights_here(cluster):
    await watch(cluster, runbook(job=JOB, grant=["get"]), clusters=["edge"])

    assert await made(cluster) == []


@pytest.mark.parametrize("deleted", [0, 1], ids=["runbook", "watcher"])
async def test_the_rights_go_with_either(cluster, deleted):
    both = [await create(cluster, each) for each in (runbook(job=JOB, grant=["get"]), watcher(namespaces={}))]
    assert await may(cluster, "get", "configmaps", "kube-system")

    await delete(cluster, both[deleted])

    assert await made(cluster) == []


@pytest.mark.parametrize(
    "spec",
    [
        {"job": JOB, "grant": ["*"]},
        {"job": {"template": {"spec": JOB["template"]["spec"] | {"serviceAccountName": "a"}}}, "grant": ["get"]},
        {"webhook": {"url": "http://127.0.0.1"}, "grant": ["get"]},
    ],
)
async def test_a_grant_that_cannot_hold_is_refused(client, spec):
    with pytest.raises(Invalid, match=r"spec\.grant"):
        await client.create(runbook(**spec))

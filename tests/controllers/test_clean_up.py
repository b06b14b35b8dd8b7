"""What the controllers delete when it is old or in excess, and what they do as things go."""

from importlib import import_module

from minikube_py.api import from_dict
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.certificates_v1 import CertificateSigningRequest
from minikube_py.api.types.core_v1 import Node, Pod, Service
from tests.conformance.test_certificates import signing_request
from tests.support.jobs import job_manifest
from tests.support.samples import pod
from tests.support.workloads import change, create, current, delete, events_of, every


async def names(cluster, kind):
    return [each.metadata.name for each in await every(cluster, kind)]


async def test_a_signing_request_goes_an_hour_after_its_denial(cluster):
    for name in ("denied", "pending"):
        await create(cluster, from_dict(CertificateSigningRequest, signing_request(name)))
    denial = {"status": {"conditions": [{"type": "Denied", "status": "True"}]}}
    await cluster.client.patch(CertificateSigningRequest, "denied", denial, subresource="approval")

    for seconds, left in ((3590, ["denied", "pending"]), (20, ["pending"])):
        await cluster.advance(seconds)
        assert await names(cluster, CertificateSigningRequest) == left


async def test_the_oldest_finished_pods_go_past_the_limit(cluster, monkeypatch):
    monkeypatch.setattr(import_module("minikube_py.controllers.node_lifecycle.pod_gc"), "MOST_FINISHED", 2)
    for name in "cba":
        await create(cluster, pod(name, restartPolicy="Never", schedulerName="nobody"))
        await cluster.client.patch(Pod, name, {"status": {"phase": "Succeeded"}}, subresource="status")
        await cluster.advance(1)

    await cluster.advance(20)

    assert await names(cluster, Pod) == ["a", "b"]


async def test_a_load_balancer_is_held_by_a_finalizer_until_it_is_not_one(cluster):
    manifest = {"metadata": {"name": "web"}, "spec": {"type": "LoadBalancer", "ports": [{"port": 80}]}}
    made = await create(cluster, from_dict(Service, manifest))
    assert (await current(cluster, made)).metadata.finalizers == ("service.kubernetes.io/load-balancer-cleanup",)

    await change(cluster, made, spec={"type": "NodePort"})
    assert (await current(cluster, made)).metadata.finalizers == ()

    await change(cluster, made, spec={"type": "LoadBalancer"})
    await delete(cluster, made)
    assert "web" not in await names(cluster, Service)


async def test_a_deleted_node_is_announced(cluster):
    made = await create(cluster, from_dict(Node, {"metadata": {"name": "spare"}}))

    await delete(cluster, made)

    assert len(await events_of(cluster, made, "RemovingNode")) == 1


async def test_a_job_warns_of_more_successes_than_it_asked_for(cluster):
    made = await create(cluster, from_dict(Job, job_manifest(completions=1, suspend=True)))

    await cluster.client.patch(Job, "work", {"status": {"succeeded": 2}}, subresource="status")
    await change(cluster, made, spec={"suspend": False})

    assert len(await events_of(cluster, made, "TooManySucceededPods")) == 1

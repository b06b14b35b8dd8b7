from tests.support.blackbox import condition
from tests.support.samples import pod_spec
from tests.support.workloads import template


def replication_controller(**spec):
    return {"apiVersion": "v1", "kind": "ReplicationController", "metadata": {"name": "web"}, "spec": spec}


async def test_it_adopts_creates_and_deletes_pods(kube):
    metadata = {"name": "orphan", "labels": {"app": "web"}}
    await kube.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec()})
    await kube.until("pods", "orphan", lambda pod: pod["status"]["phase"] == "Running")
    await kube.create(replication_controller(replicas=2, template=template()))
    web = await kube.until("rc", "web", lambda web: web["status"]["availableReplicas"] == 2)
    counts = dict.fromkeys(["replicas", "fullyLabeledReplicas", "readyReplicas", "availableReplicas"], 2)
    assert web["status"] == counts | {"observedGeneration": 1}
    owners = [each["metadata"]["ownerReferences"][0]["kind"] for each in await kube.list("pods")]
    assert owners == ["ReplicationController"] * 2
    (event,) = await kube.until_all("events", bool, field_selector="involvedObject.kind=ReplicationController")
    assert (event["reason"], event["source"]["component"]) == ("SuccessfulCreate", "replication-controller")

    await kube.patch("rc", "web", {"spec": {"replicas": 0}}, subresource="scale")
    await kube.until_all("pods", lambda pods: not pods)


async def test_it_says_why_it_has_no_pods(kube):
    await kube.create(replication_controller(template=template(serviceAccountName="missing")))
    web = await kube.until("rc", "web", lambda web: condition(web, "ReplicaFailure"))
    assert condition(web, "ReplicaFailure")["reason"] == "FailedCreate"

import pytest

from minikube_py.actions.rollout import progress

DEADLINE = [{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}]
PULL = [{"state": {"waiting": {"reason": "ErrImagePull", "message": "no such image"}}}]
PARTITIONED = {"updateStrategy": {"rollingUpdate": {"partition": 2}}}


def judged(kind, spec, status):
    api_version = {"Job": "batch/v1", "Pod": "v1", "ConfigMap": "v1"}.get(kind, "apps/v1")
    obj = {"apiVersion": api_version, "kind": kind, "metadata": {"name": "web", "generation": 2}}
    return progress(obj | {"spec": {"replicas": 3} | spec, "status": {"observedGeneration": 2} | status})


def holds(kind, **more):
    return {"conditions": [{"type": kind, "status": "True", **more}]}


@pytest.mark.parametrize(
    ("kind", "spec", "status", "verdict", "words"),
    [
        ("Deployment", {}, {"observedGeneration": 1, "conditions": DEADLINE}, "waiting", "spec update to be observed"),
        ("Deployment", {}, {"conditions": DEADLINE}, "failed", "exceeded its progress deadline"),
        ("Deployment", {}, {"updatedReplicas": 1}, "waiting", "1 out of 3 new replicas have been updated"),
        ("Deployment", {}, {"updatedReplicas": 3, "replicas": 4}, "waiting", "1 old replicas are pending"),
        ("Deployment", {}, {"updatedReplicas": 3, "availableReplicas": 2}, "waiting", "2 of 3 updated replicas"),
        ("Deployment", {"replicas": 0}, {}, "done", 'deployment "web" successfully rolled out'),
        ("ReplicaSet", {}, {"replicas": 4, "availableReplicas": 4}, "waiting", "1 replicas are pending"),
        ("ReplicaSet", {}, {"replicas": 3, "availableReplicas": 3}, "done", "rolled out"),
        ("StatefulSet", {}, {"readyReplicas": 1}, "waiting", "2 pods to be ready"),
        ("StatefulSet", {}, {"readyReplicas": 3, "updateRevision": "b"}, "waiting", "at revision b"),
        ("StatefulSet", PARTITIONED, {"readyReplicas": 3}, "waiting", "0 out of 1 new pods"),
        ("StatefulSet", PARTITIONED, {"readyReplicas": 3, "updatedReplicas": 1}, "done", "partitioned roll out"),
        ("DaemonSet", {}, {"desiredNumberScheduled": 2, "updatedNumberScheduled": 2}, "waiting", "0 of 2 updated"),
        ("DaemonSet", {}, {}, "done", 'daemon set "web"'),
        ("Job", {"completions": 2}, {"succeeded": 1}, "waiting", "1 of 2"),
        ("Job", {}, holds("Complete"), "done", "completed"),
        ("Job", {}, holds("Failed", reason="BackoffLimitExceeded"), "failed", "BackoffLimitExceeded"),
        ("Pod", {}, {"containerStatuses": PULL}, "waiting", "ErrImagePull: no such image"),
        ("Pod", {}, holds("Ready"), "done", "is ready"),
        ("Pod", {}, {"phase": "Failed", "reason": "Evicted"}, "failed", "Evicted"),
    ],
)
def test_progress(kind, spec, status, verdict, words):
    found = judged(kind, spec, status)
    assert (found.done, found.failed) == (verdict == "done", verdict == "failed")
    assert words in found.message


def test_other_kinds_have_no_progress():
    assert judged("ConfigMap", {}, {}) is None

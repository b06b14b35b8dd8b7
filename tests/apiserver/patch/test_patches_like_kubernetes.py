"""Patches of every type, sent to mkp and to real Kubernetes, which must answer alike."""

from random import Random

import pytest

from minikube_py.api import replace
from minikube_py.api.meta.annotations import LAST_APPLIED
from minikube_py.api.types import autoscaling_v1, autoscaling_v2, core_v1, events_v1
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.core_v1 import ConfigMap, PodTemplate, Secret, Service
from minikube_py.api.types.policy_v1 import PodDisruptionBudget
from minikube_py.apiserver.patch.last_applied import CLIENT_SIDE
from minikube_py.client import connect
from tests.apiserver.test_like_kubernetes import SCALE, answer, apply, containers, create, merge, step
from tests.support.samples import deployment_manifest, namespace, pod_spec

OLD_HPA, HPA = autoscaling_v1.HorizontalPodAutoscaler, autoscaling_v2.HorizontalPodAutoscaler
TARGET = {"scaleTargetRef": {"kind": "Deployment", "name": "a", "apiVersion": "apps/v1"}}
WEB = deployment_manifest("a", replicas=2)


def strategic(body, kind=Deployment, **options):
    return step("patch", kind, "a", body, patch_type="strategic", **options)


def operations(*items, **options):
    return step("patch", ConfigMap, "a", items, patch_type="json", **options)


def op(name, path, **rest):
    return {"op": name, "path": path} | {key.rstrip("_"): value for key, value in rest.items()}


def tried(requests):
    return [replace(each, dry_run=True) for each in requests]


def in_pod(**spec):
    return {"spec": {"template": {"spec": spec}}}


def in_web(fields):
    return containers({"name": "web"} | fields)


def memory(amount):
    return {"resources": {"limits": {"memory": amount}}}


def batch_template(amount):
    spec = {"restartPolicy": "Never", "containers": [{"name": "web", "image": "web"} | memory(amount)]}
    return WEB["spec"]["template"] | {"spec": spec}


def with_claim(**fields):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1"}}} | fields
    return in_pod(volumes=[{"name": "b", "ephemeral": {"volumeClaimTemplate": {"spec": spec}}}])


def random_list_patches(seed):
    """A keyed list and a set, patched with items, deletions and orders."""
    random = Random(seed)
    yield create(PodTemplate, template={"spec": pod_spec()})
    for turn in range(60):
        names = random.sample("abcdefgh", 8)
        order, deleted = names[: random.randint(0, 5)], names[6 : random.randint(6, 8)]
        sent = [name for name in order if random.random() < 0.6]
        items = [{"name": name, "value": str(turn)} for name in sent]
        container = {"name": "web", "env": items + [{"name": name, "$patch": "delete"} for name in deleted]}
        metadata = {"finalizers": [f"a.io/{name}" for name in sent]}
        if random.random() < 0.5:
            container["$setElementOrder/env"] = [{"name": name} for name in order]
            metadata["$setElementOrder/finalizers"] = [f"a.io/{name}" for name in order]
        # Without an order, Kubernetes takes a list and its deletions in no fixed sequence.
        if not sent or "$setElementOrder/finalizers" in metadata:
            metadata["$deleteFromPrimitiveList/finalizers"] = [f"a.io/{name}" for name in deleted]
        yield strategic({"metadata": metadata, "template": {"spec": {"containers": [container]}}}, PodTemplate)


def client_side_applied(data):
    text = '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"a":"1","b":"1","c":"1"}}'
    body = {"metadata": {"name": "a", "annotations": {LAST_APPLIED: text}}, "data": data}
    return step("create", ConfigMap, "", body, field_manager=CLIENT_SIDE)


STORIES = {
    **{f"random-lists-{seed}": list(random_list_patches(seed)) for seed in range(3)},
    "directives": [
        create(Deployment, "a", {"labels": {"a": "1"}}, spec=WEB["spec"]),
        strategic(in_pod(volumes=[{"name": "v", "emptyDir": {}}], tolerations=[{"key": "a"}])),
        strategic(in_web({"env": [{"name": "A"}, {"name": "B"}], "args": ["x", "y"], "ports": [{"containerPort": 1}]})),
        *tried(
            strategic(each)
            for each in [
                {"metadata": {"labels": {"$patch": "replace", "b": "1"}}},
                {"metadata": {"labels": {"$patch": "delete"}}},
                {"metadata": {"labels": {"$patch": "merge", "b": "1"}}},
                {"metadata": {"annotations": {"$patch": "replace", "b": "1"}}},
                {"metadata": {"annotations": {"a": None, "b": "1"}}},
                {"spec": {"strategy": {"type": "Recreate"}}},
                {"spec": {"strategy": {"$retainKeys": ["type"], "type": "Recreate"}}},
                {"spec": {"strategy": {"$retainKeys": [], "type": "Recreate"}}},
                {"spec": {"strategy": {"$retainKeys": "type"}}},
                {"spec": {"replicas": "two"}},
                {"spec": {"replica": 1}},
                {"spec": None},
                in_pod(volumes=[{"name": "v", "$retainKeys": ["name", "hostPath"], "hostPath": {"path": "/a"}}]),
                in_pod(tolerations=[{"key": "b"}]),
                in_pod(volumes=[]),
                in_pod(initContainers=[{"name": "gone", "$patch": "delete"}]),
                in_web({"env": [{"$patch": "replace"}, {"name": "C"}]}),
                in_web({"env": [{"$patch": "replace"}]}),
                in_web({"env": [{"$patch": "merge"}]}),
                in_web({"env": [{"$patch": "delete"}]}),
                in_web({"env": [{"value": "1"}]}),
                in_web({"env": [{"name": "C", "value": "1"}, {"name": "A"}, {"name": "C", "value": "2"}]}),
                in_web({"env": None}),
                in_web({"env": {"name": "A"}}),
                in_web({"env": [[]]}),
                in_web({"args": ["z"]}),
                in_web({"$deleteFromPrimitiveList/args": ["x"]}),
                in_web({"$setElementOrder/args": ["y", "x"]}),
                in_web({"$setElementOrder/env": [{"name": "B"}, {"name": "A"}]}),
                in_web({"$setElementOrder/env": [{"name": "B"}], "env": [{"name": "A"}]}),
                in_web({"$setElementOrder/env": {}}),
                in_web({"ports": [{"containerPort": 1, "protocol": "UDP"}]}),
                [],
            ]
        ),
        strategic({"status": {"conditions": [{"type": "A", "status": "True"}]}}, subresource="status"),
        strategic({"status": {"conditions": [{"type": "B", "status": "True"}]}}, subresource="status"),
        strategic({"spec": {"replicas": 0}}, subresource="scale"),
        create(PodDisruptionBudget, spec={"selector": {"matchLabels": {"a": "1"}}}),
        strategic({"spec": {"selector": {"matchLabels": {"b": "1"}}}}, PodDisruptionBudget),
    ],
    "json-patch": [
        create(data={"a": "1", "b.c": "2"}, metadata={"finalizers": ["a.io/x", "a.io/y"], "labels": {"a/b": "1"}}),
        *tried(
            operations(each)
            for each in [
                *(
                    op(name, path, value="a.io/y")
                    for name in ("add", "replace", "remove", "test")
                    for path in [
                        *(f"/metadata/finalizers/{at}" for at in ("-", 0, 1, 2, 3, -1, -2, -3, -4, "01", "+1", "x")),
                        *("/data/a", "/data/new", "/binaryData/new", "/data/a/b", "data/a", "x/data/a", "data"),
                    ]
                ),
                *(op(name, "/data/a") for name in ("add", "replace", "test", "copy", "move", "other")),
                *(
                    op(name, path, from_=source)
                    for name in ("copy", "move")
                    for source, path in [
                        ("/data/a", "/data/z"),
                        ("/data/a", "/data/a"),
                        ("/data/none", "/data/z"),
                        ("/data", "/data/z"),
                        ("/data", "/metadata/annotations"),
                        ("/metadata/finalizers/0", "/metadata/finalizers/-"),
                        ("", "/data/z"),
                    ]
                ),
                op("add", "", value={}),
                op("test", "", value={}),
                op("test", "/data/none", value=None),
                op("test", "/data", value={"b.c": "2", "a": "1"}),
                op("remove", "/metadata/labels/a~1b"),
                op("replace", "", value={"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}),
                op("add", "/data/n", value=1),
                op("add", "/unknown", value=1),
                {"op": "add"},
                {},
                None,
                1,
            ]
        ),
        operations(),
        step("patch", body={}, patch_type="json"),
        operations(*[op("copy", f"/data/copy{n}", from_="/data") for n in range(30)]),
        operations(*[op("test", "/data/a", value="1")] * 10_001),
    ],
    "from-client-side": [
        client_side_applied({"a": "1", "b": "edited", "c": "1", "d": "1"}),
        apply("ann", {"data": {"a": "2"}}),
        apply("kubectl", {"data": {"a": "2", "b": "2", "d": "2"}}),
        apply("kubectl", {"data": {"a": "2"}}),
        apply("kubectl", {"data": {"a": "3"}, "metadata": {"annotations": {"x": "1"}}}),
        operations(op("replace", "/metadata/managedFields/1/manager", value="renamed")),
        operations(op("remove", "/metadata/managedFields/0")),
    ],
    "atomic-values": [
        apply("ann", WEB, Deployment),
        apply("bob", {"spec": {"selector": {"matchLabels": {"other": "1"}}}}, Deployment),
        apply("bob", in_pod(nodeSelector={"a": "1"}, tolerations=[{"key": "a"}]), Deployment),
        apply("cy", in_pod(nodeSelector={"b": "1"}, tolerations=[{"key": "b"}]), Deployment),
        apply("cy", in_pod(nodeSelector={"b": "1"}, tolerations=[]), Deployment, force=True),
        apply(
            "cy", in_web({"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}]}), Deployment
        ),
        apply("bob", in_web({"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"optional": True}}}]}), Deployment),
        apply("cy", in_web({"resources": {}, "securityContext": {}}), Deployment),
        apply("cy", {}, Deployment),
    ],
    "sets": [
        apply("ann", {"metadata": {"finalizers": ["a.io/a", "a.io/b"]}}),
        apply("bob", {"metadata": {"finalizers": ["a.io/c", "a.io/b"]}}),
        apply("bob", {"metadata": {"finalizers": ["a.io/c", "a.io/c"]}}),
        apply("ann", {"metadata": {"finalizers": []}}),
        apply("bob", {}),
    ],
    "nulls": [
        apply("ann", WEB | {"metadata": {"labels": {"a": "1"}, "creationTimestamp": None}}, Deployment),
        apply("bob", {"spec": {"replicas": None}}, Deployment),
        apply("bob", {"spec": {"replicas": None}}, Deployment, force=True),
        apply("bob", {"spec": {"minReadySeconds": None, "strategy": None}}, Deployment),
        apply("bob", {"metadata": {"labels": None, "annotations": None}}, Deployment),
        apply("bob", {"metadata": {"labels": {"a": None}}}, Deployment),
        apply("bob", in_web({"env": None, "args": None, "resources": None}), Deployment),
        apply("bob", {"spec": {"template": {"metadata": {"creationTimestamp": None}}}}, Deployment),
        apply("bob", {"spec": None, "status": None}, Deployment),
        apply("ann", deployment_manifest("a") | {"metadata": {"labels": None}}, Deployment),
    ],
    "status-and-scale": [
        apply("ann", WEB | {"status": {"replicas": 1}}, Deployment),
        apply("bob", {"status": {"replicas": 2}, "spec": {"paused": True}}, Deployment, subresource="status"),
        apply("cy", {"status": {"replicas": 3}}, Deployment, subresource="status"),
        apply("bob", {"metadata": {"labels": {"a": "1"}, "annotations": {"a": "1"}}}, Deployment, subresource="status"),
        apply("cy", SCALE | {"spec": {"replicas": 4}}, Deployment, subresource="scale"),
        apply("cy", SCALE | {"spec": {"replicas": 2}}, Deployment, subresource="scale"),
        step("get", Deployment),
        apply("cy", SCALE | {"spec": {"replicas": -1}}, Deployment, subresource="scale", force=True),
        apply("cy", SCALE | {"spec": {"replicas": 0}}, Deployment, subresource="scale", force=True),
        apply("ann", WEB, Deployment),
        step("get", Deployment),
    ],
    "scale-of-an-updater": [
        create(Deployment, spec=WEB["spec"]),
        apply("cy", SCALE | {"spec": {"replicas": 4}}, Deployment, subresource="scale"),
    ],
    "respelt-quantities": [
        create(Deployment, spec=WEB["spec"]),
        *(strategic(in_web(memory(amount))) for amount in ("1Ki", "1024", "1025")),
        create(Job, spec={"manualSelector": True} | WEB["spec"] | {"template": batch_template("1Ki")}),
        *(merge({"spec": {"template": batch_template(amount)}}, Job) for amount in ("1024", "1025")),
    ],
    "nil-and-empty": [
        create(Deployment, spec=WEB["spec"]),
        strategic(in_pod(volumes=[{"name": "a", "scaleIO": {"gateway": "a", "system": "a", "volumeName": "a"}}])),
        strategic(with_claim(dataSource={"kind": "PersistentVolumeClaim", "name": "a"})),
        strategic(with_claim(volumeMode="")),
        strategic({"spec": {"strategy": {"rollingUpdate": {"maxSurge": ""}}}}),
    ],
    "string-data": [
        apply("ann", {"stringData": {"a": "1", "b": "1"}}, Secret),
        apply("ann", {"stringData": {"a": "2"}}, Secret),
        apply("bob", {"stringData": {"a": "3"}}, Secret),
        apply("cy", {"data": {"a": "NA=="}}, Secret),
        merge({"stringData": {"a": "5"}}, Secret),
        apply("ann", {}, Secret),
    ],
    "default-keys": [
        apply("ann", {"spec": {"clusterIP": "None", "ports": [{"port": 53, "name": "a"}]}}, Service),
        apply("bob", {"spec": {"ports": [{"port": 53, "name": "b", "protocol": "UDP"}]}}, Service),
        apply("bob", {"spec": {"ports": [{"port": 53, "name": "b", "protocol": "TCP"}]}}, Service),
        apply("bob", {"spec": {"ports": [{"name": "c"}]}}, Service),
    ],
    "two-versions": [
        apply("ann", {"spec": TARGET | {"maxReplicas": 3, "targetCPUUtilizationPercentage": 50}}, OLD_HPA),
        apply("bob", {"spec": {"maxReplicas": 4}}, HPA),
        apply(
            "bob",
            {
                "spec": {
                    "metrics": [
                        {
                            "type": "Resource",
                            "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 60}},
                        }
                    ]
                }
            },
            HPA,
        ),
        apply("ann", {"spec": TARGET | {"maxReplicas": 3}}, HPA),
        apply("ann", {"spec": TARGET | {"maxReplicas": 3, "targetCPUUtilizationPercentage": 50}}, OLD_HPA),
        merge({"spec": {"metrics": None}}, HPA),
    ],
    "two-groups": [
        apply("ann", {"message": "one", "involvedObject": {"namespace": "two-groups"}}, core_v1.Event),
        apply("bob", {"note": "two"}, events_v1.Event),
        apply("bob", {"note": "one"}, events_v1.Event),
        apply("ann", {"involvedObject": {"namespace": "two-groups"}}, core_v1.Event),
        merge({"message": "three"}, core_v1.Event),
    ],
}


def essence(code, warnings, body):
    """Of a refusal, the code and the conflicts. Kubernetes blames itself, with a 500, for some bad patches."""
    if code < 400:
        return code, warnings, body
    return 400 if code == 500 else code, body["details"] if code == 409 else None


@pytest.mark.parametrize("story", STORIES)
async def test_the_same_answers(real_api_server, client, story):
    async with connect(real_api_server.kubeconfig) as real:
        for each in (client, real):
            await each.create(namespace(story))
        for request in STORIES[story]:
            request = replace(request, agent="test", namespace=story)
            ours, theirs = await answer(client, request), await answer(real, request)
            assert ours[0] != 500 or (theirs[0] == 500 and "reason" not in ours[2])  # A crash has a reason.
            assert essence(*ours) == essence(*theirs), request

"""Each story is a series of requests. mkp and real Kubernetes must give the same answers to all of them."""

import re
from random import Random

import pytest

from minikube_py.api import ApiError, ObjectMeta, Response, encode, replace
from minikube_py.api.encoding.codec import parse
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.core_v1 import ConfigMap, Namespace, Pod, ServiceAccount
from minikube_py.client import connect
from tests.support.samples import deployment_manifest, namespace, pod_spec

HOLD = ["example.com/hold"]
SCALE = {"apiVersion": "autoscaling/v1", "kind": "Scale"}
_UNREPEATABLE = re.compile(
    rb'[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\dT[\d:]{8}Z|(?<="resourceVersion":")\d+'
    rb"|(?<=in record \()\d+(?=\))"
)


def step(verb, kind=ConfigMap, name="a", body=None, **options):
    return kind.RESOURCE.request(verb, name=name, body=b"" if body is None else encode(body), **options)


def create(kind=ConfigMap, name="a", metadata=None, **fields):
    return step("create", kind, "", {"metadata": {"name": name, **(metadata or {})}, **fields})


def delete(kind=ConfigMap, name="a", **options):
    return step("delete", kind, name, options)


def merge(body, kind=ConfigMap, **options):
    return step("patch", kind, "a", body, patch_type="merge", **options)


def apply(manager, body, kind=ConfigMap, **options):
    identity = {"apiVersion": kind.RESOURCE.api_version, "kind": kind.RESOURCE.kind}
    body = identity | body | {"metadata": {"name": "a"} | body.get("metadata", {})}
    return step("patch", kind, "a", body, patch_type="apply", field_manager=manager, **options)


def containers(*items):
    return {"spec": {"template": {"spec": {"containers": items}}}}


def env(*names):
    return containers({"name": "web", "env": [{"name": name, "value": "1"} for name in names]})


def random_turns(seed):
    """Three managers who apply and patch overlapping labels and variables."""
    random = Random(seed)
    yield apply("base", deployment_manifest("a"), Deployment)
    for _ in range(25):
        manager, keys = random.choice(["ann", "bob", "cy"]), random.sample("abcd", random.randint(0, 3))
        if random.random() < 0.25:
            labels = {key: random.choice(["1", "2", None]) for key in keys}
            yield merge({"metadata": {"labels": labels}}, Deployment, field_manager=manager)
        else:
            labels = {key: random.choice("12") for key in random.sample("abcd", random.randint(1, 2))}
            body = (env(*keys) if keys else {}) | {"metadata": {"labels": labels}}
            yield apply(manager, body, Deployment, force=random.random() < 0.5)


def plain_pod(name, **spec):
    return create(Pod, name, spec=pod_spec(automountServiceAccountToken=False, **spec))


def bind(name, node):
    return step("create", Pod, name, {"metadata": {"name": name}, "target": {"name": node}}, subresource="binding")


STORIES = {
    "plain-writes": [
        create(data={"a": "1", "b": "1"}, metadata={"labels": {"l": "1"}}),
        merge({"data": {"a": "2", "b": None, "c": "1"}}, field_manager="patcher"),
        step(
            "update", body={"metadata": {"name": "a", "finalizers": HOLD}, "data": {"c": "1"}}, field_manager="putter"
        ),
        merge({"metadata": {"managedFields": [{}]}}),
        merge({"data": {"d": "1"}}),
        apply("ann", {"data": {"d": "2"}}),
        apply("ann", {"data": {"e": "1"}}),
    ],
    "shared-fields": [
        apply("ann", {"data": {"a": "1", "b": "1"}}),
        apply("bob", {"data": {"a": "1", "c": "1"}}),
        apply("cy", {"data": {"a": "2", "b": "2", "c": "2"}}),
        apply("cy", {"data": {"a": "2"}}, force=True),
        apply("ann", {}),
        apply("bob", {"data": {}}),
        apply("cy", {"data": {"a": None}}),
        apply("cy", {"metadata": {"finalizers": HOLD, "labels": {}}}),
        apply("cy", {}),
    ],
    "empty-maps": [
        apply("ann", {"metadata": {"labels": {}, "finalizers": []}}),
        apply("ann", {"metadata": {"labels": {}, "finalizers": []}}),
        apply("bob", {"metadata": {"labels": {}, "finalizers": []}}),
        apply("bob", {"metadata": {"labels": {"a": "1"}}}),
        apply("bob", {"data": {"a": "1"}}),
        apply("cy", {"data": {"a": "1"}}),
    ],
    "keyed-lists": [
        apply("ann", deployment_manifest("a", replicas=2), Deployment),
        apply("bob", containers({"name": "side", "image": "envoy", "ports": [{"containerPort": 80}]}), Deployment),
        apply("bob", containers({"name": "web", "image": "other"}), Deployment),
        apply("bob", env("B", "A"), Deployment),
        apply("cy", env("C", "A"), Deployment),
        apply("bob", {}, Deployment),
    ],
    "subresources": [
        apply("ann", deployment_manifest("a", replicas=2), Deployment),
        merge({"spec": {"replicas": 3}}, Deployment, subresource="scale", field_manager="scaler"),
        apply("ann", deployment_manifest("a", replicas=2), Deployment),
        merge({"status": {"replicas": 1}, "spec": {"paused": True}}, Deployment, subresource="status"),
        apply("bob", {"status": {"conditions": [{"type": "A", "status": "True"}]}}, Deployment, subresource="status"),
        apply("ann", deployment_manifest("a"), Deployment),
        apply("cy", SCALE | {"spec": {"replicas": 4}}, Deployment, subresource="scale", force=True),
        step("get", Deployment),
    ],
    "created-deployment": [create(Deployment, spec=deployment_manifest("a")["spec"]), delete(Deployment)],
    **{f"random-turns-{seed}": list(random_turns(seed)) for seed in range(4)},
    "finalizers": [
        create(metadata={"finalizers": HOLD}),
        delete(dryRun=["All"]),
        delete(gracePeriodSeconds=30),
        delete(),
        create(),
        merge({"metadata": {"finalizers": [*HOLD, "example.com/new"]}}),
        merge({"metadata": {"finalizers": None}}),
        step("get"),
    ],
    "propagation": [
        create(Deployment, spec=deployment_manifest("a")["spec"]),
        delete(Deployment, propagationPolicy="Sideways"),
        delete(Deployment, propagationPolicy="Orphan", orphanDependents=True),
        delete(Deployment, propagationPolicy="Foreground"),
        delete(Deployment, propagationPolicy="Orphan"),
        delete(Deployment),
        delete(Deployment, propagationPolicy="Background"),
        step("get", Deployment),
    ],
    "pods": [
        plain_pod("a"),
        bind("a", "node-1"),
        bind("a", "node-2"),
        delete(Pod),
        delete(Pod, gracePeriodSeconds=60),
        delete(Pod, gracePeriodSeconds=5),
        delete(Pod, gracePeriodSeconds=0),
        step("get", Pod),
        plain_pod("unbound"),
        delete(Pod, "unbound"),
    ],
    "refusals": [
        *(step("get"), delete(), merge({}), step("update", body={"metadata": {"name": "a"}})),
        *(create(name=""), create(name="Bad_Name"), create(metadata={"labels": {"bad key": "bad value"}})),
        create(metadata={"namespace": "other"}),
        *(create(), create()),
        step("update", body={"metadata": {"name": "b"}}),
        step("update", body={"metadata": {"name": "a", "resourceVersion": "1"}}),
        merge({"metadata": {"uid": "other"}}),
        merge({"metadata": {"name": "b"}}),
        merge({}, force=True),
        apply("", {}),
        apply("ann", {"metadata": {"managedFields": [{"manager": "x"}]}}),
        delete(preconditions={"uid": "other"}),
        delete(preconditions={"uid": ""}),
        delete(preconditions={"resourceVersion": "1"}),
        step("list", name="", field_selector="data.a=1"),
        step("list", name="", resource_version_match="Exact"),
        step("get", subresource="status"),
        step("create", name="", body={"metadata": {"name": "c"}, "date": 1}, field_validation="Strict"),
        step("create", name="", body={"metadata": {"name": "c"}, "date": 1}),
        delete(Namespace, "default", dryRun=["All"]),
    ],
}


async def answer(client, request):
    """The code, the warnings and the body, less what differs from one run to the next."""
    try:
        response = await client.send(request)
    except ApiError as error:
        # Kubernetes repeats some causes, and gives conflicts in no fixed order.
        error.causes = tuple(sorted(set(error.causes)))
        response = Response(error.to_json(), error.code)
    body = parse(_UNREPEATABLE.sub(b"*", response.body))
    # Managers are ordered by the second of their last write.
    body.get("metadata", {}).get("managedFields", []).sort(
        key=lambda each: (each["manager"], each["operation"], each.get("subresource", ""))
    )
    return response.code, response.warnings, body


@pytest.mark.parametrize("story", STORIES)
async def test_the_same_answers(real_api_server, client, story):
    async with connect(real_api_server.kubeconfig) as real:
        for each in (client, real):
            await each.create(namespace(story))
            await each.create(ServiceAccount(metadata=ObjectMeta(name="default", namespace=story)))
        for request in STORIES[story]:
            request = replace(request, agent="test", namespace="" if request.resource == "namespaces" else story)
            assert await answer(client, request) == await answer(real, request), request

"""What history and traces say of each write."""

from minikube_py.actions.targets import Target
from minikube_py.api import Request, encode
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.apiserver.auth.user import MASTERS, User
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from minikube_py.explain.history import history_of
from minikube_py.explain.trace import trace_from
from tests.support.samples import config_map

WIDGETS = {
    "metadata": {"name": "widgets.example.com"},
    "spec": {
        "group": "example.com",
        "scope": "Cluster",
        "names": {"plural": "widgets", "kind": "Widget"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
            }
        ],
    },
}


async def test_the_user_is_the_proven_one_whatever_the_program_calls_itself(cluster):
    alice = Client(LocalTransport(cluster.server, User("alice", (MASTERS,))), agent="kubectl\nbob")
    await alice.create(config_map(), field_manager="kubectl")

    [made] = (await history_of(cluster.client, Target(ConfigMap.RESOURCE, "default", "settings"))).revisions
    assert (made.writer, made.user) == ("kubectl", "alice")


async def test_a_trace_names_the_changed_fields_of_a_custom_resource(cluster):
    async def send(verb, api_version, resource, body, **options):
        request = Request(verb=verb, api_version=api_version, resource=resource, body=encode(body), **options)
        response = await cluster.client.send(request)
        await cluster.settle()
        return response.json()

    await send("create", "apiextensions.k8s.io/v1", "customresourcedefinitions", WIDGETS)
    spec = {"replicas": 1, "size": {"width": 1}, "note": "a", "text": ""}
    made = await send(
        "create",
        "example.com/v1",
        "widgets",
        {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": spec},
    )
    patch = {"spec": {"size": {"width": True}, "note": None, "text": "x" * 50}, "status": {"phase": "Ready"}}
    await send("patch", "example.com/v1", "widgets", patch, name="w", patch_type="merge")

    steps = await trace_from(cluster.client, int(made["metadata"]["resourceVersion"]), {made["metadata"]["uid"]: None})
    assert (steps[1].user, steps[1].detail) == (
        "admin",
        'spec.note removed, spec.size.width 1 -> true, spec.text, status.phase "Ready"',
    )

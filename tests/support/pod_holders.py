"""Small valid objects of the kinds that hold pods, for tests to vary with a line of YAML."""

import yaml

from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import Request
from minikube_py.api.meta.errors import Invalid

POD = {"containers": [{"name": "a", "image": "x"}], "automountServiceAccountToken": False}
_TEMPLATE = {"metadata": {"labels": {"app": "a"}}, "spec": POD}
_JOB = {"template": {"spec": POD | {"restartPolicy": "Never"}}}
_REPLICAS = {"selector": {"matchLabels": {"app": "a"}}, "template": _TEMPLATE}
_KINDS = {
    "Pod": ("v1", POD),
    "ReplicationController": ("v1", {"template": _TEMPLATE}),
    "Job": ("batch/v1", _JOB),
    "CronJob": ("batch/v1", {"schedule": "@daily", "jobTemplate": {"spec": _JOB}}),
} | dict.fromkeys(["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"], ("apps/v1", _REPLICAS))


def manifest(kind, spec=""):
    """`spec` replaces fields of the spec. Under `container`, it replaces those of a Pod's one container."""
    api_version, base = _KINDS[kind]
    changes = yaml.safe_load(f"{{{spec}}}")
    if "container" in changes:
        changes["containers"] = [POD["containers"][0] | changes.pop("container")]
    metadata = {"name": "x", "labels": {"app": "a"}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": base | changes}


def _send(client, verb, kind, body, **options):
    address = {"api_version": _KINDS[kind][0], "resource": f"{kind.lower()}s", "namespace": "default"}
    return client.send(Request(verb=verb, body=encode(body), **address, **options))


def create(client, kind, spec="", **options):
    return _send(client, "create", kind, manifest(kind, spec), **options)


def patch(client, kind, change, **options):
    return _send(client, "patch", kind, yaml.safe_load(f"{{{change}}}"), name="x", patch_type="merge", **options)


async def faults(request):
    """The reason and field of each cause of a refusal, sorted. Empty if the request went through."""
    try:
        await request
    except Invalid as refusal:
        return sorted({f"{cause.reason.removeprefix('FieldValue')} {cause.field}" for cause in refusal.causes})
    return []


def at_path(value, path):
    """A path is like `containers.0.name`."""
    for step in path.split("."):
        value = value[int(step) if step.isdigit() else step]
    return value

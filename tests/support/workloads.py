"""Short ways to make workloads, steer them and look at them, and a record of what a cluster did meanwhile."""

from typing import Any, NamedTuple

from minikube_py.api import from_dict
from minikube_py.api.messages import Request
from minikube_py.api.meta.objects import find_condition
from minikube_py.api.types.apps_v1 import Deployment, ReplicaSet
from minikube_py.api.types.core_v1 import Event, Pod
from minikube_py.api.types.meta_v1 import OwnerReference
from tests.support.samples import deployment_manifest, pod_spec

REVISION = "deployment.kubernetes.io/revision"


def replica_set(name="web", **spec):
    return from_dict(ReplicaSet, deployment_manifest(name, **spec))


def template(app="web", **spec):
    return {"metadata": {"labels": {"app": app}}, "spec": pod_spec(**spec)}


def labelled_pod(name, labels, **spec):
    return from_dict(Pod, {"metadata": {"name": name, "labels": labels}, "spec": pod_spec(**spec)})


def container(name="web", image="nginx:1.27", **requests):
    return {"name": name, "image": image, "resources": {"requests": requests}}


def rolling(surge, unavailable):
    return {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}


def reference_to(owner, **fields):
    meta = owner.metadata
    return OwnerReference(api_version=owner.api_version, kind=owner.kind, name=meta.name, uid=meta.uid, **fields)


async def create(cluster, obj):
    """Gives the object as it is once the cluster has settled, or None if it has gone by then."""
    made = await cluster.client.create(obj)
    await cluster.settle()
    return await current(cluster, made)


async def current(cluster, obj):
    return await cluster.client.find(type(obj), obj.metadata.name, obj.metadata.namespace or None)


async def change(cluster, obj, **patch):
    """Merges `patch` into the object, and settles."""
    subresource = "status" if "status" in patch else ""
    await cluster.client.patch(
        type(obj), obj.metadata.name, patch, obj.metadata.namespace or None, subresource=subresource
    )
    await cluster.settle()
    return await current(cluster, obj)


async def delete(cluster, obj, **options):
    await cluster.client.delete(type(obj), obj.metadata.name, obj.metadata.namespace or None, **options)
    await cluster.settle()


async def roll_out(cluster, image, name="web", *, stuck=False):
    """The pods of a `stuck` template fit no node."""
    spec = {"containers": [{"name": "web", "image": image}], "nodeSelector": {"no": "node"} if stuck else None}
    await cluster.client.patch(Deployment, name, {"spec": {"template": {"spec": spec}}})
    await cluster.settle()
    return await cluster.client.get(Deployment, name)


async def every(cluster, kind, namespace=None, **options):
    return (await cluster.client.list(kind, namespace, **options)).items


def image_of(obj):
    return (obj.spec if isinstance(obj, Pod) else obj.spec.template.spec).containers[0].image


async def sizes(cluster):
    """The size of each ReplicaSet, by its image."""
    return {image_of(rs): rs.spec.replicas for rs in await every(cluster, ReplicaSet)}


def verdict(obj, condition):
    """A condition's status and reason."""
    found = find_condition(obj.status.conditions, condition)
    return found and (found.status, found.reason)


async def events_of(cluster, obj, reason=None):
    """Oldest first."""
    about = await every(cluster, Event, "", field_selector=f"involvedObject.uid={obj.metadata.uid}")
    return [each for each in about if reason in (None, each.reason)]


class Change(NamedTuple):
    type: str
    object: Any
    time: float
    writer: str


class Recording:
    """Every change from the moment that it is made, read from the server's log and so in one order for all kinds."""

    def __init__(self, cluster):
        self._client = cluster.client
        self._start = cluster.server.storage.revision

    async def changes(self, *kinds):
        kind_of = {kind.RESOURCE.full_name: kind for kind in kinds}
        found, after = [], self._start
        while page := await self._page(after):
            after = page[-1]["revision"]
            found += [
                Change(each["type"], from_dict(kind, each["object"]), each["time"], each["writer"])
                for each in page
                if (kind := kind_of.get(each["resource"]))
            ]
        return found

    async def states(self, kind, initially=()):
        """Each change, with all the objects that there were just after it."""
        objects, states = {each.key: each for each in initially}, []
        for each in await self.changes(kind):
            objects[each.object.key] = each.object
            if each.type == "DELETED":
                del objects[each.object.key]
            states.append((each, list(objects.values())))
        return states

    async def _page(self, after):
        response = await self._client.send(Request(verb="get", path="/history", resource_version=str(after)))
        return response.json()["changes"]

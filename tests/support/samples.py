"""Small valid objects, and watches that a test reads an event at a time."""

from contextlib import aclosing, asynccontextmanager

from minikube_py.api import decode, from_dict
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.core_v1 import ConfigMap, Namespace, Pod


def config_map(name="settings", data=None, **metadata):
    return from_dict(ConfigMap, {"metadata": {"name": name, **metadata}, "data": data or {}})


def namespace(name):
    return from_dict(Namespace, {"metadata": {"name": name}})


def pod_spec(**fields):
    # Outside a Job, a container with no command is a server.
    finishing = {"command": ["work"]} if fields.get("restartPolicy") in ("Never", "OnFailure") else {}
    return {"containers": [{"name": "web", "image": "nginx:1.27"} | finishing]} | fields


def mounting(volume):
    """The fields of a pod spec whose container mounts that volume."""
    [container] = pod_spec()["containers"]
    mount = {"name": volume["name"], "mountPath": "/mnt"}
    return {"containers": [container | {"volumeMounts": [mount]}], "volumes": [volume]}


def pod(name="web", **spec):
    return from_dict(Pod, {"metadata": {"name": name}, "spec": pod_spec(**spec)})


def deployment_manifest(name="web", **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec()}
    return {
        "metadata": {"name": name},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": template} | spec,
    }


def deployment(name="web", **spec):
    return from_dict(Deployment, deployment_manifest(name, **spec))


def names(listing):
    return [each.metadata.name for each in listing.items]


class OpenWatch:
    def __init__(self, kind, batches):
        self._kind, self._batches, self._unread = kind, batches, []

    async def opened(self):
        self._unread += await anext(self._batches)
        return self

    async def next(self):
        """The type and the object of the next event."""
        while not self._unread:
            self._unread += await anext(self._batches)
        change, body = self._unread.pop(0)
        return change, decode(self._kind, body)

    async def take(self, count):
        """The types and the names of the next events."""
        events = [await self.next() for _ in range(count)]
        return [(change, obj.metadata.name) for change, obj in events]


@asynccontextmanager
async def watching(client, kind, namespace=None, **options):
    """The watch is open by the time that the block begins."""
    async with aclosing(client.transport.watch(client.request("watch", kind, namespace, **options))) as batches:
        yield await OpenWatch(kind, batches).opened()

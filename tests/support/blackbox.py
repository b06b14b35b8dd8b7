"""Any cluster as a test sees it from outside: plain dicts, kinds by name, and waits that follow watches."""

import asyncio
from contextlib import aclosing, suppress

import pytest

from minikube_py.api.encoding.codec import encode, parse
from minikube_py.api.messages import Request
from minikube_py.api.meta.errors import ApiError, NotFound
from minikube_py.client.discovery import Discovery

PATIENCE = 60


class BlackBox:
    """A `kind` is anything that `mkp get` takes. Keyword `options` are fields of `Request`."""

    def __init__(self, client, kubeconfig, namespace):
        self.client = client
        self.kubeconfig = kubeconfig
        self.namespace = client.namespace = namespace
        self._to_delete = []

    async def __aenter__(self):
        await self.rediscover()
        await self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace}})
        await self.until("serviceaccounts", "default")
        return self

    async def __aexit__(self, *exception):
        for kind, name in reversed(self._to_delete):
            with suppress(NotFound):
                await self.delete(kind, name)

    async def rediscover(self):
        self._discovery = await Discovery.load(self.client)

    def request(self, verb, kind, name="", **options):
        resource = self._discovery.resolve(kind) if isinstance(kind, str) else kind
        namespace = options.pop("namespace", self.namespace)
        namespace = namespace if resource.namespaced else ""
        if not isinstance(body := options.pop("body", b""), bytes):
            body = encode(body)
        return resource.request(verb, name=name, namespace=namespace, body=body, agent="conformance", **options)

    async def send(self, verb, kind, name="", **options):
        return (await self.client.send(self.request(verb, kind, name, **options))).json()

    async def path(self, path):
        return await self.client.send(Request(verb="get", path=path))

    async def create(self, manifest, **options):
        """A cluster-scoped object is deleted after the test."""
        resource = self._discovery.find_kind(manifest["apiVersion"], manifest["kind"])
        made = await self.send("create", resource, body=manifest, **options)
        if not resource.namespaced and made["metadata"].get("uid"):
            self._to_delete.append((resource, made["metadata"]["name"]))
        return made

    async def get(self, kind, name, **options):
        return await self.send("get", kind, name, **options)

    async def list(self, kind, **options):
        return (await self.send("list", kind, **options))["items"]

    async def update(self, obj, **options):
        resource = self._discovery.find_kind(obj["apiVersion"], obj["kind"])
        return await self.send("update", resource, obj["metadata"]["name"], body=obj, **options)

    async def patch(self, kind, name, patch, patch_type="merge", **options):
        return await self.send("patch", kind, name, body=patch, patch_type=patch_type, **options)

    async def delete(self, kind, name, **delete_options):
        return await self.send("delete", kind, name, body=delete_options)

    async def states(self, kind, **options):
        """All the objects as they are now, and again after each change."""
        listed = await self.send("list", kind, **options)
        objects = {each["metadata"]["uid"]: each for each in listed["items"]}
        yield list(objects.values())
        request = self.request("watch", kind, resource_version=listed["metadata"]["resourceVersion"], **options)
        async with aclosing(self.client.transport.watch(request)) as batches:
            async for batch in batches:
                for change, data in batch:
                    obj = parse(data)
                    objects[obj["metadata"]["uid"]] = obj
                    if change == "DELETED":
                        del objects[obj["metadata"]["uid"]]
                    yield list(objects.values())

    async def until_all(self, kind, holds, **options):
        """Gives the list of objects once `holds` is true of it. A field that is missing so far counts as false."""
        objects = None
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE), aclosing(self.states(kind, **options)) as states:
                async for objects in states:
                    with suppress(LookupError):
                        if holds(objects):
                            return objects
        raise AssertionError(f"gave up waiting on {kind}; the last state was {objects}")

    async def until(self, kind, name, holds=bool, **options):
        """Gives the object once it exists and `holds` is true of it."""
        options["field_selector"] = f"metadata.name={name}"
        return (await self.until_all(kind, lambda found: holds(found[0]), **options))[0]

    async def event(self, reason):
        """The first with that reason, once there is one."""
        return (await self.until_all("events", bool, field_selector=f"reason={reason}"))[0]

    async def until_gone(self, kind, name, **options):
        await self.until_all(kind, lambda found: not found, field_selector=f"metadata.name={name}", **options)


def condition(obj, kind):
    """Raises KeyError if the object has no such condition, which a wait takes as "not yet"."""
    return {each["type"]: each for each in obj["status"]["conditions"]}[kind]


async def eventually(question):
    """Kubernetes decides from caches that lag, and no watch tells of them."""
    async with asyncio.timeout(PATIENCE):
        while not (answer := await question()):
            pass
    return answer


async def refusal(write, family=ApiError):
    with pytest.raises(family) as caught:
        await write
    return caught.value

"""CustomResourceDefinitions and their objects, as plain dicts."""

from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.resources import Resource
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition

TEXT = {"type": "string"}
WHOLE = {"type": "integer"}
OPEN = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def fields(**properties):
    return {"type": "object", "properties": properties}


def items(schema, list_type=None, *keys):
    result = {"type": "array", "items": schema, "maxItems": 20}
    result |= {"x-kubernetes-list-type": list_type} if list_type else {}
    return result | {"x-kubernetes-list-map-keys": list(keys)} if keys else result


def ruled(schema, *rules):
    return schema | {"x-kubernetes-validations": [{"rule": each} if isinstance(each, str) else each for each in rules]}


def version(spec=OPEN, name="v1", status=OPEN, **more):
    schema = {"openAPIV3Schema": fields(spec=spec, status=status)}
    return {"name": name, "served": True, "storage": name == "v1", "schema": schema} | more


def definition(*versions, group="example.com", kind="Widget", names=None, **spec):
    names = {"kind": kind, "plural": f"{kind.lower()}s"} | (names or {})
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{names['plural']}.{group}"},
        "spec": {"group": group, "scope": "Namespaced", "names": names, "versions": list(versions or [version()])}
        | spec,
    }


def widget(spec=None, name="a", api_version="example.com/v1", **metadata):
    return {"apiVersion": api_version, "kind": "Widget", "metadata": {"name": name} | metadata, "spec": spec or {}}


class Calls:
    """The verbs of one resource, on dicts."""

    def __init__(self, client, resource):
        self.client = client
        self.resource = resource

    def request(self, verb, name="", body=None, **options):
        options.setdefault("namespace", "default" if self.resource.namespaced else "")
        return self.resource.request(verb, name=name, body=b"" if body is None else encode(body), **options)

    async def __call__(self, verb, name="", body=None, **options):
        return (await self.client.send(self.request(verb, name, body, **options))).json()

    async def create(self, obj, **options):
        return await self("create", body=obj, **options)

    async def merge(self, name, patch, **options):
        return await self("patch", name, patch, patch_type="merge", **options)

    async def apply(self, obj, manager="test", **options):
        return await self("patch", obj["metadata"]["name"], obj, patch_type="apply", field_manager=manager, **options)


def definitions(client):
    return Calls(client, CustomResourceDefinition.RESOURCE)


def widgets(client, version="v1"):
    return Calls(client, Resource(f"example.com/{version}", "Widget", "widgets"))


async def define(client, *versions, **options):
    """Creates or replaces the definition of Widgets."""
    await definitions(client).apply(definition(*versions, **options))
    return widgets(client)

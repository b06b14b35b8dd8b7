"""The objects that a command is about: `TYPE/NAME...`, or `TYPE[,TYPE...] [NAME...]`."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from minikube_py.api.encoding.suggestions import closest, did_you_mean
from minikube_py.api.messages import Request
from minikube_py.api.meta.errors import ApiError, NotFound
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Resource, qualified
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery, UnknownResource

_MOST_COMPARED = 500


class Target(NamedTuple):
    """One object or, without a name, all that the selectors match. The namespace "" stands for all."""

    resource: Resource
    namespace: str = ""
    name: str = ""
    label_selector: str = ""
    field_selector: str = ""

    def __str__(self) -> str:
        return reference(self.resource, self.name)

    def of(self, obj: Json) -> "Target":
        """The target that names one of the objects that this target matched."""
        return Target(self.resource, obj["metadata"].get("namespace", ""), obj["metadata"]["name"])

    def request(self, verb: str, **options: Any) -> Request:
        for text in (self.namespace, self.name, self.label_selector, self.field_selector):
            # Python keeps the stray bytes of an argument as surrogates, which no request can carry.
            if text.encode(errors="ignore").decode() != text:
                raise ValueError(f'"{text}" is not UTF-8 text')
        if verb in ("list", "watch"):
            fields = filter(None, [self.field_selector, self.name and field_term("metadata.name", self.name)])
            options |= {"label_selector": self.label_selector, "field_selector": ",".join(fields)}
        else:
            options["name"] = self.name
        namespace = self.namespace if self.resource.namespaced else ""
        return self.resource.request(verb, namespace=namespace, agent="mkp", **options)


def field_term(field: str, value: str) -> str:
    return field + "=" + "".join(f"\\{each}" if each in "\\,=" else each for each in value)


def reference(resource: Resource, name: str) -> str:
    """An object as kubectl names it: `deployment.apps/web`."""
    return f"{qualified(resource.kind.lower(), resource.group)}/{name}"


def parse_targets(
    discovery: Discovery, words: Sequence[str], namespace: str, label_selector: str = "", field_selector: str = ""
) -> list[Target]:
    """Parses kubectl-style arguments. Raises `ValueError` with a message for the user."""
    if not words:
        raise ValueError("name a type of resource, such as `pods` or `deployment/web`")
    if words[0].endswith((".yaml", ".yml", ".json")) and os.path.isfile(words[0]):
        raise ValueError(f'"{words[0]}" is a file: write -f before it')
    if "/" in words[0]:
        pairs = [_type_and_name(discovery, word) for word in words]
    elif slashed := [word for word in words if "/" in word]:
        raise ValueError(f'"{slashed[0]}" has its own type, so leave "{words[0]}" out or write it as TYPE/NAME')
    elif "" in words:
        raise ValueError("resource name may not be empty")
    else:
        pairs = [(resource, name) for resource in discovery.expand(words[0]) for name in words[1:] or [""]]
    for resource, name in pairs:
        if name and (label_selector or field_selector):
            raise ValueError("name cannot be provided when a selector is specified")
        if name and resource.namespaced and not namespace:
            raise ValueError("a resource cannot be retrieved by name across all namespaces")
    return [
        Target(resource, namespace if resource.namespaced else "", name, label_selector, field_selector)
        for resource, name in dict.fromkeys(pairs)
    ]


def _type_and_name(discovery: Discovery, word: str) -> tuple[Resource, str]:
    kind, _, name = word.partition("/")
    if not kind or not name or "/" in name:
        raise ValueError(f'"{word}" is not TYPE/NAME: write every argument that way, or one TYPE and then names')
    return discovery.resolve(kind), name


async def fetch(client: Client, target: Target) -> list[Json]:
    """The target's objects. If it has a name and there is no such object, raises `NotFound`."""
    if target.name:
        return [(await client.send(target.request("get"))).json()]
    return items_of(target, (await client.send(target.request("list"))).json())


async def lookalike(client: Client, missing: Target) -> str:
    """A suffix for a "not found" message that suggests the name or namespace that was meant, or ""."""

    async def listed(target: Target) -> list[Json]:
        try:
            reply = await client.send(target.request("list", view="metadata", limit=_MOST_COMPARED))
        except ApiError:
            return []
        return [each["metadata"] for each in reply.json().get("items") or ()]

    if not missing.name:
        return ""
    if missing.namespace and (namesakes := await listed(missing._replace(namespace=""))):
        elsewhere = namesakes[0]["namespace"]
        return f" (there is one in another namespace: -n {elsewhere})" if elsewhere != missing.namespace else ""
    names = [each["name"] for each in await listed(missing._replace(name="")) if each["name"] != missing.name]
    generated = (name for name in names if name.startswith(f"{missing.name}-"))
    return did_you_mean(next(generated, "") or closest(missing.name, names, 0.65))


async def lookalike_of(client: Client, error: NotFound) -> str:
    """`lookalike` for the object that an error names, which was sought in the client's namespace."""
    details = error.details or {}
    if not (details.get("kind") and details.get("name")):
        return ""
    try:
        resource = (await Discovery.load(client)).resolve(qualified(details["kind"], details.get("group", "")))
    except (ApiError, UnknownResource):
        return ""
    return await lookalike(client, Target(resource, client.namespace if resource.namespaced else "", details["name"]))


def items_of(target: Target, listed: Json) -> list[Json]:
    # Kubernetes leaves the type out of a list's items.
    identity = {"apiVersion": target.resource.api_version, "kind": target.resource.kind}
    return [identity | item for item in listed.get("items") or ()]

"""The inputs and results of the examiners, which are the functions that each look into one kind of object."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from typing import Any, NamedTuple, TypeVar

from minikube_py.actions.targets import Target, fetch
from minikube_py.api.encoding.codec import from_dict
from minikube_py.api.meta.errors import Forbidden, NotFound
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import ObjectT
from minikube_py.api.meta.resources import Resource
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery

T = TypeVar("T")


class ApiObject(NamedTuple):
    """An object of any kind as JSON, with its resource."""

    resource: Resource
    json: Json

    @property
    def metadata(self) -> Json:
        metadata: Json = self.json["metadata"]
        return metadata

    @property
    def name(self) -> str:
        return str(self.metadata["name"])

    @property
    def namespace(self) -> str:
        return str(self.metadata.get("namespace", ""))

    def typed(self, kind: type[ObjectT]) -> ObjectT:
        return from_dict(kind, self.json)


class Cause(NamedTuple):
    problem: str  # Does not name the object, so that objects with the same cause make one finding.
    remedy: str
    details: tuple[str, ...] = ()


class Facts:
    """The cluster's objects, read for one question. Each list is read once, and a forbidden list counts as empty."""

    def __init__(self, client: Client, discovery: Discovery, now: float) -> None:
        self.now = now
        self._client = client
        self._discovery = discovery
        self._lists: dict[tuple[str, str], dict[str, ApiObject]] = {}
        self._typed: dict[tuple[type[Any], str], list[Any]] = {}
        self._contents: dict[str, list[ApiObject]] = {}
        self._owned: dict[str, dict[str, list[ApiObject]]] = {}
        self._by_name: dict[tuple[str, str], dict[str, ApiObject]] = {}
        self._unreadable: set[tuple[str, str]] = set()
        self._memos: dict[Hashable, Any] = {}

    async def memoized(self, key: Hashable, compute: Callable[[], Awaitable[T]]) -> T:
        """Computes a value once, so that all the examined objects share it."""
        if key not in self._memos:
            self._memos[key] = await compute()
        answer: T = self._memos[key]
        return answer

    async def objects(self, resource: Resource, namespace: str = "") -> dict[str, ApiObject]:
        """The objects of a resource, by UID."""
        if (key := (resource.full_name, namespace)) not in self._lists:
            self._lists[key] = {each.metadata["uid"]: each for each in await self._read(resource, namespace, "")}
        return self._lists[key]

    async def all(self, kind: type[ObjectT], namespace: str = "") -> list[ObjectT]:
        if (kind, namespace) not in self._typed:
            objects = await self.objects(kind.RESOURCE, namespace)
            self._typed[kind, namespace] = [each.typed(kind) for each in objects.values()]
        return self._typed[kind, namespace]

    async def find(self, resource: Resource, name: str, namespace: str = "") -> ApiObject | None:
        if (key := (resource.full_name, namespace)) not in self._by_name:
            self._by_name[key] = {each.name: each for each in (await self.objects(resource, namespace)).values()}
        return self._by_name[key].get(name)

    async def may_list(self, resource: Resource, namespace: str = "") -> bool:
        await self.objects(resource, namespace)
        return (resource.full_name, namespace) not in self._unreadable

    async def contents(self, namespace: str) -> list[ApiObject]:
        """The metadata of everything in a namespace, or in the whole cluster."""
        if namespace not in self._contents:
            resources = [
                each
                for each in self._discovery.preferred("list", "delete")
                if each.kind != "Event" and (each.namespaced or not namespace)
            ]
            lists = await asyncio.gather(*(self._read(each, namespace, "metadata") for each in resources))
            self._contents[namespace] = [obj for objects in lists for obj in objects]
        return self._contents[namespace]

    async def in_full(self, partial: ApiObject) -> ApiObject:
        """The whole object, given its metadata from `contents`."""
        return (await self.objects(partial.resource, partial.namespace)).get(partial.metadata["uid"], partial)

    async def owned_by(self, owner: ApiObject) -> list[ApiObject]:
        if (index := self._owned.get(owner.namespace)) is None:
            index = self._owned[owner.namespace] = defaultdict(list)
            for each in await self.contents(owner.namespace):
                for reference in each.metadata.get("ownerReferences", ()):
                    index[reference["uid"]].append(each)
        found = [await self.in_full(each) for each in index[owner.metadata["uid"]]]
        return [each for each in found if each.json["kind"] != "PartialObjectMetadata"]

    async def _read(self, resource: Resource, namespace: str, view: str) -> list[ApiObject]:
        target = Target(resource, namespace)
        try:
            if not view:
                return [ApiObject(resource, each) for each in await fetch(self._client, target)]
            items = (await self._client.send(target.request("list", view=view))).json()["items"]
            return [ApiObject(resource, each) for each in items or ()]
        except (Forbidden, NotFound):
            self._unreadable.add((resource.full_name, namespace))
            return []


# An examiner yields what is wrong with its object, and the related objects to examine next.
Results = AsyncIterator[Cause | ApiObject]
Examiner = Callable[[ApiObject, Facts], Results]

"""The inputs and results of the examiners, which are the functions that each look into one kind of object."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar

from minikube_py.actions.targets import Target, fetch
from minikube_py.api.encoding.codec import from_dict
from minikube_py.api.encoding.conform import Path
from minikube_py.api.meta.errors import Forbidden, NotFound
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import ObjectT
from minikube_py.api.meta.resources import Resource
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery

T = TypeVar("T")
# A warning is a doubt, such as what simulation cannot know. A note is intended, or has its cause elsewhere.
Severity = Literal["error", "warning", "note"]
WORKLOAD_KINDS = (
    "Pod",
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "ReplicaSet",
    "ReplicationController",
    "Job",
    "CronJob",
)
Identity = tuple[str, str, str]  # An object's kind, namespace and name.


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
    path: Path = ()  # Of the field at fault. A step into a list is an index, or the name or key of an item.
    severity: Severity = "error"
    may_pass: bool = False  # Whether time alone may end it.
    of_owner: str = ""  # A pod's problem as it is said of its workload, where that differs.
    stand_in: Json | None = None  # The missing object, if a real cluster would probably have it.


@dataclass
class Rehearsal:
    """What is known of a cluster that only stands in for a real one, as that of `mkp check` does."""

    knows_nodes: bool = False  # Whether its nodes are the real ones, with their labels and devices.
    knows_node_count: bool = False
    knows_storage_classes: bool = False
    earlier: set[str] = field(default_factory=set)  # The UIDs of the pods that were there before.
    misspelt_namespaces: set[str] = field(default_factory=set)  # They were reported, and then made.
    # The manifests that it lacks, each with its namespace filled in:
    faulty: dict[Identity, Json] = field(default_factory=dict)  # They have mistakes.
    unreadable: list[str] = field(default_factory=list)  # The text of those that cannot be parsed.
    unserved: list[Json] = field(default_factory=list)  # Their kinds have no definition.
    skipped: list[Json] = field(default_factory=list)  # Hooks that do not run.
    out_of_order: dict[Identity, str] = field(default_factory=dict)  # With why, as in "is created only later".

    def refused_workloads(self, namespace: str) -> list[Json]:
        return [
            body
            for (kind, its_namespace, _), body in self.faulty.items()
            if its_namespace == namespace and (kind in WORKLOAD_KINDS or "template" in str(body))
        ]


class Facts:
    """The cluster's objects, read for one question. Each list is read once, and a forbidden list counts as empty."""

    def __init__(self, client: Client, discovery: Discovery, now: float, rehearsal: Rehearsal | None = None) -> None:
        self.client = client
        self.discovery = discovery
        self.now = now
        self.rehearsal = rehearsal
        self.forbidden: set[str] = set()  # The resources whose objects were needed, and may not be listed.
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
                for each in self.discovery.preferred("list", "delete")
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
                return [ApiObject(resource, each) for each in await fetch(self.client, target)]
            items = (await self.client.send(target.request("list", view=view))).json()["items"]
            return [ApiObject(resource, each) for each in items or ()]
        except (Forbidden, NotFound) as error:
            if isinstance(error, Forbidden) and not view:
                self.forbidden.add(resource.plural)
            self._unreadable.add((resource.full_name, namespace))
            return []


# An examiner yields what is wrong with its object, and the related objects to examine next.
Results = AsyncIterator[Cause | ApiObject]
Examiner = Callable[[ApiObject, Facts], Results]

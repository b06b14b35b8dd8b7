"""What the examiners are given and give back."""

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


class Subject(NamedTuple):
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

    def as_a(self, kind: type[ObjectT]) -> ObjectT:
        return from_dict(kind, self.json)


class Cause(NamedTuple):
    problem: str  # It does not name its subject, so that subjects with one cause make one finding.
    remedy: str
    details: tuple[str, ...] = ()


class Facts:
    """The cluster as one inquiry sees it. Each list is read once, and one that is forbidden counts as empty."""

    def __init__(self, client: Client, discovery: Discovery, now: float) -> None:
        self.now = now
        self._client = client
        self._discovery = discovery
        self._lists: dict[tuple[str, str], dict[str, Subject]] = {}
        self._typed: dict[tuple[type[Any], str], list[Any]] = {}
        self._contents: dict[str, list[Subject]] = {}
        self._owned: dict[str, dict[str, list[Subject]]] = {}
        self._by_name: dict[tuple[str, str], dict[str, Subject]] = {}
        self._refused: set[tuple[str, str]] = set()
        self._answers: dict[Hashable, Any] = {}

    async def once(self, question: Hashable, work_out: Callable[[], Awaitable[T]]) -> T:
        """What was worked out for one subject serves the next."""
        if question not in self._answers:
            self._answers[question] = await work_out()
        answer: T = self._answers[question]
        return answer

    async def subjects(self, resource: Resource, namespace: str = "") -> dict[str, Subject]:
        """By UID."""
        if (key := (resource.full_name, namespace)) not in self._lists:
            self._lists[key] = {each.metadata["uid"]: each for each in await self._read(resource, namespace, "")}
        return self._lists[key]

    async def all(self, kind: type[ObjectT], namespace: str = "") -> list[ObjectT]:
        if (kind, namespace) not in self._typed:
            subjects = await self.subjects(kind.RESOURCE, namespace)
            self._typed[kind, namespace] = [each.as_a(kind) for each in subjects.values()]
        return self._typed[kind, namespace]

    async def find(self, resource: Resource, name: str, namespace: str = "") -> Subject | None:
        if (key := (resource.full_name, namespace)) not in self._by_name:
            self._by_name[key] = {each.name: each for each in (await self.subjects(resource, namespace)).values()}
        return self._by_name[key].get(name)

    async def may_list(self, resource: Resource, namespace: str = "") -> bool:
        await self.subjects(resource, namespace)
        return (resource.full_name, namespace) not in self._refused

    async def contents(self, namespace: str) -> list[Subject]:
        """The metadata of everything in a namespace, or in the whole cluster."""
        if namespace not in self._contents:
            resources = [
                each
                for each in self._discovery.preferred("list", "delete")
                if each.kind != "Event" and (each.namespaced or not namespace)
            ]
            lists = await asyncio.gather(*(self._read(each, namespace, "metadata") for each in resources))
            self._contents[namespace] = [subject for subjects in lists for subject in subjects]
        return self._contents[namespace]

    async def whole(self, partial: Subject) -> Subject:
        return (await self.subjects(partial.resource, partial.namespace)).get(partial.metadata["uid"], partial)

    async def owned_by(self, owner: Subject) -> list[Subject]:
        if (index := self._owned.get(owner.namespace)) is None:
            index = self._owned[owner.namespace] = defaultdict(list)
            for each in await self.contents(owner.namespace):
                for reference in each.metadata.get("ownerReferences", ()):
                    index[reference["uid"]].append(each)
        found = [await self.whole(each) for each in index[owner.metadata["uid"]]]
        return [each for each in found if each.json["kind"] != "PartialObjectMetadata"]

    async def _read(self, resource: Resource, namespace: str, view: str) -> list[Subject]:
        target = Target(resource, namespace)
        try:
            if not view:
                return [Subject(resource, each) for each in await fetch(self._client, target)]
            items = (await self._client.send(target.request("list", view=view))).json()["items"]
            return [Subject(resource, each) for each in items or ()]
        except (Forbidden, NotFound):
            self._refused.add((resource.full_name, namespace))
            return []


# It yields what is wrong with its subject, and the other subjects that are worth a look.
Clues = AsyncIterator[Cause | Subject]
Examiner = Callable[[Subject, Facts], Clues]

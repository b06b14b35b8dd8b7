"""The tree of an object and everything that it owns, by owner references."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from minikube_py.actions.follow import rows_of
from minikube_py.actions.targets import Target
from minikube_py.api.meta.errors import Forbidden, NotFound
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Resource
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery


class Member(NamedTuple):
    resource: Resource
    metadata: Json
    cells: Json  # What `get` shows, by the name of the column.


class Branch(NamedTuple):
    lines: str  # What is drawn to the left of the name.
    member: Member
    repeated: bool  # Already shown above, because an object can have several owners, or owners in a cycle.


class Family:
    """An index of objects by their owners, in one namespace or in all."""

    def __init__(self, members: list[Member]) -> None:
        self._owned: dict[str, dict[str, Member]] = defaultdict(dict)
        for member in sorted(members, key=lambda each: (each.resource.kind, each.metadata["name"])):
            for owner in member.metadata.get("ownerReferences", ()):
                self._owned[owner["uid"]][member.metadata["uid"]] = member

    def branches(self, root: Member) -> Iterator[Branch]:
        shown: set[str] = set()
        stack = [("", "", root)]
        while stack:
            lines, trunk, member = stack.pop()
            uid = member.metadata["uid"]
            yield Branch(lines, member, uid in shown)
            if uid not in shown:
                shown.add(uid)
                for index, child in enumerate(reversed(self._owned[uid].values())):
                    twig, below = ("├─ ", "│  ") if index else ("└─ ", "   ")
                    stack.append((trunk + twig, trunk + below, child))


async def load_family(client: Client, discovery: Discovery, namespace: str) -> Family:
    async def readable(resource: Resource) -> list[Member]:
        try:
            return await members_of(client, Target(resource, namespace))
        except (Forbidden, NotFound):
            return []

    # A namespaced object can own only objects in its own namespace.
    resources = [each for each in discovery.preferred("list") if each.namespaced or not namespace]
    return Family([member for members in await asyncio.gather(*map(readable, resources)) for member in members])


async def members_of(client: Client, target: Target) -> list[Member]:
    table = (await client.send(target.request("get" if target.name else "list", view="table"))).json()
    names = [column["name"] for column in table.get("columnDefinitions") or ()]
    return [
        Member(target.resource, row["metadata"], dict(zip(names, row["cells"], strict=False))) for row in rows_of(table)
    ]

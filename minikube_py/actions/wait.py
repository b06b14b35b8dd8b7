"""Waiting for objects to be created, to be deleted, or to meet a condition."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress
from typing import NamedTuple

from minikube_py.actions.follow import follow
from minikube_py.actions.targets import Target, fetch
from minikube_py.api.encoding.jsonpath import JsonPath, as_text
from minikube_py.api.meta.errors import NotFound
from minikube_py.api.meta.model import Json
from minikube_py.client import Client


class WaitCondition(NamedTuple):
    kind: str  # create, delete, condition or jsonpath.
    obstacle: Callable[[Json], str]  # Why an object does not meet the condition, or "" if it does.


def parse_condition(text: str) -> WaitCondition:
    """Parses the value of `--for`."""
    kind, _, argument = text.partition("=")
    match kind.lower(), argument:
        case "create", "":
            return WaitCondition("create", lambda obj: "")
        case "delete", "":
            return WaitCondition("delete", _deletion_obstacle)
        case "condition", _ if argument:
            name, _, status = argument.partition("=")
            return WaitCondition("condition", lambda obj: _condition_obstacle(obj, name, status or "True"))
        case "jsonpath", _ if found := re.fullmatch(r"'?(\{.+?\}|[^={}']+)'?(?:=(.+))?", argument):
            path, wanted = JsonPath(found[1]), found[2] and found[2].strip("'\"")
            return WaitCondition("jsonpath", lambda obj: _value_obstacle(path.find(obj), found[1], wanted))
    forms = "create, delete, condition=TYPE[=STATUS] or jsonpath={PATH}[=VALUE]"
    raise ValueError(f'unrecognized condition "{text}": use {forms}')


def _deletion_obstacle(obj: Json) -> str:
    if not obj["metadata"].get("deletionTimestamp"):
        return "it has not been deleted"
    finalizers = ", ".join(obj["metadata"].get("finalizers", ()))
    return f"it is held by the finalizers {finalizers}" if finalizers else "it is terminating"


def _condition_obstacle(obj: Json, name: str, wanted: str) -> str:
    status = obj.get("status") or {}
    for each in status.get("conditions") or ():
        if each.get("type", "").lower() != name.lower():
            continue
        generation = obj["metadata"].get("generation", 0)
        if each.get("observedGeneration", status.get("observedGeneration", generation)) < generation:
            return "its status is older than its spec"
        if each.get("status", "").lower() == wanted.lower():
            return ""
        return ": ".join(filter(None, [f"{each['type']} is {each.get('status')}", each.get("message")]))
    others = ", ".join(sorted(each.get("type", "") for each in status.get("conditions") or ()))
    return f"it has no {name} condition" + (f", only {others}" if others else "")


def _value_obstacle(values: list[object], path: str, wanted: str | None) -> str:
    if not values:
        return f"it has no {path}"
    if wanted is not None and (len(values) > 1 or isinstance(values[0], dict | list)):
        raise ValueError(f"{path} must lead to one plain value, to be compared with {wanted}")
    return "" if wanted in (None, as_text(values[0]).strip()) else f"{path} is {as_text(values[0])}"


class Waiter:
    def __init__(self, client: Client, condition: WaitCondition, on_met: Callable[[Target], None]) -> None:
        self._client = client
        self._condition = condition
        self._on_met = on_met
        self._uids: dict[Target, str] = {}
        self.unmet: dict[Target, str] = {}

    async def wait(self, targets: Sequence[Target], seconds: float) -> dict[Target, str]:
        """Waits for the objects that the targets match now. Returns those still unmet in the end, each with why."""
        for target in targets:
            await self._check_current(target)
        if not self._uids and not self.unmet and self._condition.kind != "delete":
            raise ValueError("no matching resources found")
        # One watch for each resource, and without the selectors: an object that stops matching is not gone.
        groups: dict[Target, list[Target]] = defaultdict(list)
        for each in self.unmet:
            groups[Target(each.resource, each.namespace) if each.name else each].append(each)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds), asyncio.TaskGroup() as tasks:
                for collection, members in groups.items():
                    tasks.create_task(self._follow(collection if members[1:] else members[0], members))
        return self.unmet

    async def _check_current(self, target: Target) -> None:
        try:
            objects = await fetch(self._client, target)
        except NotFound:
            if self._condition.kind not in ("create", "delete"):
                raise
            objects = []
        if not objects and self._condition.kind == "create":
            self.unmet[target] = "it does not exist"
        for obj in objects:
            self._uids[target.of(obj)] = obj["metadata"]["uid"]
            self._check(target.of(obj), obj)

    async def _follow(self, watched: Target, members: list[Target]) -> None:
        pending, first = set(members), True
        async with aclosing(follow(self._client, watched)) as batches:
            async for changes in batches:
                if watched in pending and not watched.name and changes:
                    del self.unmet[watched]  # Any object of the selection was wanted.
                    return self._on_met(watched.of(changes[0].object))
                states = [(watched.of(obj), None if kind == "DELETED" else obj) for kind, obj in changes]
                if first:
                    states += [(gone, None) for gone in pending - dict(states).keys()]
                first = False
                for target, obj in states:
                    if target in pending and self._check(target, obj):
                        pending.remove(target)
                if not pending:
                    break
        return None

    def _check(self, target: Target, obj: Json | None) -> bool:
        if self._condition.kind == "delete" and (obj is None or obj["metadata"]["uid"] != self._uids[target]):
            obstacle = ""
        else:
            obstacle = "it does not exist" if obj is None else self._condition.obstacle(obj)
        if obstacle:
            self.unmet[target] = obstacle
        else:
            self.unmet.pop(target, None)
            self._on_met(target)
        return not obstacle

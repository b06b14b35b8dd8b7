"""Following objects through a watch that outlives its connection."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import NamedTuple

from minikube_py.actions.targets import Target, items_of
from minikube_py.api.encoding.codec import parse
from minikube_py.api.meta.errors import Expired, Unavailable
from minikube_py.api.meta.model import Json
from minikube_py.client import Client

_RECONNECT_SECONDS = 0.1
_PATIENCE_SECONDS = 30.0


class Change(NamedTuple):
    type: str  # ADDED, MODIFIED or DELETED.
    object: Json  # In the table view, a row: its `cells` and `columns`, with the object's `metadata`.


async def follow(
    client: Client, target: Target, *, view: str = "", patience: float = _PATIENCE_SECONDS
) -> AsyncGenerator[list[Change], None]:
    """Yields the objects that are there, in one batch that may be empty, and then batches of changes.

    After a lost connection it resumes; after a 410 it lists again, and reports what it missed.
    It raises `Unreachable` if the server is down at the start, or later stays away for `patience` seconds.
    """
    follower = _Follower(client, target, view)
    yield await follower.relist()
    away = 0.0
    while True:
        try:
            if not follower.revision and (missed := await follower.relist()):
                yield missed
            async with aclosing(follower.watch()) as batches:
                async for changes in batches:
                    away = 0.0
                    if changes:
                        yield changes
        except Expired:
            follower.revision = ""
        except Unavailable:
            if (away := away + _RECONNECT_SECONDS) > patience:
                raise
        await asyncio.sleep(_RECONNECT_SECONDS)


def rows_of(table: Json, columns: list[Json] | None = None) -> list[Json]:
    columns = table.get("columnDefinitions") or columns
    rows = table.get("rows") or ()
    return [{"columns": columns, "cells": row["cells"], "metadata": row["object"]["metadata"]} for row in rows]


class _Follower:
    def __init__(self, client: Client, target: Target, view: str) -> None:
        self._client = client
        self._target = target
        self._view = view
        self._known: dict[str, Json] = {}
        self._columns: list[Json] | None = None
        self.revision = ""

    async def relist(self) -> list[Change]:
        listed = (await self._client.send(self._target.request("list", view=self._view))).json()
        objects = self._rows(listed) if self._view == "table" else items_of(self._target, listed)
        before, self._known = self._known, {obj["metadata"]["uid"]: obj for obj in objects}
        self.revision = listed["metadata"]["resourceVersion"]
        changes = [Change("DELETED", obj) for uid, obj in before.items() if uid not in self._known]
        for uid, obj in self._known.items():
            if uid not in before:
                changes.append(Change("ADDED", obj))
            elif before[uid]["metadata"]["resourceVersion"] != obj["metadata"]["resourceVersion"]:
                changes.append(Change("MODIFIED", obj))
        return changes

    async def watch(self) -> AsyncGenerator[list[Change], None]:
        request = self._target.request(
            "watch", view=self._view, resource_version=self.revision, allow_watch_bookmarks=True
        )
        async with aclosing(self._client.transport.watch(request)) as batches:
            async for batch in batches:
                yield [change for kind, data in batch for change in self._note(kind, parse(data))]

    def _note(self, kind: str, body: Json) -> list[Change]:
        self.revision = body["metadata"].get("resourceVersion") or self.revision
        if kind == "BOOKMARK":
            return []
        objects = self._rows(body) if self._view == "table" else [body]
        for obj in objects:
            if kind == "DELETED":
                self._known.pop(obj["metadata"]["uid"], None)
            else:
                self._known[obj["metadata"]["uid"]] = obj
        return [Change(kind, obj) for obj in objects]

    def _rows(self, table: Json) -> list[Json]:
        # A watch names its columns only once.
        self._columns = table.get("columnDefinitions") or self._columns
        return rows_of(table, self._columns)

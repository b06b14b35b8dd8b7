"""Follows a set of objects as JSON, across lost connections, for commands such as `mkp get --watch`."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from typing import NamedTuple

from minikube_py.actions.targets import Target, items_of
from minikube_py.api.encoding.codec import parse
from minikube_py.api.meta.errors import ApiError, Unavailable
from minikube_py.api.meta.model import Json
from minikube_py.client import Client
from minikube_py.client.reflector import Reflector, Snapshot, is_version_lost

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
    reflector, seen = Reflector(), _SeenObjects(target, view)
    request, has_listed, away = partial(target.request, view=view), False, 0.0
    while True:
        try:
            async with aclosing(reflector.list_and_watch(client.transport, request, seen.version)) as updates:
                async for update in updates:
                    if isinstance(update, Snapshot):
                        if (changes := seen.replace(update)) or not has_listed:
                            yield changes
                        has_listed = True
                        del update  # The whole list, which must not be kept until the next event.
                    else:
                        away = 0.0
                        if changes := [each for event, data in update for each in seen.apply(event, parse(data))]:
                            yield changes
        except ApiError as error:
            is_away = isinstance(error, Unavailable)
            away += _RECONNECT_SECONDS if is_away else 0
            if not has_listed or away > patience or not (is_away or is_version_lost(error)):
                raise
        await asyncio.sleep(_RECONNECT_SECONDS)


def rows_of(table: Json, columns: list[Json] | None = None) -> list[Json]:
    columns = table.get("columnDefinitions") or columns
    rows = table.get("rows") or ()
    return [{"columns": columns, "cells": row["cells"], "metadata": row["object"]["metadata"]} for row in rows]


class _SeenObjects:
    """What has been reported so far, to find out what a gap in the watch has hidden."""

    def __init__(self, target: Target, view: str) -> None:
        self.version = ""
        self._target = target
        self._view = view
        self._known: dict[str, Json] = {}  # By UID.
        self._columns: list[Json] | None = None

    def replace(self, snapshot: Snapshot) -> list[Change]:
        listed = parse(snapshot.pages[0])
        objects = self._rows(listed) if self._view == "table" else items_of(self._target, listed)
        before, self._known = self._known, {obj["metadata"]["uid"]: obj for obj in objects}
        self.version = snapshot.resource_version
        changes = [Change("DELETED", obj) for uid, obj in before.items() if uid not in self._known]
        for uid, obj in self._known.items():
            if uid not in before:
                changes.append(Change("ADDED", obj))
            elif before[uid]["metadata"]["resourceVersion"] != obj["metadata"]["resourceVersion"]:
                changes.append(Change("MODIFIED", obj))
        return changes

    def apply(self, kind: str, body: Json) -> list[Change]:
        self.version = body["metadata"].get("resourceVersion") or self.version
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

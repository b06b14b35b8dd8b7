"""Finds when a change happened, which may be long before a Watcher handles it."""

import asyncio
from contextlib import suppress

from minikube_py.api import ApiError, Forbidden, Json, NotFound, Time
from minikube_py.api.rules.watchers import ObjectChange
from minikube_py.client import Client
from minikube_py.client.client import read_path

from .clusters import ANSWER_SECONDS

_PAGE = 2000


class ChangeTimes:
    """For one cluster. An mkp's history has the time of each revision, and any other's objects have stamps."""

    def __init__(self) -> None:
        self._page: dict[int, float] = {}
        self._has_history = True

    async def of(self, client: Client, change: ObjectChange) -> Time | None:
        revision = change.metadata["resourceVersion"]
        if self._has_history and int(revision) not in self._page:
            with suppress(ApiError, TimeoutError):
                await self._read_from(client, int(revision))
        return Time.at(self._page[int(revision)]) if int(revision) in self._page else _stamped(change)

    async def _read_from(self, client: Client, revision: int) -> None:
        options = {"resource_version": str(revision - 1), "limit": _PAGE, "parameters": {"objects": "false"}}
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                page = await read_path(client, "/history", **options)
        except (Forbidden, NotFound):
            self._has_history = False
        else:
            self._page = {each["revision"]: each["time"] for each in page["changes"]}


def _stamped(change: ObjectChange) -> Time | None:
    if change.initial is None:
        stamp = change.metadata.get("creationTimestamp")
    elif change.final is not None:
        stamp = stamp if (stamp := _last_write(change.final)) > _last_write(change.initial) else None
    else:
        stamp = None
    return Time(stamp) if stamp else None


def _last_write(obj: Json) -> str:
    return max((str(each.get("time") or "") for each in obj["metadata"].get("managedFields") or ()), default="")

"""Finds the Watchers that the cache does not show as they are now, with one request for all sessions."""

import asyncio

from minikube_py.api import Key
from minikube_py.api.addons.watchers_v1 import Watcher
from minikube_py.client import Client
from minikube_py.runtime import Manager

from ..shared.base import list_uncached


class WatcherEdits:
    def __init__(self, manager: Manager) -> None:
        self._watchers = manager.informer(Watcher)
        self._listing = asyncio.Lock()
        self._listed_after = 0  # A revision of this cluster.
        self._uncached: set[Key] = set()

    async def latest(self, client: Client, key: Key, revision: int) -> Watcher | None:
        """The Watcher with every edit up to that revision, or for 0 up to now. It may have been deleted since."""
        async with self._listing:
            if not 0 < revision <= self._listed_after:
                self._uncached = {each.key for each in await list_uncached(client, self._watchers, "")}
                self._listed_after = max(revision, self._listed_after)
        return await client.find(Watcher, key.name) if key in self._uncached else self._watchers.get(key)

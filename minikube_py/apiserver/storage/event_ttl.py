"""Removes Events that have not been written for a while, and sooner when there are many.

As in Kubernetes this is the server's job: a controller would have to watch and decode every Event to do it.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from math import inf
from operator import attrgetter

from minikube_py.apiserver.storage.objects import Storage
from minikube_py.apiserver.storage.watch_cache import Entry, WatchCache
from minikube_py.runtime.clock import Clock, Routine
from minikube_py.store.contract import CompareFailed, StoreError

log = logging.getLogger(__name__)

# Sweeps are at least this far apart, so that a steady trickle of Events does not cost a scan each.
SLACK_SECONDS = 60
# However many there are, an Event lives this long: a burst of work keeps all its Events while someone looks at them.
SHORTEST_SECONDS = 300
_READ_AT_ONCE = 4096
_REMOVED_AT_ONCE = 64


async def expire_events(storage: Storage, clock: Clock, ttl_seconds: float, most_events: int) -> None:
    events = storage.watch_cache("events")

    async def remove(entry: Entry) -> None:
        with suppress(CompareFailed):  # Written again just now, which renews it.
            await storage.commit(events, entry.key, b"", previous=entry.revision, writer="event-expiry", deletes=True)

    while True:
        due = await _due(events, clock.now(), ttl_seconds, most_events)
        try:
            while due:
                await asyncio.gather(*map(remove, due[:_REMOVED_AT_ONCE]))
                del due[:_REMOVED_AT_ONCE]
        except StoreError as error:
            log.warning("cannot expire events: %s", error)
        oldest = await _oldest(list(events.entries()))
        if SLACK_SECONDS < (left := oldest + ttl_seconds - clock.now()) < 2 * SLACK_SECONDS:
            await clock.sleep(left)
        else:
            lifetime = min(SHORTEST_SECONDS, ttl_seconds) if events.count() > most_events else ttl_seconds
            await clock.sleep(Routine(SLACK_SECONDS, until=oldest + lifetime - SLACK_SECONDS))


async def _due(events: WatchCache, now: float, ttl_seconds: float, most_events: int) -> list[Entry]:
    entries = list(events.entries())
    excess = len(entries) - most_events
    aged = await _written_by(entries, now - min(SHORTEST_SECONDS, ttl_seconds))
    return [entry for place, entry in enumerate(aged) if place < excess or entry.time + ttl_seconds <= now]


async def _written_by(entries: list[Entry], moment: float) -> list[Entry]:
    """The Events last written by that moment, oldest first."""
    found = [entry async for chunk in _chunks(entries) for entry in chunk if entry.time <= moment]
    return sorted(found, key=attrgetter("time"))


async def _oldest(entries: list[Entry]) -> float:
    return min([min(entry.time for entry in chunk) async for chunk in _chunks(entries)], default=inf)


async def _chunks(entries: list[Entry]) -> AsyncIterator[list[Entry]]:
    """There can be 100,000 Events, so a search yields to requests."""
    for start in range(0, len(entries), _READ_AT_ONCE):
        if start:
            await asyncio.sleep(0)
        yield entries[start : start + _READ_AT_ONCE]

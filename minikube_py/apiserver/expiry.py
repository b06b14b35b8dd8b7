"""Removes Events that have not been written for a while.

As in Kubernetes this is the server's job: a controller would have to watch and decode every Event to do it.
"""

import asyncio
import logging
from contextlib import suppress

from minikube_py.apiserver.cache import Entry
from minikube_py.apiserver.storage import Storage
from minikube_py.runtime.clock import Clock
from minikube_py.store import CompareFailed, StoreError

log = logging.getLogger(__name__)

# Sweeps are at least this far apart, so that a steady trickle of Events does not cost a scan each.
SLACK_SECONDS = 60


async def expire_events(storage: Storage, clock: Clock, lifetime: float) -> None:
    events = storage.collection("events")

    async def remove(entry: Entry) -> None:
        with suppress(CompareFailed):  # Written again just now, which renews it.
            await storage.commit(events, entry.key, b"", previous=entry.revision, writer="event-expiry", deletes=True)

    while True:
        try:
            await asyncio.gather(*[remove(each) for each in events.entries() if each.time + lifetime <= clock.now()])
        except StoreError as error:
            log.warning("cannot expire events: %s", error)
        oldest = min((entry.time for entry in events.entries()), default=clock.now())
        await clock.sleep(max(oldest + lifetime - clock.now(), SLACK_SECONDS))

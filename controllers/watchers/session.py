"""The running state of one Watcher: its feeds, cooldowns, rate limit and counts.

Counts and places are saved together. After a crash the feeds go back to the saved places, and the changes since then
are counted again, but find their Interceptions already there.
"""

import asyncio
from contextlib import aclosing, suppress
from typing import Any

from minikube_py.api import ApiError, Expired, Key, replace
from minikube_py.api.addons.watchers_v1 import LOCAL, WATCHER_LABEL, Gap, Interception, Watcher, WatcherStatus
from minikube_py.api.meta.times import parse_duration
from minikube_py.api.rules.watchers import ObjectChange, Rule, RuleError
from minikube_py.runtime import Controller, Manager
from minikube_py.runtime.backoff import Backoff

from ..shared.base import Loop
from .edits import WatcherEdits
from .feed import Feed, Problem, Source
from .interceptions import by_watcher_and_finished, interception_of, store

# A Watcher may intercept this many changes at once, and after that so many a second. The rest wait in the log.
BURST, RATE = 500, 1.0
MOST_IN_PROGRESS = 1000
SAVE_SECONDS = 10  # For a place that has moved with nothing else to show.
_HOLD_SECONDS = 10
_MOST_GAPS = 10
_LONGEST_ERROR = 1000

_ObjectId = tuple[str, str, str, str]  # Cluster, kind, namespace and name.


class Session:
    def __init__(self, watcher: Watcher, loop: Loop, controller: Controller[Key], manager: Manager) -> None:
        self.watcher = watcher
        self._rules = [(0, Rule(watcher))]  # Each with the revision of its edit, the oldest first.
        self._is_deleted = False
        self._confirmed: set[Source] = set()  # Feeds in whose current batch the Watcher was found to exist.
        self._edits = manager.shared(WatcherEdits)
        self.status = watcher.status
        self.feeds: dict[Source, tuple[Feed, asyncio.Task[None]]] = {}
        self._loop = loop
        self._clock = manager.clock
        self._controller = controller
        self._working = manager.working
        self._interceptions = manager.informer(Interception)
        self._by_finished = self._interceptions.index(by_watcher_and_finished)
        self._tokens, self._refilled = float(BURST), self._clock.now()
        self._held: tuple[float, Problem] | None = None
        same_name = (each for finished in (False, True) for each in self._by_finished[watcher.metadata.name, finished])
        earlier = (each for each in same_name if each.metadata.labels.get(WATCHER_LABEL) == watcher.metadata.uid)
        self._fired: dict[_ObjectId, float] = {}  # The oldest first.
        for time, object_id in sorted((each.spec.time.epoch, _object_id(each)) for each in earlier if each.spec.time):
            self._fired.pop(object_id, None)
            self._fired[object_id] = time

    async def catch_up(self, watcher: Watcher | None) -> None:
        """Brings the rules up to this version of the Watcher. The edits are read from the history."""
        known = self.watcher.metadata
        if watcher is None or watcher.metadata.uid != known.uid:
            self._is_deleted = True
            return
        if watcher.metadata.generation > known.generation:  # Its own revision may be that of a later status.
            edits = self._loop.client.watch(Watcher, name=known.name, resource_version=known.resource_version)
            with suppress(Expired):
                async with aclosing(edits):
                    async for _, edited in edits:
                        self._adopt(edited)
                        if edited.metadata.generation >= watcher.metadata.generation:
                            break
        self._adopt(watcher)

    def _adopt(self, watcher: Watcher) -> None:
        """Adds an edit's rule. It applies to later changes, and to held ones, since it may fix what holds them."""
        is_edit = watcher.metadata.generation > self.watcher.metadata.generation
        if int(watcher.metadata.resource_version) > int(self.watcher.metadata.resource_version):
            self.watcher = watcher
        if is_edit:
            edited = 0 if self._holds() else int(watcher.metadata.resource_version)
            self._rules.append((edited, Rule(watcher)))
            slowest = min(
                (feed.revision for feed, _ in self.feeds.values() if feed.source.cluster == LOCAL), default=edited
            )
            del self._rules[: self._rule_index(slowest + 1)]

    async def prepare(self, feed: Feed, revision: int) -> None:
        """Takes in any edit from before these changes, which the informer may not show yet."""
        self._confirmed.discard(feed.source)
        local_revision = revision if feed.source.cluster == LOCAL else 0
        with self._working():
            await self.catch_up(await self._edits.latest(self._loop.client, self.watcher.key, local_revision))

    async def _still_exists(self, feed: Feed) -> bool:
        if feed.source not in self._confirmed:
            with self._working():
                found = await self._loop.client.find(Watcher, self.watcher.metadata.name)
            self._is_deleted |= found is None or found.metadata.uid != self.watcher.metadata.uid
            self._confirmed.add(feed.source)
        return not self._is_deleted

    def _rule_index(self, revision: int) -> int:
        if len(self._rules) == 1:
            return 0
        return max((index for index, (edited, _) in enumerate(self._rules) if edited < revision), default=0)

    def _holds(self) -> list[Problem]:
        return [self._held[1]] if self._held and self._clock.now() < self._held[0] + _HOLD_SECONDS else []

    def problems(self) -> list[Problem]:
        return self._holds() + [feed.problem for feed, _ in self.feeds.values() if feed.problem]

    def report(self) -> WatcherStatus:
        return replace(self.status, places=tuple(feed.place for feed, _ in self.feeds.values() if feed.revision))

    def status_changed(self, *, is_urgent: bool) -> None:
        if is_urgent:
            self._controller.enqueue(self.watcher.key)
        else:
            self._controller.queue.add_after(self.watcher.key, SAVE_SECONDS)

    def missed(self, feed: Feed, after: int, because: str) -> None:
        source = feed.source
        gap = Gap(
            cluster=source.cluster, kind=source.kind, after=after, until=feed.revision, noticed=self._clock.timestamp()
        )
        self._count(missed=(*self.status.missed, gap)[-_MOST_GAPS:])
        why = f"any changes to {source} just after revision {after} were not seen, as {because}"
        self._loop.events.warning(self.watcher, "ChangesMissed", why)

    async def handle(self, feed: Feed, change: ObjectChange) -> None:
        is_local = feed.source.cluster == LOCAL
        _, rule = self._rules[self._rule_index(int(change.metadata["resourceVersion"])) if is_local else -1]
        if self._is_deleted or not _asks_for(rule.watcher, feed.source):
            return
        try:
            if not rule.matches(change, feed.source.cluster) or not await self._still_exists(feed):
                return
        except RuleError as error:
            about = f"{feed.source.kind} {Key(change.metadata.get('namespace', ''), change.metadata['name'])}"
            self._count(errors=self.status.errors + 1, last_error=f"{about}: {error}"[:_LONGEST_ERROR])
            return
        time = await feed.time_of(change) or self._clock.timestamp()
        made = interception_of(rule.watcher, feed.source.cluster, change, time)
        is_new = self._interceptions.get(made.key) is None
        if is_new and self._is_in_cooldown(_object_id(made), time.epoch):
            self._count(dropped=self.status.dropped + 1)
            return
        if is_new:
            await self._wait_for_rate_limit()
        await self._store(made)
        self._count(intercepted=self.status.intercepted + 1)

    def _is_in_cooldown(self, object_id: _ObjectId, time: float) -> bool:
        ended = time - parse_duration(self.watcher.spec.cooldown or "0")
        if self.watcher.spec.cooldown and self._fired.get(object_id, ended) > ended:
            return True
        while self._fired and self._fired[oldest := next(iter(self._fired))] <= ended:
            del self._fired[oldest]
        self._fired.pop(object_id, None)
        self._fired[object_id] = time
        return False

    async def _wait_for_rate_limit(self) -> None:
        while True:
            now = self._clock.now()
            self._tokens, self._refilled = min(self._tokens + (now - self._refilled) * RATE, BURST), now
            if self._tokens < 1:
                self._hold("Throttled", f"it has used up its burst of {BURST}, and is held to {RATE:g} a second")
            elif len(self._by_finished[self.watcher.metadata.name, False]) >= MOST_IN_PROGRESS:
                self._hold("Throttled", f"{MOST_IN_PROGRESS} of its runs are in progress, so later changes wait")
            else:
                self._tokens -= 1
                return
            await self._clock.sleep(1 / RATE)

    async def _store(self, interception: Interception) -> None:
        backoff = Backoff(self._loop.random, longest=_HOLD_SECONDS / 2)
        while True:
            try:
                with self._working():
                    return await store(self._loop.client, interception)
            except ApiError as error:
                self._hold("CannotIntercept", f"cannot store an Interception: {error}"[:_LONGEST_ERROR])
            await self._clock.sleep(backoff.next())

    def _hold(self, reason: str, message: str) -> None:
        if Problem(reason, message) not in self.problems():
            self._loop.events.warning(self.watcher, reason, message)
            self.status_changed(is_urgent=True)
        self._held = self._clock.now(), Problem(reason, message)

    def _count(self, **changes: Any) -> None:
        self.status = replace(self.status, **changes)
        self.status_changed(is_urgent=True)


def _asks_for(watcher: Watcher, source: Source) -> bool:
    """Whether the Watcher still wants this source. A feed runs on briefly after the edit that ends it."""
    spec = watcher.spec
    is_listed = any((each.api_version, each.kind) == (source.api_version, source.kind) for each in spec.resources)
    return is_listed and spec.runbook is not None and source.cluster in (spec.clusters or [source.cluster])


def _object_id(interception: Interception) -> _ObjectId:
    spec = interception.spec
    return spec.cluster, spec.object.kind, spec.namespace, spec.object.name

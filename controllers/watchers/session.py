"""One Watcher at work: its feeds, its cooldowns, its pace, and its counts.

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
from .common import by_watcher_and_end
from .feed import Feed, Source, Trouble
from .interceptions import interception_of, store

# A Watcher may intercept this many changes at once, and after that so many a second. The rest wait in the log.
BURST, RATE = 500, 1.0
MOST_IN_PROGRESS = 1000
SAVE_SECONDS = 10  # For a place that has moved with nothing else to show.
_CALM_SECONDS = 10
_MOST_GAPS = 10
_LONGEST_ERROR = 1000

_Subject = tuple[str, str, str, str]  # Cluster, kind, namespace and name.


class Session:
    def __init__(self, watcher: Watcher, loop: Loop, controller: Controller[Key], manager: Manager) -> None:
        self.watcher = watcher
        self._rules = [(0, Rule(watcher))]  # Each with the revision of its edit, the oldest first.
        self._is_deleted = False
        self.status = watcher.status
        self.feeds: dict[Source, tuple[Feed, asyncio.Task[None]]] = {}
        self._loop = loop
        self._clock = manager.clock
        self._controller = controller
        self._working = manager.working
        self._interceptions = manager.informer(Interception)
        self._by_end = self._interceptions.index(by_watcher_and_end)
        self._allowance, self._refilled = float(BURST), self._clock.now()
        self._held: tuple[float, Trouble] | None = None
        namesakes = (each for is_over in (False, True) for each in self._by_end[watcher.metadata.name, is_over])
        earlier = (each for each in namesakes if each.metadata.labels.get(WATCHER_LABEL) == watcher.metadata.uid)
        self._fired: dict[_Subject, float] = {}  # The oldest first.
        for time, subject in sorted((each.spec.time.epoch, _subject(each)) for each in earlier if each.spec.time):
            self._fired.pop(subject, None)
            self._fired[subject] = time

    async def catch_up(self, watcher: Watcher | None) -> None:
        """Edits between the last one seen and this one are read from the log."""
        known = self.watcher.metadata
        if watcher is None or watcher.metadata.uid != known.uid:
            self._is_deleted = True
            return
        if watcher.metadata.generation > known.generation + 1:
            edits = self._loop.client.watch(Watcher, name=known.name, resource_version=known.resource_version)
            with suppress(Expired):
                async with aclosing(edits):
                    async for _, edited in edits:
                        self._adopt(edited)
                        if edited.metadata.generation >= watcher.metadata.generation:
                            break
        self._adopt(watcher)

    def _adopt(self, watcher: Watcher) -> None:
        """An edit holds for the changes after it, and also for those that are held back, since it may be the cure."""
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

    async def prepare(self) -> None:
        """The informer may lag behind a feed, and not yet show an edit that came before these changes."""
        with self._working():
            await self.catch_up(await self._loop.client.find(Watcher, self.watcher.metadata.name))

    def _rule_index(self, revision: int) -> int:
        return max((index for index, (edited, _) in enumerate(self._rules) if edited < revision), default=0)

    def _holds(self) -> list[Trouble]:
        return [self._held[1]] if self._held and self._clock.now() < self._held[0] + _CALM_SECONDS else []

    def troubles(self) -> list[Trouble]:
        return self._holds() + [feed.trouble for feed, _ in self.feeds.values() if feed.trouble]

    def report(self) -> WatcherStatus:
        return replace(self.status, places=tuple(feed.place for feed, _ in self.feeds.values() if feed.revision))

    def notice(self, *, is_urgent: bool) -> None:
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

    async def take(self, feed: Feed, change: ObjectChange) -> None:
        is_local = feed.source.cluster == LOCAL
        _, rule = self._rules[self._rule_index(int(change.metadata["resourceVersion"])) if is_local else -1]
        if self._is_deleted or not _asks_for(rule.watcher, feed.source):
            return
        try:
            if not rule.matches(change):
                return
        except RuleError as error:
            about = f"{feed.source.kind} {Key(change.metadata.get('namespace', ''), change.metadata['name'])}"
            self._count(errors=self.status.errors + 1, last_error=f"{about}: {error}"[:_LONGEST_ERROR])
            return
        made = interception_of(rule.watcher, feed.source.cluster, change, self._clock.timestamp())
        is_new = self._interceptions.get(made.key) is None
        if is_new and self._is_cooling(_subject(made)):
            self._count(dropped=self.status.dropped + 1)
            return
        if is_new:
            await self._wait_for_turn()
        await self._store(made)
        self._count(intercepted=self.status.intercepted + 1)

    def _is_cooling(self, subject: _Subject) -> bool:
        now, cooldown = self._clock.now(), parse_duration(self.watcher.spec.cooldown or "0")
        while self._fired and self._fired[oldest := next(iter(self._fired))] <= now - cooldown:
            del self._fired[oldest]
        if subject in self._fired:
            return True
        self._fired[subject] = now
        return False

    async def _wait_for_turn(self) -> None:
        while True:
            now = self._clock.now()
            self._allowance, self._refilled = min(self._allowance + (now - self._refilled) * RATE, BURST), now
            if self._allowance < 1:
                self._hold("Throttled", f"it has used up its burst of {BURST}, and is held to {RATE:g} a second")
            elif len(self._by_end[self.watcher.metadata.name, False]) >= MOST_IN_PROGRESS:
                self._hold("Throttled", f"{MOST_IN_PROGRESS} of its runs are in progress, so later changes wait")
            else:
                self._allowance -= 1
                return
            await self._clock.sleep(1 / RATE)

    async def _store(self, interception: Interception) -> None:
        backoff = Backoff(self._loop.random, longest=_CALM_SECONDS / 2)
        while True:
            try:
                with self._working():
                    return await store(self._loop.client, interception)
            except ApiError as error:
                self._hold("CannotIntercept", f"cannot store an Interception: {error}"[:_LONGEST_ERROR])
            await self._clock.sleep(backoff.next())

    def _hold(self, reason: str, message: str) -> None:
        if Trouble(reason, message) not in self.troubles():
            self._loop.events.warning(self.watcher, reason, message)
            self.notice(is_urgent=True)
        self._held = self._clock.now(), Trouble(reason, message)

    def _count(self, **changes: Any) -> None:
        self.status = replace(self.status, **changes)
        self.notice(is_urgent=True)


def _asks_for(watcher: Watcher, source: Source) -> bool:
    """A feed outlives the edit that ends it by a moment."""
    spec = watcher.spec
    is_listed = any((each.api_version, each.kind) == (source.api_version, source.kind) for each in spec.resources)
    return is_listed and spec.runbook is not None and source.cluster in (spec.clusters or [source.cluster])


def _subject(interception: Interception) -> _Subject:
    spec = interception.spec
    return spec.cluster, spec.object.kind, spec.namespace, spec.object.name

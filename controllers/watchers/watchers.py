"""Keeps a session for each Watcher, with a feed for each of its kinds in each of its clusters, and saves its status."""

from contextlib import aclosing, suppress
from functools import partial

from minikube_py.api import Expired, Key, Object, replace
from minikube_py.api.addons.watchers_v1 import LOCAL, RUNS_FAIL, WATCHER_LABEL, Interception, Place, Runbook, Watcher
from minikube_py.api.rules.watchers import WAITING
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition
from minikube_py.runtime import Manager, save_changes, updated_conditions

from ..shared.base import Loop
from .clusters import Clusters
from .feed import Feed, Problem, Source
from .interceptions import is_failing
from .session import SAVE_SECONDS, Session


class WatcherController(Loop):
    def __init__(self, manager: Manager) -> None:
        super().__init__(manager, "watcher-controller")
        self._manager = manager
        self._watchers = manager.informer(Watcher)
        self._runbooks = manager.informer(Runbook)
        self._clusters = manager.shared(Clusters)
        self._sessions: dict[Key, Session] = {}
        self._edited_at: dict[Key, int] = {}  # The revision at which each one's spec last changed.
        self._controller = manager.controller(self.name, self.reconcile)
        self._clusters.on_disconnect.append(self._disconnected)
        self._watchers.on_change(self._watcher_changed)
        self._controller.watch(self._runbooks, lambda _: self._sessions)
        self._controller.watch(self._clusters.informer, lambda _: self._sessions)
        self._last_runs: dict[str, Interception] = {}  # By a Watcher's name, the one with the latest news.
        manager.informer(Interception).on_change(self._run_changed)
        manager.metadata_informer(CustomResourceDefinition.RESOURCE).on_change(self._definition_changed)

    async def reconcile(self, key: Key) -> float | None:
        watcher, session = self._watchers.get(key), self._sessions.get(key)
        if session and (watcher is None or watcher.metadata.uid != session.watcher.metadata.uid):
            for _, task in self._sessions.pop(key).feeds.values():
                task.cancel()
            session = None
        if watcher is None:
            return None
        if session is None:
            session = Session(watcher, self, self._controller, self._manager)
        await session.catch_up(watcher)
        await self._sync_feeds(watcher, session)
        self._sessions[key] = session

        problems = self._problems(watcher) + session.problems()
        reason, message = problems[0].reason if problems else "Watching", "; ".join(each.message for each in problems)
        conditions = updated_conditions(
            watcher, self.clock, ("Ready", not problems, reason, message), *self._failing(watcher)
        )
        conditions = tuple(each for each in conditions if each.type != RUNS_FAIL or self._failing(watcher))
        status = replace(session.report(), observed_generation=watcher.metadata.generation, conditions=conditions)
        await save_changes(self.client, watcher, replace(watcher, status=status), subresource="status")
        return SAVE_SECONDS if reason in ("Throttled", "CannotIntercept") else None

    async def _sync_feeds(self, watcher: Watcher, session: Session) -> None:
        spec, start = watcher.spec, self._edited_at.get(watcher.key, 0)
        clusters = dict.fromkeys(spec.clusters or self._clusters.names()) if spec.runbook else {}
        wanted = [Source(cluster, each.api_version, each.kind) for cluster in clusters for each in spec.resources]
        if not watcher.status.observed_generation and not session.feeds:
            start = await self._created_at(watcher)
        saved = {Source(each.cluster, each.api_version, each.kind): each for each in watcher.status.places}
        for source in session.feeds.keys() - set(wanted):
            session.feeds.pop(source)[1].cancel()
        for source in wanted:
            if source not in session.feeds:
                place = saved.get(source) or Place(**source._asdict(), revision=start if source.cluster == LOCAL else 0)
                client = partial(self._clusters.client_of, source.cluster, self.client)
                feed = Feed(place, client, session, self._manager)
                session.feeds[source] = feed, self._manager.spawn(feed.run())

    async def _created_at(self, watcher: Watcher) -> int:
        """The revision that created the Watcher. `status.since` is that of its admission, which may be earlier."""
        since, name = watcher.status.since, watcher.metadata.name
        if not since:
            return int(watcher.metadata.resource_version)
        with suppress(Expired):
            async with aclosing(self.client.watch(Watcher, name=name, resource_version=str(since))) as changes:
                async for _, first in changes:
                    if first.metadata.uid == watcher.metadata.uid:
                        return int(first.metadata.resource_version)
        return since

    def _problems(self, watcher: Watcher) -> list[Problem]:
        if (call := watcher.spec.runbook) is None:
            return [Problem("NoRunbook", "it has no runbook, so it intercepts nothing")]
        if self._runbooks.get(Key("", call.name)) is None:
            return [Problem("RunbookNotFound", f'the Runbook "{call.name}" does not exist, so its runs wait')]
        return []

    def _failing(self, watcher: Watcher) -> list[tuple[str, bool, str, str]]:
        run = self._last_runs.get(watcher.metadata.name)
        if run and is_failing(run) and run.metadata.labels.get(WATCHER_LABEL) == watcher.metadata.uid:
            return [(RUNS_FAIL, True, RUNS_FAIL, f"{run.metadata.name}: {run.status.message.removeprefix(WAITING)}")]
        return []

    def _run_changed(self, old: Interception | None, new: Interception | None) -> None:
        run = new or old
        assert run is not None
        last = self._last_runs.get(name := run.spec.watcher)
        if last and last.key == run.key and (new is None or is_failing(new) is None):
            del self._last_runs[name]
        elif new and is_failing(new) is not None and _revision(new) > (_revision(last) if last else 0):
            self._last_runs[name] = new
        if (now := self._last_runs.get(name)) is not last and any(each and is_failing(each) for each in (now, last)):
            self._controller.enqueue(Key("", name))

    def _watcher_changed(self, old: Watcher | None, new: Watcher | None) -> None:
        if new is None:
            assert old is not None
            del self._edited_at[old.key]
            self._controller.enqueue(old.key)
        elif old is None or old.metadata.generation != new.metadata.generation:
            self._edited_at[new.key] = int(new.metadata.resource_version)
            self._controller.enqueue(new.key)

    def _disconnected(self, cluster: str) -> None:
        for session in self._sessions.values():
            for feed, _ in session.feeds.values():
                if feed.source.cluster == cluster:
                    feed.reconnect()

    def _definition_changed(self, old: Object | None, new: Object | None) -> None:
        for session in self._sessions.values():
            for feed, _ in session.feeds.values():
                feed.kinds_changed.set()


def _revision(interception: Interception) -> int:
    return int(interception.metadata.resource_version)

"""Delivers every change to one kind in one cluster, from a revision on, each with the state that came before it.

An informer would not do: it may skip states, and it starts from the present. To know the former states after a
restart, a feed lists the kind as it was at its saved revision (its `Place`), and watches from there.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractContextManager, aclosing, nullcontext, suppress
from functools import partial
from typing import NamedTuple, Protocol

from minikube_py.api import ApiError, Forbidden, Key, NotFound, Resource, Time, decode
from minikube_py.api.addons.watchers_v1 import LOCAL, Place
from minikube_py.api.messages import RawEvent
from minikube_py.api.meta.objects import PartialObject
from minikube_py.api.rules.watchers import ObjectChange
from minikube_py.api.types.core_v1 import Namespace
from minikube_py.client import Client
from minikube_py.client.client import read_path
from minikube_py.client.discovery import Discovery
from minikube_py.client.reflector import Reflector, Snapshot, State, Update, is_version_lost
from minikube_py.runtime import Manager
from minikube_py.runtime.backoff import Backoff

from .clusters import Missing
from .states import ObjectState, ObjectStates
from .times import ChangeTimes

log = logging.getLogger(__name__)

POLL_SECONDS = 5  # For a kind that another cluster does not serve. A local CRD is noticed at once.
_WATCH_SECONDS = 300
_REMOTE_WATCH_SECONDS = 30  # A watch that fails to end on time shows that the connection is dead.
_PAGE = 500
_RECHECK_SECONDS = 60
# The local history is long, so a place that has passed no change is saved only after this many revisions or seconds.
_IDLE_REVISIONS, _IDLE_SECONDS = 1000, 3600


class Source(NamedTuple):
    cluster: str
    api_version: str
    kind: str

    def __str__(self) -> str:
        return self.kind if self.cluster == LOCAL else f'{self.kind} in "{self.cluster}"'


class Problem(NamedTuple):
    reason: str
    message: str


class Consumer(Protocol):
    async def prepare(self, feed: "Feed", revision: int) -> None:
        """Called before each batch of changes, with the revision of its last."""

    async def handle(self, feed: "Feed", change: ObjectChange) -> None:
        """Deals with a change. Once it has returned, the feed moves past that change."""

    def missed(self, feed: "Feed", after: int, because: str) -> None: ...

    def status_changed(self, *, is_urgent: bool) -> None:
        """Called when a feed's place or problem has changed."""


class Feed:
    def __init__(self, place: Place, client: Callable[[], Client], consumer: Consumer, manager: Manager) -> None:
        """With the revision 0, it begins at the present."""
        self.source = source = Source(place.cluster, place.api_version, place.kind)
        self.revision = place.revision
        self._cluster_uid = place.cluster_uid
        self._was_served = place.served
        self.problem: Problem | None = Problem("Starting", f"the watch of {source} is starting")
        self.kinds_changed = asyncio.Event()
        self._client = client
        self._consumer = consumer
        self._clock = manager.clock
        self._backoff = Backoff(manager.random, longest=POLL_SECONDS)
        # Another cluster may be down, so only work on this one keeps the manager from being idle.
        self._reading: Callable[[], AbstractContextManager[None]] = (
            manager.working if source.cluster == LOCAL else nullcontext
        )
        seconds = _WATCH_SECONDS if source.cluster == LOCAL else _REMOTE_WATCH_SECONDS
        self._reflector = Reflector(page_size=_PAGE, watch_seconds=seconds)
        self._known: dict[Key, bytes] | None = None  # The objects at `revision`.
        self._states = manager.shared(ObjectStates)
        self._batch: list[ObjectState] = []  # Kept for the other feeds of this kind.
        self._times = ChangeTimes()
        self._absent_at = 0
        self._read_timeout: asyncio.Timeout | None = None  # While it waits for changes.
        self._announced = place.revision, self._clock.now()

    @property
    def place(self) -> Place:
        source = self.source._asdict()
        return Place(**source, revision=self.revision, cluster_uid=self._cluster_uid, served=self._was_served)

    async def time_of(self, change: ObjectChange) -> Time | None:
        with self._reading():
            return await self._times.of(self._client(), change)

    def reconnect(self) -> None:
        """Ends the open watch, which closing the feed's client does not do."""
        if self._read_timeout and not self._read_timeout.expired():
            self._read_timeout.reschedule(0)

    async def run(self) -> None:
        while True:
            try:
                await self._follow()
                continue
            except (ApiError, Missing, TimeoutError) as error:
                self._set_problem(Problem("CannotWatch", f"cannot watch {self.source}: {str(error) or 'no answer'}"))
            except Exception as error:
                log.exception("the watch of %s failed", self.source)
                if self._known is None:  # The list came, but could not be read.
                    self._reflector.state = State.NEW
                self._set_problem(Problem("CannotWatch", f"cannot watch {self.source}: {error!r}"))
            await self._clock.sleep(self._backoff.next())

    async def _follow(self) -> None:
        client = self._client()
        if self.source.cluster != LOCAL:
            self._times = ChangeTimes()  # It may be a new cluster, with the same revisions.
            await self._recognize_cluster(client)
        with self._reading():
            resource = await self._resource(client)
        if resource is None:
            await self._wait_for_kind()
            return
        is_relisting = self._reflector.state is State.EXPIRED
        request = partial(resource.request, agent=client.agent)
        updates = self._reflector.list_and_watch(client.transport, request, str(self.revision or ""))
        try:
            async with aclosing(updates):
                while self._client() is client and (update := await self._next(updates)) is not None:
                    if isinstance(update, Snapshot):
                        self._replace(update)
                        is_relisting = False
                    else:
                        await self._apply(resource, update)
        except ApiError as error:
            if is_relisting or not is_version_lost(error):
                raise

    async def _recognize_cluster(self, client: Client) -> None:
        """Starts again at the present if the cluster has been replaced, since the new one has other revisions."""
        with suppress(Forbidden, NotFound):
            uid = (await client.get(Namespace, "kube-system")).metadata.uid
            if self.revision and self._cluster_uid not in ("", uid):
                self._known, self._reflector.state = None, State.NEW
                self._absent_at, self._was_served = 0, False
                self._skip_to(0, "another cluster has taken its place")
            self._cluster_uid = uid

    def _skip_to(self, revision: int, because: str) -> None:
        after, self.revision = self.revision, revision
        self._consumer.missed(self, after, because)

    async def _resource(self, client: Client) -> Resource | None:
        self.kinds_changed.clear()
        if resource := await _look_up(client, self.source):
            return resource
        # A kind that is not served has no changes, so the place moves on to stay ahead of compaction. Kubernetes'
        # discovery lags a little behind a new CRD, so it moves only to the revision of the previous lookup.
        if self._known == {}:  # Every deletion was seen.
            self._was_served = False
        elif self._was_served and self._absent_at > self.revision:
            self._was_served = False
            self._skip_to(self._absent_at, "the kind is no longer served")
        self._known, self._reflector.state = None, State.NEW
        self._move_to(max(self.revision, self._absent_at), is_idle=True)
        with suppress(Forbidden):
            present = int((await client.list(Namespace, limit=1)).resource_version)
            if resource := await _look_up(client, self.source):
                return resource
            self._absent_at = present
            self._move_to(self.revision or present)
        return None

    async def _wait_for_kind(self) -> None:
        self._set_problem(Problem("WaitingForKind", f"{self.source} is not served in {self.source.api_version}"))
        seconds = _RECHECK_SECONDS if self.source.cluster == LOCAL else POLL_SECONDS
        timer = self._clock.call_later(seconds, self.kinds_changed.set)
        try:
            await self.kinds_changed.wait()
        finally:
            timer.cancel()

    async def _next(self, updates: AsyncIterator[Update]) -> Update | None:
        try:
            with nullcontext() if self._reflector.state is State.LISTED else self._reading():
                async with asyncio.timeout(_WATCH_SECONDS + 30) as self._read_timeout:
                    return await anext(updates, None)
        finally:
            self._read_timeout = None

    def _replace(self, snapshot: Snapshot) -> None:
        self._known = {decode(PartialObject, data).key: data for data in map(bytes, snapshot.items)}
        self._was_served = True
        if snapshot.follows_gap:
            self._skip_to(int(snapshot.resource_version), "they were compacted")
        else:
            self._move_to(int(snapshot.resource_version), is_urgent=True)

    async def _apply(self, resource: Resource, events: Sequence[RawEvent]) -> None:
        assert self._known is not None
        self._backoff.reset()
        self._set_problem(None)
        states = [self._states.of(resource, data) for _, data in events]
        if any(event != "BOOKMARK" for event, _ in events):
            await self._consumer.prepare(self, states[-1].revision)
        batch = states.copy()
        for (event, data), state in zip(events, states, strict=True):
            if event == "DELETED":
                await self._consumer.handle(self, ObjectChange.of(state.json, None))
                self._known.pop(state.key, None)
            elif event != "BOOKMARK":
                before = self._states.of(resource, self._known[state.key]) if state.key in self._known else None
                batch += [before] if before else []
                await self._consumer.handle(self, ObjectChange.of(before.json if before else None, state.json))
                self._known[state.key] = data
            self._move_to(state.revision, is_idle=event == "BOOKMARK")
        self._batch = batch

    def _move_to(self, revision: int, *, is_urgent: bool = False, is_idle: bool = False) -> None:
        has_moved, self.revision = revision != self.revision, revision
        (last, when), now = self._announced, self._clock.now()
        is_near = self.source.cluster == LOCAL and revision < last + _IDLE_REVISIONS and now < when + _IDLE_SECONDS
        if has_moved and not (is_idle and is_near):
            self._announced = revision, now
            self._consumer.status_changed(is_urgent=is_urgent)

    def _set_problem(self, problem: Problem | None) -> None:
        if problem != self.problem:
            self.problem = problem
            self._consumer.status_changed(is_urgent=True)


async def _look_up(client: Client, source: Source) -> Resource | None:
    path = f"/apis/{source.api_version}" if "/" in source.api_version else f"/api/{source.api_version}"
    try:
        listed = await read_path(client, path)
    except NotFound:
        return None
    return Discovery([listed]).find_kind(source.api_version, source.kind)

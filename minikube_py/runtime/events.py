"""The event recorder, as in client-go: recording never waits, repeats are counted in one Event, and a task writes them.

The API server holds the components' Events back while it has other work (`BackgroundQueue`).
"""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import islice

from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.errors import ApiError, Forbidden, NotFound
from minikube_py.api.meta.objects import Object
from minikube_py.api.meta.times import Time, time_of_second
from minikube_py.api.types.core_v1 import Event, EventSource, ObjectReference
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.client import Client
from minikube_py.runtime.clock import Clock

log = logging.getLogger(__name__)

# As in Kubernetes: an object gets a burst of events and then one every five minutes, and from the tenth
# distinct message with one reason, they are combined.
BURST = 25
REFILL_SECONDS = 300
DISTINCT_MESSAGES = 10
COMBINING_SECONDS = 600

_REMEMBERED_OBJECTS = 4096
_REMEMBERED_WHEN_QUIET = 256  # Past this many, those that have long had no event are forgotten. Most are deleted.
_MOST_UNSENT = 100_000
_WRITES_AT_ONCE = 32
_BATCHES_A_BACKLOG = 256  # Batches grow with a large backlog, so that it levels off on a server that never pauses.


@dataclass(slots=True, eq=False)
class _Series:
    """One Event object, and how often it has happened."""

    name: str
    about: ObjectReference
    type: str
    reason: str
    message: str
    host: str
    first: Time
    last: Time
    count: int = 0
    is_stored: bool = False


@dataclass(slots=True)
class _ObjectEvents:
    """The recent events of one type about one object."""

    last_seen: float
    tokens: float = BURST
    # By reason and field path, then by message; the combined series has the message None.
    series: dict[Hashable, dict[str | None, _Series]] = field(default_factory=dict)


class Recorder:
    def __init__(self, client: Client, clock: Clock, component: str, busy: set[object]) -> None:
        self._busy = busy  # The manager's set of busy workers. The recorder is in it while it has events to write.
        self._client = client
        self._clock = clock
        self._component = component
        self._recent: OrderedDict[Hashable, _ObjectEvents] = OrderedDict()
        self._unsent: OrderedDict[_Series, None] = OrderedDict()
        self._has_work = asyncio.Event()

    def moment(self) -> int:
        """A time to pass as `at` later, so that an event recorded after a write sorts before what that write causes."""
        return self._clock.unique_nanoseconds()

    def normal(self, obj: Object, reason: str, message: str, *, part: str = "", host: str = "", at: int = 0) -> None:
        """`part` is a field path such as `spec.containers{web}`."""
        self._record(obj, "Normal", reason, message, part, host, at)

    def warning(self, obj: Object, reason: str, message: str, *, part: str = "", host: str = "") -> None:
        self._record(obj, "Warning", reason, message, part, host)

    async def run(self) -> None:
        while True:
            await self._has_work.wait()
            while self._unsent:
                batch = list(islice(self._unsent, max(_WRITES_AT_ONCE, len(self._unsent) // _BATCHES_A_BACKLOG)))
                for series in batch:
                    del self._unsent[series]
                await asyncio.gather(*map(self._write, batch))
            self._has_work.clear()
            self._busy.remove(self)

    def _record(self, obj: Object, kind: str, reason: str, message: str, part: str, host: str, at: int = 0) -> None:
        now = self._clock.now()
        stamp = time_of_second(at // 10**9 if at else int(now))
        recent = self._recent_events((obj.metadata.uid, kind), now)
        similar = recent.series.setdefault((reason, part), {})
        slot = message if message in similar or len(similar) < DISTINCT_MESSAGES - 1 else None
        if (series := similar.get(slot)) is None:
            series = similar[slot] = _Series(
                self._name(obj, at), object_reference(obj, part), kind, reason, message, host, stamp, stamp
            )
        series.count += 1
        series.last = stamp
        series.message = message if slot is not None else f"(combined from similar events): {message}"
        if recent.tokens >= 1 and len(self._unsent) < _MOST_UNSENT:
            recent.tokens -= 1
            self._unsent[series] = None
            self._has_work.set()
            self._busy.add(self)

    def _recent_events(self, key: Hashable, now: float) -> _ObjectEvents:
        recent = self._recent.setdefault(key, _ObjectEvents(now))
        self._recent.move_to_end(key)
        if (quiet := now - recent.last_seen) > COMBINING_SECONDS:
            recent.series = {topic: each for topic, each in recent.series.items() if len(each) < DISTINCT_MESSAGES - 1}
        recent.tokens = min(recent.tokens + quiet / REFILL_SECONDS, BURST)
        recent.last_seen = now
        self._forget_some(now)
        return recent

    def _forget_some(self, now: float) -> None:
        while len(self._recent) > _REMEMBERED_WHEN_QUIET:
            is_quiet = now - next(iter(self._recent.values())).last_seen > COMBINING_SECONDS
            if not is_quiet and len(self._recent) <= _REMEMBERED_OBJECTS:
                return
            self._recent.popitem(last=False)

    def _name(self, obj: Object, at: int) -> str:
        return f"{obj.metadata.name[:236].rstrip('.-')}.{at or self.moment():x}"

    async def _write(self, series: _Series) -> None:
        try:
            if not (series.is_stored and await self._bump(series)):
                await self._client.write("create", self._event(series))
                series.is_stored = True
        except ApiError as error:
            # A namespace that is going, or gone, refuses its events.
            level = logging.DEBUG if isinstance(error, Forbidden | NotFound) else logging.WARNING
            log.log(level, "dropped the event %s: %s", series.name, error)

    async def _bump(self, series: _Series) -> bool:
        patch = encode({"count": series.count, "lastTimestamp": series.last, "message": series.message})
        namespace = series.about.namespace or "default"
        try:
            await self._client.send(
                self._client.request(
                    "patch", Event, namespace, name=series.name, body=patch, patch_type="merge", view="none"
                )
            )
        except NotFound:
            return False  # It has expired.
        return True

    def _event(self, series: _Series) -> Event:
        return Event(
            metadata=ObjectMeta(name=series.name, namespace=series.about.namespace or "default"),
            involved_object=series.about,
            type=series.type,
            reason=series.reason,
            message=series.message,
            count=series.count,
            first_timestamp=series.first,
            last_timestamp=series.last,
            source=EventSource(component=self._component, host=series.host),
            reporting_component=self._component,
            reporting_instance=series.host,
        )


def object_reference(obj: Object, part: str = "") -> ObjectReference:
    meta = obj.metadata
    return ObjectReference(
        api_version=obj.api_version,
        kind=obj.kind,
        namespace=meta.namespace,
        name=meta.name,
        uid=meta.uid,
        resource_version=meta.resource_version,
        field_path=part,
    )

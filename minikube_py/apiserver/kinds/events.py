"""events.k8s.io/v1: the core group's Events, with other names for some fields and stricter rules."""

from operator import attrgetter

from minikube_py.api.encoding.codec import encode, parse, strict_decoder
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import core_v1
from minikube_py.api.types.events_v1 import Event, EventSeries
from minikube_py.apiserver.kinds.core import events as core
from minikube_py.apiserver.kinds.shared import by_json_name
from minikube_py.apiserver.kinds.shared.columns import columns_through
from minikube_py.apiserver.registry.strategy import Strategy

# Each field's name in the core group. The metadata and the series aside, these are all.
_CORE_NAMES = {
    "regarding": "involved_object",
    "note": "message",
    "reporting_controller": "reporting_component",
    "deprecated_source": "source",
    "deprecated_first_timestamp": "first_timestamp",
    "deprecated_last_timestamp": "last_timestamp",
    "deprecated_count": "count",
} | {name: name for name in ("event_time", "reporting_instance", "action", "reason", "related", "type")}
_DEPRECATED = ("firstTimestamp", "lastTimestamp", "count", "source")
_CHANGEABLE = ("kind", "apiVersion", "metadata", "series")


def _to_core(event: Event) -> core_v1.Event:
    fields = {theirs: getattr(event, ours) for ours, theirs in _CORE_NAMES.items()}
    if series := event.series:
        fields["series"] = core_v1.EventSeries(count=series.count, last_observed_time=series.last_observed_time)
    return core_v1.Event(metadata=event.metadata, **fields)


def _from_core(event: core_v1.Event) -> Event:
    fields = {ours: getattr(event, theirs) for ours, theirs in _CORE_NAMES.items()}
    if series := event.series:
        fields["series"] = EventSeries(count=series.count, last_observed_time=series.last_observed_time)
    return Event(metadata=event.metadata, **fields)


class Events(Strategy[Event]):
    type = Event
    stored_as = core_v1.Event.RESOURCE.full_name
    creates_on_update = True
    columns = columns_through(_to_core, core.Events.columns)
    selectable_fields = {
        **{f"regarding.{name}": attrgetter(f"regarding.{at}") for name, at in core.REFERENCE_FIELDS.items()},
        "reason": attrgetter("reason"),
        "reportingController": attrgetter("reporting_controller"),
        "type": attrgetter("type"),
    }

    def default(self, event: Event) -> Event:
        return event

    def to_storage(self, event: Event) -> bytes:
        return encode(_to_core(event))

    def from_storage(self, stored: bytes) -> bytes:
        return encode(_from_core(strict_decoder(core_v1.Event)(stored)))

    def validate(self, event: Event) -> Errors:
        return core.event_errors(_to_core(event), "reportingController")

    def validate_create(self, event: Event) -> Errors:
        yield from _series_errors(event.series)
        if event.event_time is None:
            yield check.required("eventTime")
        if event.type not in ("Normal", "Warning"):
            yield check.invalid("type", "", f"has invalid value: {event.type}")
        fields, unset = by_json_name(_to_core(event)), by_json_name(core_v1.Event())
        yield from (check.invalid(name, "", "needs to be unset") for name in _DEPRECATED if fields[name] != unset[name])

    def validate_update(self, old: Event, new: Event) -> Errors:
        if new.series != old.series:
            yield from _series_errors(new.series)
        was, now = parse(self.to_storage(old)), parse(self.to_storage(new))
        for name in was | now:
            if name not in _CHANGEABLE:
                path = "reportingController" if name == "reportingComponent" else name
                zero = type(was[name])() if isinstance(was.get(name), str | int) else None
                yield from check.immutable(path, was.get(name), now.get(name, zero))


def _series_errors(series: EventSeries | None) -> Errors:
    if series and series.count < 2:
        yield check.invalid("series.count", "", "should be at least 2")
    if series and series.last_observed_time is None:
        yield check.required("series.lastObservedTime")


STRATEGIES = (Events(),)

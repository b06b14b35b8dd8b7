"""Events, in the form that is stored. Thousands a second can arrive, so the usual one is checked in a few steps."""

from operator import attrgetter

from minikube_py.api.meta import names
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types.core_v1 import Event
from minikube_py.apiserver.encoding.tables import NAME, Age, Column, since
from minikube_py.apiserver.registry.strategy import Strategy

REFERENCE_FIELDS = {
    "kind": "kind",
    "namespace": "namespace",
    "name": "name",
    "uid": "uid",
    "apiVersion": "api_version",
    "resourceVersion": "resource_version",
    "fieldPath": "field_path",
}


def _first_seen(event: Event) -> str | Age:
    return since(event.first_timestamp or event.event_time)


def _last_seen(event: Event) -> str | Age:
    moment = event.series.last_observed_time if event.series else event.last_timestamp
    return since(moment) if moment else _first_seen(event)


def _object(event: Event) -> str:
    about = event.involved_object
    return f"{about.kind.lower()}/{about.name}" if about.name else about.kind.lower()


def _component(event: Event) -> str:
    return event.source.component or event.reporting_component


def _source(event: Event) -> str:
    instance = event.source.host or event.reporting_instance
    return f"{_component(event)}, {instance}" if instance else _component(event)


class Events(Strategy[Event]):
    type = Event
    name_check = staticmethod(names.path_segment)
    creates_on_update = True
    columns: tuple[Column[Event], ...] = (
        Column("Last Seen", _last_seen),
        Column("Type", lambda event: event.type),
        Column("Reason", lambda event: event.reason),
        Column("Object", _object),
        Column("Subobject", lambda event: event.involved_object.field_path, wide=True),
        Column("Source", _source, wide=True),
        Column("Message", lambda event: event.message.strip()),
        Column("First Seen", _first_seen, wide=True),
        Column("Count", lambda event: event.series.count if event.series else event.count or 1, wide=True),
        NAME._replace(wide=True),
    )
    selectable_fields = {
        **{f"involvedObject.{name}": attrgetter(f"involved_object.{at}") for name, at in REFERENCE_FIELDS.items()},
        "reason": attrgetter("reason"),
        "reportingComponent": attrgetter("reporting_component"),
        "source": _component,
        "type": attrgetter("type"),
    }

    def default(self, event: Event) -> Event:
        return event  # An Event has no defaults, so the search for them is skipped.

    def validate(self, event: Event) -> Errors:
        return event_errors(event, "reportingComponent")


def event_errors(event: Event, reporter_path: str) -> Errors:
    about, home = event.involved_object.namespace, event.metadata.namespace
    if not about:
        is_misplaced = home != "default" and not (event.event_time and home == "kube-system")
    else:
        is_misplaced = about != home and not event.event_time
    if is_misplaced:
        yield check.invalid("involvedObject.namespace", about, "does not match event.namespace")
    if event.event_time is None:
        return
    if not event.reporting_component:
        yield check.required(reporter_path)
    yield from check.spelling(reporter_path, event.reporting_component, names.qualified_name)
    for path, text in {
        "reportingInstance": event.reporting_instance,
        "action": event.action,
        "reason": event.reason,
    }.items():
        if not text:
            yield check.required(path)
        elif len(text.encode()) > 128:
            yield check.invalid(path, "", "can have at most 128 characters")
    if len(event.message.encode()) > 1024:
        yield check.invalid("message", "", "can have at most 1024 characters")

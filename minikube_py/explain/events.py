"""Events, in the order in which they last happened."""

from collections.abc import Iterable
from datetime import datetime

from minikube_py.actions.targets import Target, field_term
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Resource
from minikube_py.api.meta.times import format_age

EVENTS = Resource("v1", "Event", "events")


def events_about(target: Target) -> Target:
    """Selects the events of one object or, if the target has no name, of all objects of its kind."""
    fields = {"involvedObject.kind": target.resource.kind, "involvedObject.name": target.name}
    terms = [field_term(field, value) for field, value in fields.items() if value]
    return Target(EVENTS, target.namespace, field_selector=",".join(terms))


def in_order(events: Iterable[Json]) -> list[Json]:
    # Most times are to the second, so revisions break the ties.
    return sorted(events, key=lambda event: (int(_last_time(event)), int(event["metadata"]["resourceVersion"])))


def last_seen(event: Json, now: float) -> str:
    """An event's age, such as `5s` or, if it has repeated, `5s (x3 over 2m)`."""
    age = format_age(now - _last_time(event))
    count = event.get("series", event).get("count", 1)
    return f"{age} (x{count} over {format_age(now - _first_time(event))})" if count > 1 else age


def source_of(event: Json) -> str:
    return str(event.get("source", {}).get("component") or event.get("reportingComponent") or "")


def _first_time(event: Json) -> float:
    moment = event.get("eventTime") or event.get("firstTimestamp") or event["metadata"]["creationTimestamp"]
    return datetime.fromisoformat(moment).timestamp()


def _last_time(event: Json) -> float:
    moment = event.get("series", {}).get("lastObservedTime") or event.get("lastTimestamp")
    return datetime.fromisoformat(moment).timestamp() if moment else _first_time(event)

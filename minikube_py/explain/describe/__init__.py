"""Describes an object, its related objects and its events, as `kubectl describe` does."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence

from minikube_py.actions.targets import Target, fetch
from minikube_py.api.meta.errors import Forbidden
from minikube_py.api.meta.model import Json
from minikube_py.client import Client
from minikube_py.explain.describe import nodes, others, pods, watchers, workloads
from minikube_py.explain.describe.lines import NONE, Line, Lines, grid, section
from minikube_py.explain.events import events_about, in_order, last_seen, source_of

_FROM_OBJECT: dict[str, Callable[[Json], Lines]] = {
    "pods": pods.pod,
    "configmaps": others.config_map,
    "secrets": others.secret,
    "services": others.service,
    "namespaces": others.namespace,
    "watchers.mkp.local": watchers.watcher,
    "interceptions.mkp.local": watchers.interception,
}
_WITH_RELATIVES: dict[str, Callable[[Client, Json, float], Awaitable[list[Line]]]] = {
    "deployments.apps": workloads.deployment,
    "replicasets.apps": workloads.replica_set,
    "replicationcontrollers": workloads.replica_set,
    "statefulsets.apps": workloads.stateful_set,
    "daemonsets.apps": workloads.daemon_set,
    "nodes": nodes.node,
}


async def descriptions_of(
    client: Client, target: Target, objects: Sequence[Json], now: float, *, with_events: bool = True
) -> list[list[Line]]:
    """A description of each of the target's objects."""
    events = await _events_by_object(client, target) if with_events else {}
    name = target.resource.full_name
    descriptions = []
    for obj in objects:
        if name in _WITH_RELATIVES:
            lines = await _WITH_RELATIVES[name](client, obj, now)
        else:
            lines = list(_FROM_OBJECT.get(name, others.any_kind)(obj))
        if with_events:
            lines += _event_lines(events.get(target.of(obj), []), obj["metadata"], now)
        descriptions.append(lines)
    return descriptions


async def _events_by_object(client: Client, target: Target) -> dict[Target, list[Json]]:
    found: dict[Target, list[Json]] = defaultdict(list)
    try:
        events = await fetch(client, events_about(target))
    except Forbidden:
        return found
    for event in in_order(events):
        involved = event["involvedObject"]
        found[Target(target.resource, involved.get("namespace", ""), involved.get("name", ""))].append(event)
    return found


def _event_lines(events: list[Json], metadata: Json, now: float) -> Lines:
    rows = [
        (each.get("type", ""), each.get("reason", ""), last_seen(each, now), source_of(each), each.get("message", ""))
        for each in events
        # Skips the events of an earlier object with this name. A kubelet uses its node's name as the UID.
        if each["involvedObject"].get("uid") in (None, metadata["uid"], metadata["name"])
    ]
    return section("Events", grid(["Type", "Reason", "Age", "From", "Message"], rows), empty=NONE)

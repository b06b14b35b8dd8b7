"""The sections of the report that a failed test shows: what is busy, failing or stuck, and the warnings."""

from collections import Counter
from itertools import islice

from minikube_py.api.types.core_v1 import Event
from minikube_py.client.discovery import Discovery
from minikube_py.cluster.inprocess import InProcessCluster
from minikube_py.explain.events import in_order
from minikube_py.explain.why import why
from minikube_py.explain.why.facts import Facts

_MOST_LINES = 15
_RECENT_WRITES = 200
_SETTINGS = {
    "--allow-processes": "allow_processes=True",
    "--skip-simulated-webhooks": "skip_simulated_webhooks=True",
    "--webhook-service": 'webhook_services={"NAMESPACE/NAME": "127.0.0.1:PORT"}',
}


def for_a_test(text: str) -> str:
    """Advice is worded for `mkp up`, which a test never runs. This adds the marker for each option that it names."""
    notes = [
        f"In a test, {flag} is @pytest.mark.mkp({setting})." for flag, setting in _SETTINGS.items() if flag in text
    ]
    return "\n".join([text, *notes])


def still_moving(cluster: InProcessCluster) -> list[str]:
    busy = [
        f"  {each.name} is working on {', '.join(sorted(map(str, islice(each.queue.busy_keys, 5))))}"
        for manager in cluster.managers
        for each in manager.controllers
        if not each.queue.is_idle
    ]
    recent = islice(reversed(cluster.server.storage.history), _RECENT_WRITES)
    writes = Counter((change.writer, change.resource, change.after.key) for change in recent)
    repeated = [
        f"  {writer} wrote {resource} {key} {count} times recently"
        for (writer, resource, key), count in writes.most_common(5)
        if count > _RECENT_WRITES // 10 and not resource.startswith("leases.")
    ]
    return _section("Still moving:", busy + repeated)


def failing(cluster: InProcessCluster) -> list[str]:
    lines = [
        f"  {each.name} on {key}: {error!r}"
        for manager in cluster.managers
        for each in manager.controllers
        for key, error in each.errors.items()
    ]
    return _section("Reconcilers that are failing:", lines)


async def stuck_and_warned(cluster: InProcessCluster) -> list[str]:
    facts = Facts(cluster.client, await Discovery.load(cluster.client), cluster.clock.now())
    stuck = []
    for partial in await facts.contents(""):
        if not partial.metadata.get("ownerReferences"):
            answer = await why(facts, *await facts.in_full(partial))
            where = f" (in {partial.namespace})" if partial.namespace not in ("", "default") else ""
            if answer.findings:
                stuck += [f"  {answer.headline}{where}", *(f"  {line}" for line in answer.lines()[1:])]
    events = in_order(each.json for each in (await facts.objects(Event.RESOURCE)).values())
    warnings = [
        f"  {about.get('kind')}/{about.get('name')}: {event.get('reason')}: {event.get('message')}"
        for event in reversed(events)
        if event.get("type") == "Warning" and (about := event["involvedObject"])
    ]
    return _section("Stuck:", stuck, 4 * _MOST_LINES) + _section("Warnings, latest first:", warnings)


def _section(heading: str, lines: list[str], most: int = _MOST_LINES) -> list[str]:
    rest = [f"  and {len(lines) - most} more lines"] if len(lines) > most else []
    return [heading, *lines[:most], *rest] if lines else []

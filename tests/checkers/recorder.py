"""Makes calls, and writes what came of them into a history.

The objects are PodTemplates: no controller touches them, and a deletion answers with its revision through both doors.
"""

import asyncio
from itertools import count
from time import monotonic

from minikube_py.api import encode
from minikube_py.api.encoding.codec import parse
from minikube_py.api.meta import errors
from minikube_py.api.types.core_v1 import PodTemplate
from tests.checkers.history import (
    CONFLICT,
    EXISTS,
    MISSING,
    OK,
    REFUSED,
    UNKNOWN,
    Event,
    History,
    Listing,
    Operation,
    Page,
    State,
)

PATIENCE = 15
# What a fault may cause. Any other error ends the run.
FAILURES = (errors.Unavailable, errors.Timeout, errors.TooManyRequests, TimeoutError)

_TEMPLATE = {"spec": {"containers": [{"name": "main", "image": "busybox"}]}}
_OUTCOMES = {
    errors.NotFound: MISSING,
    errors.AlreadyExists: EXISTS,
    errors.Conflict: CONFLICT,
    errors.Unavailable: REFUSED,
    errors.TooManyRequests: REFUSED,
}


class Recorder:
    def __init__(self, now=monotonic):
        self._now = now
        self.history = History()
        self._values = map(str, count(1))

    async def get(self, client, key):
        """A read that fails says nothing, so it is raised and not recorded."""
        began = self._now()
        try:
            answer = _state(await _send(client, "get", key))
        except errors.NotFound:
            answer = None
        self.history.operations.append(
            Operation("get", key, began, self._now(), OK if answer else MISSING, answer=answer)
        )
        return answer

    async def write(self, client, verb, key, color="", over=None):
        """`over` is the state that an update or a delete insists on."""
        value = None if verb == "delete" else next(self._values)
        metadata = {"name": key.partition("/")[2], "annotations": {"value": value}}
        precondition = {"resourceVersion": str(over.revision)} if over else {}
        if verb == "delete":
            options = {"body": encode({"preconditions": precondition})}
        elif verb == "patch":
            options = {"body": encode({"metadata": metadata}), "patch_type": "merge"}
        else:
            metadata |= precondition | {"labels": {"color": color}}
            whole = {"apiVersion": "v1", "kind": "PodTemplate", "metadata": metadata, "template": _TEMPLATE}
            options = {"body": encode(whole)}
        began, answer = self._now(), None
        try:
            outcome, answer = OK, _state(await _send(client, verb, key, **options))._replace(deleted=verb == "delete")
        except (*_OUTCOMES, *FAILURES) as error:
            outcome = _OUTCOMES.get(type(error), UNKNOWN)  # By its exact type, since Unreachable is an Unavailable.
        operation = Operation(verb, key, began, self._now(), outcome, value, over and over.value, answer)
        self.history.operations.append(operation)
        return operation

    async def list(self, client, selector, limit=0, exactly_at=0, between_pages=0.0):
        listing = Listing(selector, self._now(), [], exactly_at)
        place = {"resource_version": str(exactly_at), "resource_version_match": "Exact"} if exactly_at else {}
        while True:
            found = await _send(client, "list", selector.prefix, limit=limit, **_labels(selector), **place)
            revision = int(found["metadata"]["resourceVersion"])
            listing.pages.append(Page(revision, [_state(each) for each in found["items"] or ()]))
            if not (token := found["metadata"].get("continue")):
                return listing
            place = {"continue_token": token}
            await asyncio.sleep(between_pages)

    async def follow(self, client, watch, most_events):
        """One more connection of the watch. It is dropped after that many events, or ended by the server."""
        reached = watch.events[-1].state.revision if watch.events else watch.start.revision
        options = {"resource_version": str(reached), "allow_watch_bookmarks": True, "timeout_seconds": 1}
        selector, enough = watch.start.selector, len(watch.events) + most_events
        request = client.request("watch", PodTemplate, selector.prefix.rstrip("/"), **options, **_labels(selector))
        batches = client.transport.watch(request)
        try:
            async with asyncio.timeout(PATIENCE):
                async for batch in batches:
                    watch.connections += not batch
                    watch.events += (Event(change, _state(parse(body))) for change, body in batch)
                    if len(watch.events) >= enough:
                        return
        except errors.Expired:
            watch.expired = True
        finally:
            await batches.aclose()


async def _send(client, verb, key, **options):
    namespace, _, name = key.partition("/")
    request = client.request(verb, PodTemplate, namespace, name="" if verb == "create" else name, **options)
    async with asyncio.timeout(PATIENCE):
        return (await client.send(request)).json()


def _labels(selector):
    return {"label_selector": f"color={selector.color}"} if selector.color else {}


def _state(obj):
    meta = obj["metadata"]
    key = f"{meta.get('namespace', '')}/{meta.get('name', '')}"
    value, color = meta.get("annotations", {}).get("value", ""), meta.get("labels", {}).get("color", "")
    return State(key, int(meta["resourceVersion"]), value, color)

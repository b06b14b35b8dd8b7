"""Lists. Every page of one list shows the same revision."""

import asyncio
import base64
from bisect import bisect_right
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import msgspec

from minikube_py.api.errors import BadRequest, Cause, Expired, Invalid, Timeout
from minikube_py.api.fields import Json
from minikube_py.api.messages import Request
from minikube_py.api.resources import Key
from minikube_py.apiserver import validation
from minikube_py.apiserver.cache import Collection, Entry
from minikube_py.apiserver.call import Call
from minikube_py.apiserver.selection import Selection
from minikube_py.apiserver.storage import Storage

_MATCHED_A_TURN = 256
_TOKEN_EXPIRED = "The provided continue parameter is too old to display a consistent list result. Start a new list."


class Page(NamedTuple):
    entries: Sequence[Entry]
    revision: int
    metadata: Json


class _Place(NamedTuple):
    revision: int
    after: Key | None = None

    def token(self) -> str:
        return base64.urlsafe_b64encode(msgspec.json.encode(self)).decode()

    @staticmethod
    def of(token: str) -> "_Place":
        try:
            return msgspec.json.decode(base64.urlsafe_b64decode(token), type=_Place)
        except ValueError as error:
            raise BadRequest(f"invalid continue token: continue key is not valid: {error}") from None


def parsed_revision(request: Request) -> int:
    """The request's resourceVersion, or 0 if any will do."""
    text = request.resource_version or "0"
    if not (text.isascii() and text.isdigit() and len(text) < 20):
        raise BadRequest(f"invalid resource version: {validation.shown(text)} is not a number")
    return int(text)


def requested_revision(request: Request, storage: Storage) -> int:
    if (revision := parsed_revision(request)) > storage.revision:
        too_large = Cause("ResourceVersionTooLarge", "", "Too large resource version")
        message = f"Timeout: Too large resource version: {revision}, current: {storage.revision}"
        raise Timeout(message, {"retryAfterSeconds": 1}, [too_large])
    return revision


def refuse_options(errors: validation.Errors) -> None:
    if found := list(errors):
        raise Invalid.of("ListOptions", "meta.k8s.io", "", found)


class Lister:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        # The snapshot of the list that is being paged through, so that a page costs only its own length.
        self._paging: tuple[tuple[str, str, int], list[Entry]] | None = None

    async def page(self, call: Call) -> Page:
        request, selection = call.request, Selection(call)
        collection = self._storage.collection(call.strategy.stored_as)
        place = self._place(request)
        try:
            entries = self._snapshot(collection, selection, call, place.revision)
        except Expired:
            raise Expired(
                _TOKEN_EXPIRED if place.after else "The resourceVersion for the provided list is too old."
            ) from None

        start = bisect_right(entries, place.after, key=attrgetter("key")) if place.after else 0
        candidates = await call.strategy.converted(entries) if selection.reads_content else entries
        # As in Kubernetes, a list that may come from a cache is not paged.
        limit = request.limit if request.limit > 0 and request.resource_version != "0" else len(entries)
        found = await matching(selection, candidates, start, limit + 1)
        metadata: Json = {"resourceVersion": str(place.revision)}
        if len(found) > limit:
            del found[limit:]
            metadata["continue"] = _Place(place.revision, found[-1].key).token()
            if not selection.has_selectors:
                metadata["remainingItemCount"] = len(entries) - start - len(found)
            self._paging = (collection.name, selection.namespace, place.revision), entries
        elif place.after:
            self._paging = None
        return Page(await call.strategy.converted(found), place.revision, metadata)

    def _place(self, request: Request) -> _Place:
        refuse_options(_option_errors(request))
        if request.continue_token:
            if request.resource_version not in ("", "0"):
                raise BadRequest("specifying resource version is not allowed when using continue")
            if (place := _Place.of(request.continue_token)).revision > self._storage.revision:
                raise BadRequest("invalid continue token: it is from another cluster")
            return place
        revision = requested_revision(request, self._storage)
        exact = request.resource_version_match == "Exact" or (request.limit > 0 and not request.resource_version_match)
        return _Place(revision if exact and revision else self._storage.revision)

    def _snapshot(self, collection: Collection, selection: Selection, call: Call, revision: int) -> list[Entry]:
        names_one = selection.name and (selection.namespace or not call.strategy.resource.namespaced)
        if names_one and revision >= collection.revision:
            return [entry] if (entry := collection.get(Key(selection.namespace, selection.name))) else []
        wanted = (collection.name, selection.namespace, revision)
        if self._paging and self._paging[0] == wanted and revision >= collection.compacted:
            return self._paging[1]
        return collection.snapshot(selection.namespace, revision)


async def matching(selection: Selection, entries: Sequence[Entry], start: int, enough: int) -> list[Entry]:
    """A selector may have to decode every object, so other callers get their turns meanwhile."""
    if not (selection.has_selectors or selection.name):
        return list(entries[start : start + enough])
    found: list[Entry] = []
    for at in range(start, len(entries), _MATCHED_A_TURN):
        if at > start:
            await asyncio.sleep(0)
        found += filter(selection.matches, entries[at : at + _MATCHED_A_TURN])
        if len(found) >= enough:
            break
    return found


def _option_errors(request: Request) -> validation.Errors:
    path, match = "resourceVersionMatch", request.resource_version_match
    if match and not request.resource_version:
        yield validation.forbidden(path, f"{path} is forbidden unless resourceVersion is provided")
    if match and request.continue_token:
        yield validation.forbidden(path, f"{path} is forbidden when continue is provided")
    yield from validation.one_of(path, match, ("Exact", "NotOlderThan", ""))
    if match == "Exact" and request.resource_version == "0":
        yield validation.forbidden(path, f'{path} "exact" is forbidden for resourceVersion "0"')
    if request.send_initial_events is not None:
        yield validation.forbidden("sendInitialEvents", "sendInitialEvents is forbidden for list")

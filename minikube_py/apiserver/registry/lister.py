"""Lists and their pagination. Every page of one list shows the same revision."""

import asyncio
import base64
from bisect import bisect_right
from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import msgspec

from minikube_py.api.messages import Request
from minikube_py.api.meta import validation
from minikube_py.api.meta.errors import BadRequest, Cause, Expired, Invalid, Timeout
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Key
from minikube_py.api.meta.selectors import Requirement, Selector
from minikube_py.apiserver.registry.selection import Reader, Selection
from minikube_py.apiserver.registry.strategy import RequestContext
from minikube_py.apiserver.storage.index import Index
from minikube_py.apiserver.storage.objects import Storage
from minikube_py.apiserver.storage.watch_cache import Entry, WatchCache

_MATCHED_A_TURN = 256
_MOST_INDEXED = 25_000  # An index is built in one turn of the event loop.
_INDEXES_A_LIST = 3
_LATEST = -1  # In a token, in place of a revision.

_Indexes = Sequence[tuple[Index[str | None], Requirement]]


class Page(NamedTuple):
    entries: Sequence[Entry]
    revision: int
    metadata: Json


class _Position(NamedTuple):
    revision: int
    after: Key | None = None

    def token(self) -> str:
        return base64.urlsafe_b64encode(msgspec.json.encode(self)).decode()

    @staticmethod
    def of(token: str) -> "_Position":
        try:
            return msgspec.json.decode(base64.urlsafe_b64decode(token), type=_Position)
        except ValueError as error:
            raise BadRequest(f"invalid continue token: continue key is not valid: {error}") from None


class _TokenExpired(Expired):
    """It comes with a token for the rest of the list as that is now."""

    def __init__(self, after: Key) -> None:
        super().__init__(
            "The provided continue parameter is too old to display a consistent list result. "
            "Start a new list, or go on with the token in this answer, which may miss or show later changes."
        )
        self._token = _Position(_LATEST, after).token()

    def to_status(self) -> Json:
        return super().to_status() | {"metadata": {"continue": self._token}}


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


def check_selectors(request: Request) -> None:
    Selector.parse(request.label_selector)
    Selector.parse_fields(request.field_selector)


def check_list_options(request: Request) -> None:
    if found := list((_watch_option_errors if request.verb == "watch" else _option_errors)(request)):
        check_selectors(request)  # One that cannot be parsed is refused first.
        raise Invalid.of("ListOptions", "meta.k8s.io", "", found)


class Lister:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        # The snapshot of the list that is being paged through, so that a page costs only its own length.
        self._paging: tuple[Hashable, list[Entry]] | None = None

    async def page(self, ctx: RequestContext) -> Page:
        check_list_options(ctx.request)
        request, selection = ctx.request, Selection(ctx)
        watch_cache = self._storage.watch_cache(ctx.strategy.stored_as)
        position = self._position(request)
        indexes = [] if position.after else await _indexes_for(watch_cache, selection)
        if indexes:
            position = self._position(request)  # There may have been writes meanwhile.
        try:
            entries = self._snapshot(watch_cache, selection, ctx, position.revision, indexes)
        except Expired:
            if position.after:
                raise _TokenExpired(position.after) from None
            raise Expired("The resourceVersion for the provided list is too old.") from None

        start = bisect_right(entries, position.after, key=attrgetter("key")) if position.after else 0
        candidates = await ctx.strategy.converted(entries) if selection.reads_content else entries
        # As in Kubernetes, a list that may come from a cache is not paged.
        limit = request.limit if request.limit > 0 and request.resource_version != "0" else len(entries)
        found = await matching(selection, candidates, start, limit)
        metadata: Json = {"resourceVersion": str(position.revision)}
        del found[limit:]
        # As in Kubernetes, a full page has a token if any object follows, even if none of those will match.
        if found and len(found) == limit and found[-1].key != entries[-1].key:
            metadata["continue"] = _Position(position.revision, found[-1].key).token()
            if not selection.has_selectors:
                metadata["remainingItemCount"] = len(entries) - start - len(found)
            self._paging = _list_of(ctx, position.revision), entries
        elif position.after:
            self._paging = None
        return Page(await ctx.strategy.converted(found), position.revision, metadata)

    def _position(self, request: Request) -> _Position:
        if request.continue_token:
            if request.resource_version not in ("", "0"):
                raise BadRequest("specifying resource version is not allowed when using continue")
            if (position := _Position.of(request.continue_token)).revision > self._storage.revision:
                raise BadRequest("invalid continue token: it is from another cluster")
            return position._replace(revision=self._storage.revision) if position.revision == _LATEST else position
        revision = requested_revision(request, self._storage)
        exact = request.resource_version_match == "Exact" or (request.limit > 0 and not request.resource_version_match)
        return _Position(revision if exact and revision else self._storage.revision)

    def _snapshot(
        self, watch_cache: WatchCache, selection: Selection, ctx: RequestContext, revision: int, indexes: _Indexes
    ) -> list[Entry]:
        """The objects that may match, in key order. A full page gets a token unless it ends with the last of them."""
        names_one = selection.name and (selection.namespace or not ctx.strategy.resource.namespaced)
        if names_one and revision >= watch_cache.revision:
            return [entry] if (entry := watch_cache.get(Key(selection.namespace, selection.name))) else []
        if self._paging and self._paging[0] == _list_of(ctx, revision) and revision >= watch_cache.compacted:
            return self._paging[1]
        if indexes and revision >= watch_cache.revision:
            fewest = min((_candidates(*each, selection.namespace) for each in indexes), key=len)
            if len(fewest) <= watch_cache.count(selection.namespace) // 2:  # Otherwise sorting costs more than a scan.
                fewest.sort(key=attrgetter("key"))
                is_paged = 0 < ctx.request.limit <= len(fewest)
                if is_paged and (last := watch_cache.snapshot(selection.namespace, revision)[-1]) is not fewest[-1]:
                    fewest.append(last)
                return fewest
        return watch_cache.snapshot(selection.namespace, revision)


def _list_of(ctx: RequestContext, revision: int) -> Hashable:
    """What the pages of one list have in common."""
    request = ctx.request
    return (
        ctx.strategy.serial,
        request.namespace,
        request.name,
        request.label_selector,
        request.field_selector,
        revision,
    )


async def _indexes_for(watch_cache: WatchCache, selection: Selection) -> _Indexes:
    """An index for each of the first requirements. It yields to other requests while it decodes what they need."""
    if selection.name or not selection.has_selectors or watch_cache.count(selection.namespace) > _MOST_INDEXED:
        return []
    indexes = []
    for reader, requirement in selection.indexable[:_INDEXES_A_LIST]:
        index = Index.of(watch_cache, (reader, requirement.key), partial(_value_of, reader, requirement.key))
        for count, entry in enumerate(index.unread(selection.namespace), 1):
            reader(entry)
            if count % _MATCHED_A_TURN == 0:
                await asyncio.sleep(0)
        indexes.append((index, requirement))
        if len(_candidates(index, requirement, selection.namespace)) <= _MATCHED_A_TURN:
            break
    return indexes


def _value_of(reader: Reader, key: str, entry: Entry) -> str | None:
    return reader(entry).get(key)


def _candidates(index: Index[str | None], requirement: Requirement, namespace: str) -> list[Entry]:
    groups = index.groups(namespace)
    if requirement.operator == "In":
        values: Iterable[str | None] = filter(groups.__contains__, requirement.values)
    else:
        values = (each for each in groups if requirement.matches({} if each is None else {requirement.key: each}))
    return list(chain.from_iterable(groups[each].values() for each in values))


async def matching(selection: Selection, entries: Sequence[Entry], start: int, enough: int) -> list[Entry]:
    """Up to `enough` matching entries. A selector may have to decode every object, so it yields to other requests."""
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


def _watch_option_errors(request: Request) -> validation.Errors:
    path, match = "resourceVersionMatch", request.resource_version_match
    if request.send_initial_events is not None and match != "NotOlderThan":
        yield validation.forbidden(path, f"sendInitialEvents requires setting {path} to NotOlderThan")
    if match and request.send_initial_events is None:
        yield validation.forbidden(path, f"{path} is forbidden for watch unless sendInitialEvents is provided")
    yield from validation.one_of(path, match or None, ("NotOlderThan",))
    # A watch that starts with the current objects implies `NotOlderThan`.
    if request.continue_token and (match or request.resource_version in ("", "0")):
        yield validation.forbidden(path, f"{path} is forbidden when continue is provided")

"""The verbs, once for every kind: decode, default, admit, validate, commit."""

import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from random import Random
from typing import Any, TypeVar, cast

from msgspec.structs import replace

from minikube_py.api.errors import AlreadyExists, BadRequest, Conflict, InternalError, Invalid, NotFound, TooLarge
from minikube_py.api.fields import Json
from minikube_py.api.messages import Response, Rest
from minikube_py.api.names import generate_name, generate_uid
from minikube_py.api.objects import Object, ObjectT, with_metadata
from minikube_py.api.resources import Key
from minikube_py.api.types.coordination_v1 import Lease
from minikube_py.apiserver import deletion, patch, validation
from minikube_py.apiserver.admission.chain import Attempt, Chain
from minikube_py.apiserver.cache import Collection, Entry, stamp, unstamp
from minikube_py.apiserver.call import Call
from minikube_py.apiserver.catalog import Catalog
from minikube_py.apiserver.endpoints import View
from minikube_py.apiserver.intake import check_shape
from minikube_py.apiserver.listing import Lister, requested_revision
from minikube_py.apiserver.patch import ownership
from minikube_py.apiserver.preconditions import addressed, check_preconditions, check_version
from minikube_py.apiserver.presenter import PIECE_BYTES, Presenter
from minikube_py.apiserver.settings import Settings
from minikube_py.apiserver.storage import Storage
from minikube_py.apiserver.strategy import Strategy
from minikube_py.apiserver.switchboard import Switchboard
from minikube_py.apiserver.webhook_calls import WebhookCaller
from minikube_py.runtime.clock import Clock
from minikube_py.store import CompareFailed, Guard, StoreFull

log = logging.getLogger(__name__)

R = TypeVar("R")

MAX_OBJECT_BYTES = 1536 * 1024
_NAME_ATTEMPTS = 8
_DELETE_ATTEMPTS = 3


class Registry:
    def __init__(self, catalog: Catalog, storage: Storage, clock: Clock, random: Random, settings: Settings) -> None:
        self.catalog = catalog
        self.storage = storage
        self.clock = clock
        self.random = random
        self.settings = settings
        self.admission = Chain()
        self.webhooks = WebhookCaller(settings)
        self.lister = Lister(storage)
        self.switchboard = Switchboard()
        self.verbs: dict[str, Callable[[Call, View], Awaitable[Response]]] = {
            "get": self.get,
            "list": self.list,
            "create": self.create,
            "update": self.update,
            "patch": self.patch,
            "delete": lambda call, _: deletion.delete(self, call),
            "deletecollection": lambda call, _: deletion.delete_collection(self, call),
        }

    # Reads.

    async def get(self, call: Call, view: View) -> Response:
        requested_revision(call.request, self.storage)
        if (entry := self.collection(call.strategy).get(call.key)) is None:
            raise NotFound.of(call.strategy.resource, call.request.name)
        [entry] = await call.strategy.converted([entry])
        return self.respond(call, entry.body, entry.revision, view=view)

    async def list(self, call: Call, view: View) -> Response:
        page = await self.lister.page(call)
        return self.respond_with_list(call, [entry.body for entry in page.entries], page.metadata, page.revision)

    def find(self, kind: type[ObjectT], name: str, namespace: str = "") -> ObjectT | None:
        """A stored object, for the server's own decisions. Each revision is decoded once."""
        if (strategy := self.catalog.serving(kind.RESOURCE)) is None:
            return None
        entry = self.collection(strategy).get(Key(namespace, name))
        return None if entry is None else cast(ObjectT, _decoded(strategy, entry))

    def find_all(self, kind: type[ObjectT], namespace: str = "") -> tuple[ObjectT, ...]:
        if (strategy := self.catalog.serving(kind.RESOURCE)) is None:
            return ()
        return tuple(_decoded(strategy, entry) for entry in self.collection(strategy).entries(namespace))

    # Writes.

    async def create(self, call: Call, view: View) -> Response:
        sent = addressed(call, await call.compute(partial(view.decode, call.request.body, call)))
        if sent.metadata.resource_version:
            raise BadRequest("resourceVersion should not be set on objects to be created")
        proposed = await call.compute(partial(self._proposal, call, view, None, sent))
        for _ in range(1 if sent.metadata.name else _NAME_ATTEMPTS):
            name = sent.metadata.name or (sent.metadata.generate_name and self._fresh_name(sent))
            try:
                return await self._insert(call, proposed, name)
            except CompareFailed:
                continue
        taken = self.collection(call.strategy).get(Key(call.request.namespace, name))
        deleting = taken is not None and call.strategy.load(taken.body).is_deleting
        raise AlreadyExists.of(call.strategy.resource, name, deleting=deleting)

    async def update(self, call: Call, view: View) -> Response:
        sent = addressed(call, await call.compute(partial(view.decode, call.request.body, call)))

        def propose(old: Any) -> Any:
            needs_version = call.strategy.needs_version_to_update and view.type is None
            if old is not None and needs_version and not sent.metadata.resource_version:
                missing = validation.invalid("metadata.resourceVersion", 0, "must be specified for an update")
                resource = call.strategy.resource
                raise Invalid.of(resource.plural, resource.group, call.request.name, [missing])
            if old is not None:
                check_preconditions(call, old, sent.metadata.uid)
            return self._proposal(call, view, old, sent)

        return await self.modify(call, view, propose, may_create=call.strategy.creates_on_update and not view.name)

    async def patch(self, call: Call, view: View) -> Response:
        if call.request.patch_type == "apply":
            return await self._apply(call, view)
        patched = patch.parse(call, view)
        return await self.modify(call, view, lambda old: self._proposal(call, view, old, addressed(call, patched(old))))

    async def modify(
        self, call: Call, view: View, propose: Callable[[Any], Any], *, may_create: bool = False
    ) -> Response:
        """Replaces the stored object with `propose(it)`, which gets None for one that may be created."""

        async def attempt(entry: Entry | None) -> Response:
            if entry is not None:
                old = await call.compute(partial(call.strategy.load, entry.body))
                proposed = await call.strategy.while_converting(call, partial(propose, old))
                return await self._replace(call, view, entry, old, proposed)
            if not may_create:
                raise NotFound.of(call.strategy.resource, call.request.name)
            return await self._insert(call, await call.compute(partial(propose, None)), call.request.name)

        return await self.until_committed(call, attempt)

    async def until_committed(self, call: Call, attempt: Callable[[Entry | None], Awaitable[R]]) -> R:
        """An attempt that loses to another write starts again from the new state, admission included."""
        collection, key = self.collection(call.strategy), call.key
        while True:
            try:
                if entry := await self.storage.latest(collection, key):
                    [entry] = await call.strategy.converted([entry])
                    call.stored_bytes = len(entry.body)
                return await attempt(entry)
            except CompareFailed:
                continue

    async def commit(
        self,
        call: Call,
        obj: Object,
        previous: int,
        *,
        deletes: bool = False,
        checks: Sequence[Callable[[], Guard]] = (),
    ) -> tuple[bytes, int]:
        """Stores the object, unless this is a dry run, and returns it with its revision.

        The `checks` are about other objects. If one of those changes before the commit, they are made again.
        """
        value = await call.strategy.stored_form(call, with_metadata(obj, resource_version=""))
        if len(value) > MAX_OBJECT_BYTES and not deletes:
            raise TooLarge(f"the object is too large: {len(value)} bytes, and the limit is {MAX_OBJECT_BYTES}")
        if not deletes:
            check_shape(value, "the object")  # Patches can build what no one request could hold.
        if call.request.fence:
            checks = (*checks, partial(self._check_fence, call))
        guards = [check() for check in checks]
        while True:
            try:
                revision = await self._store(call, obj.key, value, previous, deletes, guards)
                break
            except CompareFailed:
                if guards == (guards := [check() for check in checks]):
                    raise
        if call.request.view == "none":
            return b"", revision
        written = Entry(obj.key, revision, stamp(value, revision) if revision else value, self.clock.now())
        return (await call.strategy.converted([written]))[0].body, revision

    def respond(self, call: Call, stored: bytes, revision: int, code: int = 200, view: View | None = None) -> Response:
        if call.request.view == "none":
            body = b""
        elif view is not None and view.type is not None:
            body = Presenter(call, self.clock).part(view.read(call.strategy.load(stored)), view.columns)
        else:
            body = Presenter(call, self.clock).one(stored, revision)
        return Response(body, code, revision, tuple(dict.fromkeys(call.warnings)))

    def respond_with_list(self, call: Call, stored: Sequence[bytes], metadata: Json, revision: int) -> Response:
        pieces = _failing_as_answers(Presenter(call, self.clock).in_pieces(stored, metadata))
        rest = Rest(pieces, sum(map(len, stored)))
        response = Response(b"", 200, revision, tuple(dict.fromkeys(call.warnings)), rest=rest)
        return response if rest.size > PIECE_BYTES else response.whole()

    def collection(self, strategy: Strategy[Any]) -> Collection:
        return self.storage.collection(strategy.stored_as)

    async def _store(
        self, call: Call, key: Key, value: bytes, previous: int, deletes: bool, guards: Sequence[Guard]
    ) -> int:
        collection = self.collection(call.strategy)
        if call.request.dry_run:
            if not previous and collection.get(key):
                raise CompareFailed(key)
            return previous
        commit = partial(
            self.storage.commit, collection, key, previous=previous, writer=call.writer, deletes=deletes, guards=guards
        )
        if not deletes:
            return await commit(value)
        # On a full disk a deletion must still fit. So it repeats the object only if that has changed and there is
        # room, and is tried again if it fails in one batch with other writes.
        if (entry := collection.get(key)) and unstamp(entry) == value:
            value = b""
        for _ in range(_DELETE_ATTEMPTS - 1):
            try:
                return await commit(value)
            except StoreFull:
                value = b""
        return await commit(value)

    async def _apply(self, call: Call, view: View) -> Response:
        config = await call.compute(partial(patch.parse_configuration, call, view))

        def propose(old: Any) -> Any:
            if old is not None:
                check_version(call, old, config["metadata"].get("resourceVersion", ""))
            elif uid := config["metadata"].get("uid"):
                why = f"uid mismatch: the provided object specified UID {uid}, and no existing object was found"
                raise Conflict.of(call.strategy.resource, call.request.name, why)
            owned = view.applicable(call.strategy, config)
            merged, managers = ownership.apply(call, old, owned, self.clock.timestamp())
            new = addressed(call, call.strategy.default(call.strategy.decode(merged, call)))
            if old is not None and view.type is None:
                new = view.write(call.strategy, old, new)
            return with_metadata(new, managed_fields=managers)

        return await self.modify(call, view, propose, may_create=not view.name)

    def _proposal(self, call: Call, view: View, old: Any, sent: Any) -> Any:
        """The whole object as this write would have it, with the fields that it changes in the writer's name."""
        strategy = call.strategy
        if old is not None:
            check_version(call, old, sent.metadata.resource_version)
            return ownership.update(call, old, view.write(strategy, old, sent), self.clock.timestamp())
        tracked = ownership.update(call, None, view.write(strategy, strategy.empty, sent), self.clock.timestamp())
        return replace(sent, metadata=tracked.metadata)

    def _check_fence(self, call: Call) -> Guard:
        """Refuses the write of a leader that has been replaced since it decided on it."""
        namespace, name, holder = (*call.request.fence.split("/", 2), "", "")[:3]
        if (lease := self.find(Lease, name, namespace)) is None or lease.spec.holder_identity != holder:
            why = f"the writer does not hold the lease {namespace}/{name}"
            raise Conflict.of(call.strategy.resource, call.request.name, why)
        return self.storage.guard(Lease.RESOURCE.full_name, Key(namespace, name))

    def _fresh_name(self, obj: Object) -> str:
        return generate_name(obj.metadata.generate_name, self.random)

    def _name_once_admitted(self, proposed: Object, admitted: Object, name: str) -> str:
        """A webhook may name the object, or change its generateName."""
        meta = admitted.metadata
        is_prefix_new = meta.generate_name not in ("", proposed.metadata.generate_name)
        return meta.name or (self._fresh_name(admitted) if is_prefix_new else name)

    async def _insert(self, call: Call, proposed: Any, name: str) -> Response:
        strategy = call.strategy
        async with Attempt(call, "CREATE", None, proposed) as attempt:
            await self.admission.mutate(attempt)
            obj = with_metadata(
                attempt.object,
                name=self._name_once_admitted(proposed, attempt.object, name),
                uid=generate_uid(self.random),
                creation_timestamp=self.clock.timestamp(),
                generation=int(strategy.counts_generations),
                resource_version="",
                deletion_timestamp=None,
                deletion_grace_period_seconds=None,
                self_link="",
            )
            if strategy.has_status:
                obj = replace(obj, status=strategy.status_on_create(obj))
            attempt.object = obj = strategy.prepare_create(obj, call)
            await call.compute(partial(_validate_create, call, obj))
            await self.admission.validate(attempt)
            return self.respond(call, *await self.commit(call, attempt.object, 0, checks=attempt.checks), code=201)

    async def _replace(self, call: Call, view: View, entry: Entry, old: Any, proposed: Any) -> Response:
        strategy = call.strategy
        async with Attempt(call, "UPDATE", old, proposed) as attempt:
            await self.admission.mutate(attempt)
            attempt.object = await call.compute(partial(_valid_update, call, view, old, attempt.object))
            await self.admission.validate(attempt)
            new = attempt.object
            stored = self.collection(strategy).get(entry.key) or entry
            if _is_unchanged(strategy, old, new) and not strategy.is_outdated(stored.body):
                return self.respond(call, entry.body, entry.revision, view=view)
            attempt.removes = deletion.is_due(strategy, new)
            return self.respond(call, *await self.commit(call, new, entry.revision, deletes=attempt.removes), view=view)


def _validate_create(call: Call, obj: Any) -> None:
    strategy = call.strategy
    about_metadata = validation.new_metadata(obj.metadata, strategy.name_check)
    validation.refuse(obj, about_metadata, strategy.validate(obj), strategy.validate_create(obj))
    call.warnings += strategy.warnings(obj)


def _valid_update(call: Call, view: View, old: Any, admitted: Any) -> Any:
    strategy = call.strategy
    new = view.prepare(strategy, old, _with_history(old, admitted))
    validation.refuse(new, validation.changed_metadata(old.metadata, new.metadata), view.validate(strategy, old, new))
    if not view.name and strategy.is_new_generation(old, new):
        call.warnings += strategy.warnings(new)
    return new


def _failing_as_answers(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """They are made after the server has handled the request, which is where any other mistake becomes a 500."""
    try:
        yield from pieces
    except Exception as error:
        log.exception("failed to make a list")
        raise InternalError(f"Internal error occurred: {error!r}") from error


def _with_history(old: Object, new: ObjectT) -> ObjectT:
    """Carries over the metadata that only the server writes."""
    was, now = old.metadata, new.metadata
    grace = now.deletion_grace_period_seconds
    return with_metadata(
        new,
        name=was.name,
        namespace=was.namespace,
        uid=now.uid or was.uid,
        resource_version=was.resource_version,
        generation=was.generation,
        creation_timestamp=was.creation_timestamp,
        deletion_timestamp=was.deletion_timestamp or now.deletion_timestamp,
        deletion_grace_period_seconds=was.deletion_grace_period_seconds if grace is None else grace,
        self_link="",
    )


def _is_unchanged(strategy: Strategy[Any], old: Object, new: Object) -> bool:
    """Whether only the times in managedFields would differ."""
    same_managers = with_metadata(new, managed_fields=old.metadata.managed_fields)
    return (
        same_managers == old
        and ownership.same_but_for_times(old.metadata.managed_fields, new.metadata.managed_fields)
        and strategy.encode(same_managers) == strategy.encode(old)  # To Python, 1 == True.
    )


def _decoded(strategy: Strategy[Any], entry: Entry) -> Any:
    if type(entry.decoded) is not strategy.type:
        entry.decoded = strategy.load(entry.body)
    return entry.decoded

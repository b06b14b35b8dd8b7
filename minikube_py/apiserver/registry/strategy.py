"""The three types that describe a request for a resource: its kind's `Strategy`, the `Subresource`, and its context.

The handlers implement each verb once, and ask the strategy about whatever differs between kinds.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any, Generic, TypeVar

from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode, strict_decoder
from minikube_py.api.encoding.schema import Schema, schema_named
from minikube_py.api.messages import Request
from minikube_py.api.meta import names
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import Object, ObjectT, with_metadata
from minikube_py.api.meta.quantity import equivalent
from minikube_py.api.meta.resources import Key, Resource
from minikube_py.api.meta.validation import Errors, gathered
from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.encoding import decoding
from minikube_py.apiserver.encoding.empty_lists import with_empty_lists
from minikube_py.apiserver.encoding.tables import CREATED_AT, Column
from minikube_py.apiserver.flowcontrol.offload import offload_if_large
from minikube_py.apiserver.registry.defaults import with_defaults
from minikube_py.apiserver.storage.watch_cache import Entry, writer_of

R = TypeVar("R")

_serials = count()


class Strategy(Generic[ObjectT]):
    """The behaviour of one kind: its defaults, validation, columns and subresources.

    Every hook is pure: it returns a new object or yields errors. Rules that need other objects are admission.
    """

    type: type[ObjectT]
    name_check: names.NameCheck = staticmethod(names.dns_subdomain)
    subresources: Sequence[Subresource] = ()
    columns: Sequence[Column[ObjectT]] = (CREATED_AT,)  # After NAME.
    selectable_fields: Mapping[str, Callable[[ObjectT], str]] = {}  # Besides the name and the namespace.

    versions: Mapping[str, Strategy[Any]] = {}  # Of this kind in its group, by apiVersion. The catalog sets it.

    deprecation = ""  # A warning for every request.
    has_builtin_schema = True  # Without one, as for a custom resource, there is no strategic merge patch.
    converts_by_relabelling = False  # Whether another version has the same fields, and only another `apiVersion`.
    has_raw_spec = False  # Whether its spec has JSON that is kept as sent, which any patch writes anew.
    counts_generations = False
    creates_on_update = False
    needs_version_to_update = False
    returns_deleted_object = False
    warns_on_every_update = False  # Otherwise only on one that starts a new generation.
    default_propagation = "Background"
    propagation_warning = ""  # For a delete that names no policy.

    # Reading and storing.

    @cached_property
    def resource(self) -> Resource:
        return self.type.RESOURCE

    @cached_property
    def serial(self) -> int:
        """Names this strategy in what is cached for it, without keeping it alive."""
        return next(_serials)

    @cached_property
    def singular(self) -> str:
        return self.resource.kind.lower()

    @cached_property
    def list_kind(self) -> str:
        return f"{self.resource.kind}List"

    @cached_property
    def stored_as(self) -> str:
        """The name of the watch cache that holds it, which all versions of the kind share."""
        return self.resource.full_name

    @cached_property
    def schema(self) -> Schema:
        return schema_named(self.type.SCHEMA)

    @cached_property
    def empty(self) -> ObjectT:
        return self.type()

    @cached_property
    def empty_json(self) -> bytes:
        return self.encode(self.empty)

    def decode(self, body: bytes, ctx: RequestContext) -> ObjectT:
        """Decodes a whole object from a request body."""
        return with_empty_lists(decoding.decode(self.type, body, ctx), body)

    def fit(self, config: Json, ctx: RequestContext) -> Json:
        """An applied configuration as it is merged. Its values stay as spelt, so `1000m` conflicts with `1`."""
        return config

    def encode(self, obj: ObjectT) -> bytes:
        return encode(obj)

    def load(self, stored: bytes) -> ObjectT:
        decoder: Callable[[bytes], ObjectT] = strict_decoder(self.type)
        return decoder(self.from_storage(stored))

    def weight(self, data: bytes) -> int:
        """How much work an object is, in bytes of ordinary JSON. A heavy one is worked on in a thread."""
        return len(data)

    def to_storage(self, obj: ObjectT) -> bytes:
        return self.encode(obj)

    def from_storage(self, stored: bytes) -> bytes:
        return stored

    def from_version(self, source: Strategy[Any], obj: Any) -> ObjectT:
        """Converts an object of another version of this kind."""
        return self.load(source.to_storage(obj))

    def for_views(self, stored: bytes) -> bytes:
        """The JSON whose metadata a Table or a PartialObjectMetadata shows."""
        return stored

    async def is_outdated(self, ctx: RequestContext, obj: ObjectT, stored: bytes) -> bool:
        """Whether a write that changes nothing should store the object all the same, since its stored form differs."""
        return False

    def predates_schema(self, obj: ObjectT) -> bool:
        """Whether the object was stored before the last change of a custom kind's definition."""
        return False

    def may_misfit(self, obj: ObjectT) -> bool:
        """Whether the object may be valid and yet not fit `schema`."""
        return False

    # Conversion that may have to wait, as for a webhook.

    async def converted(self, entries: Sequence[Entry]) -> Sequence[Entry]:
        """Converts stored objects to this version, if a webhook must do that before `load` can read them."""
        return entries

    async def stored_form(self, ctx: RequestContext, obj: ObjectT) -> bytes:
        return self.to_storage(obj)

    async def while_converting(self, ctx: RequestContext, work: Callable[[], R]) -> R:
        """Runs `work`, which may convert objects to other `versions` and so may have to wait for a webhook."""
        return await ctx.compute(work)

    # Subresources.

    @cached_property
    def routes(self) -> dict[str, Subresource]:
        """The subresources by name. "" is the resource itself, which a kind may replace with its own."""
        return {each.name: each for each in (MainResource(), *self.subresources)}

    @cached_property
    def has_status(self) -> bool:
        return "status" in self.routes

    # Writes, in the order that the handlers call them.

    def default(self, obj: ObjectT) -> ObjectT:
        return with_defaults(obj)

    def as_tracked(self, obj: ObjectT) -> ObjectT:
        """The object as managedFields see it, where Kubernetes' conversions make that differ from what is sent."""
        return obj

    def status_on_create(self, obj: ObjectT) -> Any:
        """A new object's status, if it has that subresource. Most kinds ignore what the client sent."""
        return getattr(self.empty, "status", None)

    def prepare_create(self, obj: ObjectT, ctx: RequestContext) -> ObjectT:
        return obj

    def prepare_update(self, old: ObjectT, new: ObjectT) -> ObjectT:
        return new

    def is_new_generation(self, old: ObjectT, new: ObjectT) -> bool:
        return not equivalent(getattr(old, "spec", None), getattr(new, "spec", None))

    def validate(self, obj: ObjectT) -> Errors:
        """Runs on create and on update. The handlers validate the metadata."""
        return ()

    def validate_create(self, obj: ObjectT) -> Errors:
        return ()

    def validate_update(self, old: ObjectT, new: ObjectT) -> Errors:
        return ()

    def validate_status(self, old: ObjectT, new: ObjectT) -> Errors:
        return ()

    def warnings(self, obj: ObjectT) -> Sequence[str]:
        return ()

    def update_warnings(self, old: ObjectT, new: ObjectT) -> Sequence[str]:
        return self.warnings(new) if self.warns_on_every_update or self.is_new_generation(old, new) else ()

    def status_warnings(self, obj: ObjectT) -> Iterable[str]:
        return ()

    # Deletion.

    def grace_period(self, obj: ObjectT, requested: int | None) -> int | None:
        """Seconds that the object gets to shut down, or None for a kind that has no such thing."""
        return None

    def mark_deleting(self, obj: ObjectT) -> ObjectT:
        return obj

    def is_held(self, obj: ObjectT) -> bool:
        """Whether a finalizer, or something like one, keeps the object from being removed."""
        return bool(obj.metadata.finalizers)


class Subresource:
    """A path below an object, such as `status` or `log`, or the object itself."""

    name: str
    verbs: tuple[str, ...]
    type: type[Object] | None = None  # What it takes and returns, if that is not the resource's own kind.
    kind = ""  # For discovery, if it takes its options from the query and has no `type`.


class StoredSubresource(Subresource):
    """A subresource that reads the stored object and writes a part of it. The generic handlers serve it."""

    verbs: tuple[str, ...] = ("get", "patch", "update")
    columns: Sequence[Column[Any]] = ()  # For Tables, if it has its own `type`.

    def read(self, obj: Any) -> Object:
        """What a client sees of the object. A subresource that overrides this sets `type` too."""
        return obj  # type: ignore[no-any-return]

    def check_get(self, obj: Any) -> None:
        """Raises if a GET cannot show the object as this subresource's `type`."""

    def decode(self, body: bytes, ctx: RequestContext) -> Any:
        if self.type is not None:
            return decoding.decode(self.type, body, ctx)
        return self.default(ctx.strategy, ctx.strategy.decode(body, ctx))

    def default(self, strategy: Strategy[Any], sent: Any) -> Any:
        return strategy.default(sent)

    @abstractmethod
    def write(self, strategy: Strategy[Any], old: Any, sent: Any) -> Any:
        """The whole object, with only this subresource's part taken from what was sent."""

    @abstractmethod
    def applicable(self, strategy: Strategy[Any], config: Json) -> Json:
        """The part of an applied configuration that this subresource may write."""

    def prepare(self, strategy: Strategy[Any], old: Any, new: Any) -> Any:
        new = strategy.prepare_update(old, new)
        if strategy.counts_generations and strategy.is_new_generation(old, new):
            return with_metadata(new, generation=old.metadata.generation + 1)
        return new

    def validate(self, strategy: Strategy[Any], old: Any, new: Any) -> Errors:
        return gathered(strategy.validate(new), strategy.validate_update(old, new))

    def warnings(self, strategy: Strategy[Any], old: Any, new: Any) -> Iterable[str]:
        return strategy.update_warnings(old, new) if self.name in ("", "scale") else ()


class MainResource(StoredSubresource):
    """The object itself. It writes everything except a status that has a subresource of its own."""

    name = ""

    def __init__(self, *, without: tuple[str, ...] = ()) -> None:
        everything = ("create", "delete", "deletecollection", "get", "list", "patch", "update", "watch")
        self.verbs = tuple(verb for verb in everything if verb not in without)

    def write(self, strategy: Strategy[Any], old: Any, sent: Any) -> Any:
        return replace(sent, status=old.status) if strategy.has_status else sent

    def applicable(self, strategy: Strategy[Any], config: Json) -> Json:
        return {key: value for key, value in config.items() if not (key == "status" and strategy.has_status)}


@dataclass(slots=True)
class RequestContext:
    """One authorized request for a resource, on its way through the server."""

    user: User
    request: Request
    strategy: Strategy[Any]
    warnings: list[str] = field(default_factory=list)
    body_complaints: Sequence[str] = ()  # About keys that the body repeats, or that a JSON patch cannot have.
    over_http: bool = False
    skips_admission: bool = False
    sent: Any = None  # The object of an update or a patch, with the parts that the subresource ignores.
    size: int = field(init=False)  # The weight of the body, and once it has been read, of the object that it changes.

    def __post_init__(self) -> None:
        self.size = self.strategy.weight(self.request.body)

    @property
    def key(self) -> Key:
        return Key(self.request.namespace, self.request.name)

    @property
    def field_manager(self) -> str:
        return self.request.field_manager or self.request.agent or "unknown"

    @property
    def writer(self) -> str:
        """Who the store's history says made this write."""
        return writer_of(self.request.agent or self.request.field_manager, self.user.name)

    def compute(self, work: Callable[[], R]) -> Awaitable[R]:
        """Runs work that grows with the body or with the stored object, on a thread if they are large."""
        return offload_if_large(self.size, work)

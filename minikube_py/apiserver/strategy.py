"""What is special about one kind. The registry does everything else, the same way for all."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

from minikube_py.api import names
from minikube_py.api.codec import encode, strict_decoder
from minikube_py.api.fields import Json
from minikube_py.api.objects import ObjectT
from minikube_py.api.quantity import equivalent
from minikube_py.api.resources import Resource
from minikube_py.api.schema import Schema, schema_named
from minikube_py.apiserver import bodies
from minikube_py.apiserver.cache import Entry
from minikube_py.apiserver.call import Call
from minikube_py.apiserver.defaults import with_defaults
from minikube_py.apiserver.endpoints import Endpoint, Whole
from minikube_py.apiserver.tables import CREATED_AT, Column
from minikube_py.apiserver.validation import Errors

R = TypeVar("R")


class Strategy(Generic[ObjectT]):
    """Every hook is pure: it returns a new object or yields errors. What needs other objects is admission."""

    type: type[ObjectT]
    name_check: names.NameCheck = staticmethod(names.dns_subdomain)
    subresources: Sequence[Endpoint] = ()
    columns: Sequence[Column[ObjectT]] = (CREATED_AT,)  # After NAME.
    selectable_fields: Mapping[str, Callable[[ObjectT], str]] = {}  # Besides the name and the namespace.

    versions: Mapping[str, Strategy[Any]] = {}  # Of this kind in its group, by apiVersion. The catalog sets it.

    deprecation = ""  # A warning for every request.
    has_builtin_schema = True  # Without one, as for a custom resource, there is no strategic merge patch.
    counts_generations = False
    creates_on_update = False
    needs_version_to_update = False
    returns_deleted_object = False
    default_propagation = "Background"

    # Reading and storing.

    @cached_property
    def resource(self) -> Resource:
        return self.type.RESOURCE

    @cached_property
    def singular(self) -> str:
        return self.resource.kind.lower()

    @cached_property
    def list_kind(self) -> str:
        return f"{self.resource.kind}List"

    @cached_property
    def stored_as(self) -> str:
        """The collection that holds it. Two versions of one kind name the same, and convert."""
        return self.resource.full_name

    @cached_property
    def schema(self) -> Schema:
        return schema_named(self.type.SCHEMA)

    @cached_property
    def empty(self) -> ObjectT:
        return self.type()

    def decode(self, body: bytes, call: Call) -> ObjectT:
        """Reads what a client sent."""
        return bodies.decode(self.type, body, call)

    def fit(self, config: Json, call: Call) -> Json:
        """Reads what a client applied, which is only a part of an object."""
        return bodies.fit_configuration(config, self.schema, call)

    def encode(self, obj: ObjectT) -> bytes:
        return encode(obj)

    def load(self, stored: bytes) -> ObjectT:
        decoder: Callable[[bytes], ObjectT] = strict_decoder(self.type)
        return decoder(self.from_storage(stored))

    def to_storage(self, obj: ObjectT) -> bytes:
        return self.encode(obj)

    def from_storage(self, stored: bytes) -> bytes:
        return stored

    def is_outdated(self, stored: bytes) -> bool:
        """Whether a write that changes nothing should store it all the same, in today's storage version."""
        return False

    # Conversion that may have to wait, as for a webhook.

    async def converted(self, entries: Sequence[Entry]) -> Sequence[Entry]:
        """Stored objects, made ready for `load` and `from_storage`."""
        return entries

    async def stored_form(self, call: Call, obj: ObjectT) -> bytes:
        return self.to_storage(obj)

    async def while_converting(self, call: Call, work: Callable[[], R]) -> R:
        """Runs pure code that takes objects to other `versions`."""
        return await call.compute(work)

    # Endpoints.

    @cached_property
    def endpoints(self) -> dict[str, Endpoint]:
        """By subresource. One that is named "" takes the place of the usual verbs."""
        return {each.name: each for each in (Whole(), *self.subresources)}

    @cached_property
    def has_status(self) -> bool:
        return "status" in self.endpoints

    # Writes, in the order that the registry calls them.

    def default(self, obj: ObjectT) -> ObjectT:
        return with_defaults(obj)

    def status_on_create(self, obj: ObjectT) -> Any:
        """A new object's status, if it has that subresource. Most kinds ignore what the client sent."""
        return getattr(self.empty, "status", None)

    def prepare_create(self, obj: ObjectT, call: Call) -> ObjectT:
        return obj

    def prepare_update(self, old: ObjectT, new: ObjectT) -> ObjectT:
        return new

    def is_new_generation(self, old: ObjectT, new: ObjectT) -> bool:
        return not equivalent(getattr(old, "spec", None), getattr(new, "spec", None))

    def validate(self, obj: ObjectT) -> Errors:
        """On create and on update. The registry checks the metadata."""
        return ()

    def validate_create(self, obj: ObjectT) -> Errors:
        return ()

    def validate_update(self, old: ObjectT, new: ObjectT) -> Errors:
        return ()

    def validate_status(self, old: ObjectT, new: ObjectT) -> Errors:
        return ()

    def warnings(self, obj: ObjectT) -> Sequence[str]:
        return ()

    # Deletion.

    def grace_period(self, obj: ObjectT, requested: int | None) -> int | None:
        """Seconds that the object gets to shut down, or None for a kind that has no such thing."""
        return None

    def mark_deleting(self, obj: ObjectT) -> ObjectT:
        return obj

    def is_held(self, obj: ObjectT) -> bool:
        """Whether something must let go before the object can be removed."""
        return bool(obj.metadata.finalizers)

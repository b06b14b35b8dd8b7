"""Validates the objects of a snapshot and encodes them for the store, before anything is written.

Admission does not run: the objects have passed it once, and a quota would count them twice.
"""

import re
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from minikube_py.api.encoding.codec import parse
from minikube_py.api.messages import Request
from minikube_py.api.meta import validation
from minikube_py.api.meta.errors import BadRequest, Cause, TooLarge
from minikube_py.api.meta.objects import condition_holds, with_metadata
from minikube_py.api.meta.resources import Key, group_of
from minikube_py.api.types.apiextensions_v1 import CustomResourceDefinition as Definition
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.custom.kind import CustomKind
from minikube_py.apiserver.custom.objects import CustomObject
from minikube_py.apiserver.custom.strategy import CustomResources
from minikube_py.apiserver.encoding.request_body import check_shape
from minikube_py.apiserver.kinds.apiextensions.definitions import prevents_serving
from minikube_py.apiserver.paths.restoring.addresses import address_of
from minikube_py.apiserver.registry.registry import MAX_OBJECT_BYTES, Registry
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy
from minikube_py.apiserver.storage.watch_cache import writer_of

# A write of the status can change these too, and is not checked as a write of the whole object is.
_WRITTEN_WITH_STATUS = ("metadata.annotations", "metadata.labels", "status")
# An earlier release may have stored what today's rules for these groups and fields refuse.
_STRICTER_GROUPS = ("admissionregistration", "autoscaling", "certificates", "flowcontrol", "resource", "storage")
_STRICTER_FIELDS = re.compile(
    r"\.annotations|[sS]ecretRef|\.quobyte|maxLimitRequestRatio|^spec\.(schedule|internalTrafficPolicy|rollback)"
)


class Item(Struct, gc=False):
    index: int  # Within the load.
    strategy: Strategy[Any]
    key: Key
    uid: str
    value: bytes
    address: str = ""  # A pod's or a node's IP address.
    precedes_definition: bool = False  # Stored before its CRD, so that each read prunes and defaults it.


class _Header(Struct, rename="camel"):
    api_version: str
    kind: str


class Checker:
    def __init__(self, registry: Registry, user: User, request: Request, *, as_saved: bool) -> None:
        """With `as_saved`, errors that a stored object can legitimately have are recorded in `outdated`, not raised."""
        self.outdated: list[int] = []  # The indexes of such objects.
        self.pruned: list[int] = []  # The indexes of objects with fields that the cluster's CRD lacks.
        self.relied_on: dict[str, tuple[int, Definition]] = {}  # The cluster's CRDs in use, with one object's index.
        self.versions: dict[str, dict[str, None]] = {}  # The versions in use, by the name of a CRD in the snapshot.
        self.writer = writer_of(request.agent, user.name)
        self._registry = registry
        self._user = user
        self._agent = request.agent
        self._as_saved = as_saved
        builtin = [each for each in registry.catalog if each.has_builtin_schema]
        self._reserved = {name for each in builtin for name in (each.stored_as, each.resource.full_name)}
        self._builtin = {
            (each.resource.api_version, each.resource.kind): each for each in builtin if "list" in each.routes[""].verbs
        }
        self._loaded_crds: dict[tuple[str, str], Definition] = {}  # The snapshot's CRDs, by group and kind.
        self._custom: dict[tuple[str, str], tuple[CustomKind, CustomResources]] = {}  # By apiVersion and kind.

    def context_for(self, strategy: Strategy[Any], key: Key, body: bytes = b"") -> RequestContext:
        request = strategy.resource.request(
            "create", namespace=key.namespace, name=key.name, agent=self._agent, body=body
        )
        return RequestContext(self._user, request, strategy)

    async def item(self, index: int, body: bytes, *, may_wait: bool) -> Item | None:
        """Validates one object, or returns None if its CRD may come later in the snapshot. Raises `ApiError`."""
        check_shape(body, "the object")
        try:
            header = msgspec.json.decode(body, type=_Header)
        except ValueError:
            raise BadRequest("expected an object with apiVersion and kind") from None
        if strategy := self._builtin.get((header.api_version, header.kind)):
            item = self._builtin_item(index, strategy, body)
        elif may_wait and (group_of(header.api_version), header.kind) not in self._loaded_crds:
            return None
        else:
            item = await self._custom_item(index, header, body)
        if len(item.value) > MAX_OBJECT_BYTES:
            raise TooLarge(f"the object is too large: {len(item.value)} bytes, and the limit is {MAX_OBJECT_BYTES}")
        return item

    def _builtin_item(self, index: int, strategy: Strategy[Any], body: bytes) -> Item:
        ctx = self.context_for(strategy, Key("", ""), b"" if self._as_saved else body)
        obj = strategy.default(strategy.decode(body, ctx))
        obj = with_metadata(obj, resource_version="", self_link="")
        if isinstance(obj, Definition):
            obj = replace(obj, status=self._status_of(obj, strategy))
        errors = list(_metadata_errors(obj.metadata, strategy))
        soft_errors: list[Cause] = []
        for each in strategy.validate(obj):
            (soft_errors if _may_be_stored(strategy, each) else errors).append(each)
        if isinstance(obj, Definition):
            errors += filter(prevents_serving, strategy.validate_create(obj))
        validation.refuse(obj, errors and errors + soft_errors)
        soft_errors += (each for each in strategy.validate_create(obj) if each.field != "spec.ephemeralContainers")
        self._refuse_or_record(
            index, obj, [*soft_errors, *(strategy.validate_status(obj, obj) if strategy.has_status else ())]
        )
        if isinstance(obj, Definition) and obj.metadata.name not in self._reserved:
            named = obj.spec.group, obj.spec.names.kind
            if named not in self._loaded_crds or condition_holds(obj.status.conditions or (), "Established"):
                self._loaded_crds[named] = obj
        return Item(index, strategy, obj.key, obj.metadata.uid, strategy.to_storage(obj), address_of(obj))

    def _status_of(self, definition: Definition, strategy: Strategy[Any]) -> Any:
        """A restored CRD's status. It is reset if the names must be checked against this cluster's other CRDs."""
        status, spec = definition.status, definition.spec
        others = (each for each in self._registry.storage.find_all(Definition) if each.key != definition.key)
        if status.accepted_names != spec.names or any(each.spec.group == spec.group for each in others):
            ending = tuple(each for each in status.conditions or () if each.type == "Terminating")
            status = replace(strategy.status_on_create(definition), conditions=ending or None)
        stored = (*(definition.status.stored_versions or ()), *strategy.status_on_create(definition).stored_versions)
        return replace(status, stored_versions=tuple(dict.fromkeys(stored)))

    async def _custom_item(self, index: int, header: _Header, body: bytes) -> Item:
        kind, strategy = self._custom_kind(index, header)
        definition, version = kind.definition, header.api_version.rpartition("/")[2]
        ctx = self.context_for(strategy, Key("", ""))
        read = with_metadata(strategy.default(strategy.decode(body, ctx)), resource_version="", self_link="")
        validation.refuse(read, _metadata_errors(read.metadata, strategy))
        self._refuse_or_record(index, read, list(strategy.validate_create(read)))
        item = Item(index, strategy, read.key, read.metadata.uid, read.to_json())
        if definition.metadata.name in self.relied_on:
            if ctx.warnings:
                self.pruned.append(index)
            if version not in (definition.status.stored_versions or ()):
                item.value = await strategy.stored_form(ctx, read)
            return item
        # It is stored in the version that it comes in. Conversion could lose fields, or need a webhook that is down.
        if header.api_version in kind.schemas:
            self.versions.setdefault(definition.metadata.name, {})[version] = None
        value = CustomObject.of(parse(body), read.metadata).to_json()
        if definition.is_deleting or (self._as_saved and value != item.value):
            item.value, item.precedes_definition = value, True
        return item

    def _custom_kind(self, index: int, header: _Header) -> tuple[CustomKind, CustomResources]:
        """An object's kind and strategy, from the CRD and not the catalog, since its version may not be served."""
        if found := self._custom.get((header.api_version, header.kind)):
            return found
        group, _, name = header.api_version.rpartition("/")
        if loaded := self._loaded_crds.get((group, header.kind)):
            named = replace(loaded, status=replace(loaded.status, accepted_names=loaded.spec.names))
            definition: Definition | None = with_metadata(named, resource_version="0")
        elif definition := self._established(group, header.kind):
            self.relied_on.setdefault(definition.metadata.name, (index, definition))
        versions = {each.name: each for each in definition.spec.versions} if definition else {}
        if definition is None or not (name in versions or (loaded and self._as_saved)):
            raise BadRequest("this cluster does not serve that kind in that version")
        kind = CustomKind(definition, self._registry.webhooks)
        version = versions.get(name) or next(each for each in versions.values() if each.storage)
        found = self._custom[header.api_version, header.kind] = kind, CustomResources(kind, version)
        return found

    def _established(self, group: str, kind: str) -> Definition | None:
        for each in self._registry.storage.find_all(Definition):
            is_served = condition_holds(each.status.conditions or (), "Established")
            is_named = (each.spec.group, each.status.accepted_names.kind) == (group, kind)
            if is_served and is_named and each.metadata.name not in self._reserved:
                return each
        return None

    def _refuse_or_record(self, index: int, obj: Any, soft_errors: list[Cause]) -> None:
        if not self._as_saved:
            validation.refuse(obj, soft_errors)
        elif soft_errors:
            self.outdated.append(index)


def _may_be_stored(strategy: Strategy[Any], error: Cause) -> bool:
    is_stricter = strategy.resource.group.partition(".")[0] in _STRICTER_GROUPS or _STRICTER_FIELDS.search(error.field)
    return bool(is_stricter) or "static pods" in error.message or error.field.startswith(_WRITTEN_WITH_STATUS)


def _metadata_errors(meta: ObjectMeta, strategy: Strategy[Any]) -> validation.Errors:
    yield from validation.new_metadata(meta, strategy.name_check)
    for field, value in (("uid", meta.uid), ("creationTimestamp", meta.creation_timestamp)):
        if not value:
            yield validation.required(f"metadata.{field}")
    if bool(meta.namespace) != strategy.resource.namespaced:
        yield validation.invalid("metadata.namespace", meta.namespace, "does not fit the kind's scope")

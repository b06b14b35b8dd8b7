"""The strategy for one version of a custom kind."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode, from_dict, is_same
from minikube_py.api.meta import validation
from minikube_py.api.meta.errors import ApiError, BadRequest, Invalid
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import Resource
from minikube_py.api.meta.validation import Errors
from minikube_py.api.types import apiextensions_v1 as v1
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.apiserver.custom.columns import columns_of, field_reader
from minikube_py.apiserver.custom.kind import CustomKind
from minikube_py.apiserver.custom.objects import CustomObject, parsed
from minikube_py.apiserver.custom.scale import CustomScale
from minikube_py.apiserver.encoding import decoding
from minikube_py.apiserver.kinds.apiextensions.schema.pruning import (
    Pruning,
    fill_defaults,
    has_whole_float,
    with_whole_numbers,
)
from minikube_py.apiserver.kinds.apiextensions.schema.tree import ABSENT, field_of
from minikube_py.apiserver.kinds.apiextensions.schema.values import (
    list_errors,
    value_errors,
    within,
)
from minikube_py.apiserver.kinds.apiextensions.schema.violations import all_errors, with_rule_errors
from minikube_py.apiserver.patch import typed
from minikube_py.apiserver.registry.catalog import version_rank
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy
from minikube_py.apiserver.registry.subresources import USERS_METADATA, StatusSubresource
from minikube_py.apiserver.storage.watch_cache import Entry

R = TypeVar("R")

_STATUS = StatusSubresource(keeps=("generate_name", *USERS_METADATA))


class CustomResources(Strategy[CustomObject]):
    type = CustomObject
    has_builtin_schema = False
    counts_generations = True
    needs_version_to_update = True

    def __init__(self, kind: CustomKind, version: v1.CustomResourceDefinitionVersion) -> None:
        spec, names = kind.definition.spec, kind.names
        self._kind = kind
        self._version = f"{spec.group}/{version.name}"
        self._root = kind.schemas[self._version]
        is_namespaced = spec.scope == "Namespaced"
        self.resource = Resource(
            self._version, names.kind, names.plural, is_namespaced, names.short_names, names.categories
        )
        self.singular, self.list_kind = names.singular, names.list_kind
        self.schema = self._root.schema
        self.converts_by_relabelling = not kind.webhook
        self.empty = CustomObject(kind=names.kind, api_version=self._version)
        self.columns = columns_of(version.additional_printer_columns)
        self.selectable_fields = {
            each.json_path[1:]: field_reader(each.json_path) for each in version.selectable_fields
        }
        self.deprecation = _deprecation(spec, version) if version.deprecated else ""
        wanted = version.subresources or v1.CustomResourceSubresources()
        self._scaling = wanted.scale and CustomScale(wanted.scale)
        self.subresources = [each for each in (None if wanted.status is None else _STATUS, self._scaling) if each]

    # Reading and storing.

    def decode(self, body: bytes, ctx: RequestContext) -> CustomObject:
        document, kind = decoding.parse_untyped_object(body), self.resource.kind
        if ctx.request.patch_type != "apply":
            decoding.declared_type(document.items(), kind, ctx)
        if not document.get("kind") and ctx.request.verb == "patch":
            raise decoding.invalid_patch("Object 'Kind' is missing")
        if not document.get("kind"):
            raise BadRequest(f"the object provided is unrecognized (must be of type {kind}): Object 'Kind' is missing")
        # As in Kubernetes, what an apply makes is validated with its nulls and unknown fields, and pruned when stored.
        is_applied = ctx.request.patch_type == "apply"
        pruning = Pruning(keeps_floats=True, keeps_nulls=is_applied, keeps_unknown=is_applied)
        if metadata := decoding.decode_if_exact(ObjectMeta, encode(document.get("metadata", {}))):
            document.pop("metadata", None)  # It has nothing to prune.
        pruning.prune(document, self._root)
        decoding.report_misfits(pruning.malformed, sorted(pruning.unknown), kind, ctx, is_custom=True)
        obj = CustomObject.of(document, metadata or from_dict(ObjectMeta, document.get("metadata", {})))
        if obj.kind != kind:
            wrong = validation.invalid("kind", obj.kind, f"must be {kind}")
            raise Invalid.of(obj.kind, self.resource.group, obj.metadata.name, [wrong])
        return obj

    def fit(self, config: Json, ctx: RequestContext) -> Json:
        fitted: Json = with_whole_numbers(config)
        return fitted

    def encode(self, obj: CustomObject) -> bytes:
        text = obj.to_json()
        # Go's decoders refuse `1.0` for an integer.
        return obj.with_body(with_whole_numbers(obj.body)).to_json() if has_whole_float(text) else text

    def load(self, stored: bytes) -> CustomObject:
        return parsed(stored) if self._is_final(stored) else self._kind.convert(self._kind.read(stored), self._version)

    def from_storage(self, stored: bytes) -> bytes:
        if self._is_final(stored):
            return stored
        return self._kind.relabelled(stored, self._version) or self.load(stored).to_json()

    def from_version(self, source: Strategy[Any], obj: CustomObject) -> CustomObject:
        """Unlike a read, it adds no defaults, and refuses a webhook's answer that would have to be pruned."""
        converted = self._kind.convert(obj, self._version, prunes=False)
        if why := typed.misfit(converted.body, self.schema, allows_repeats=True):
            raise ApiError(f"failed to convert new object: {why}")
        return converted

    def _is_final(self, stored: bytes) -> bool:
        """Whether the bytes can be served unchanged. With a webhook, `converted` has already converted them."""
        return (self._kind.is_in if self._kind.webhook else self._kind.is_ready)(stored, self._version)

    async def is_outdated(self, ctx: RequestContext, obj: CustomObject, stored: bytes) -> bool:
        kind = self._kind
        if not kind.is_in(stored, kind.storage_version):
            return True
        # The way to another version and back may add or lose fields.
        is_converted = self._version != kind.storage_version
        return is_converted and parsed(await self.stored_form(ctx, obj)).body != kind.read(stored).body

    def predates_schema(self, obj: CustomObject) -> bool:
        return self._kind.predates_definition(obj)

    def may_misfit(self, obj: CustomObject) -> bool:
        return self._root.has_odd_list(obj.body) or self._is_stale(obj)

    def _is_stale(self, obj: CustomObject) -> bool:
        """Whether it may have values from an earlier schema. An update that keeps one drops the managers."""
        return self.predates_schema(obj) or bool(obj.metadata.uid and not obj.metadata.managed_fields)

    async def converted(self, entries: Sequence[Entry]) -> Sequence[Entry]:
        kind = self._kind
        if kind.webhook is None:
            return entries
        others = [each for each in entries if not kind.is_ready(each.body, self._version)]
        objects = await kind.convert_all([kind.read(each.body) for each in others], self._version)
        made = {id(entry): obj.to_json() for entry, obj in zip(others, objects, strict=True)}
        return [Entry(each.key, each.revision, made.get(id(each), each.body), each.time) for each in entries]

    async def stored_form(self, ctx: RequestContext, obj: CustomObject) -> bytes:
        kind = self._kind
        [obj] = await kind.convert_all([obj], kind.storage_version)
        # Storing the defaults that a read would add lets the object be served without parsing.
        return await ctx.compute(lambda: self.encode(kind.pruned(obj, with_defaults=True)))

    async def while_converting(self, ctx: RequestContext, work: Callable[[], R]) -> R:
        return await self._kind.while_converting(lambda: ctx.compute(work))

    # Writes.

    def default(self, obj: CustomObject) -> CustomObject:
        if not self._root.has_defaults:
            return obj
        fill_defaults(body := obj.copy_of_body(), self._root)
        return obj.with_body(body)

    def is_new_generation(self, old: CustomObject, new: CustomObject) -> bool:
        return not (is_same(old.content, new.content) and (self.has_status or is_same(old.status, new.status)))

    def prepare_update(self, old: CustomObject, new: CustomObject) -> CustomObject:
        return replace(new, status=old.status) if self.has_status else new

    def validate_create(self, obj: CustomObject) -> Errors:
        return self._errors(obj, ABSENT)

    def validate_update(self, old: CustomObject, new: CustomObject) -> Errors:
        return self._errors(new, old.document)

    def _errors(self, obj: CustomObject, old: Json) -> Errors:
        others = (*self._scaling.spec_errors(obj), *self._scaling.status_errors(obj)) if self._scaling else ()
        is_blocked = self._root.has_rules and (not obj.metadata.name or validation.too_large(obj.metadata.annotations))
        return all_errors(obj.document, self._root, old, others, self._is_stale(obj), is_blocked=is_blocked)

    def validate_status(self, old: CustomObject, new: CustomObject) -> Errors:
        value, was, root, errors = new.document, old.document, self._root, []
        if "status" in value and (node := root.properties.get("status")):
            errors += within("status", value_errors(value["status"], node, field_of(was, "status")))
        if self._scaling:
            errors += self._scaling.status_errors(new)
        return with_rule_errors(errors + list_errors(value, root, was), value, root, was, self._is_stale(new))

    def warnings(self, obj: CustomObject) -> list[str]:
        return _finalizer_warnings(set(obj.metadata.finalizers))

    def update_warnings(self, old: CustomObject, new: CustomObject) -> list[str]:
        return _finalizer_warnings(set(new.metadata.finalizers) - set(old.metadata.finalizers))


def _finalizer_warnings(added: set[str]) -> list[str]:
    """What would be refused on most built-in kinds."""
    return [
        f'metadata.finalizers: "{name}": prefer a domain-qualified finalizer name '
        f"{'including a path (/) ' * ('.' in name)}to avoid accidental conflicts with other finalizer writers"
        for name in sorted(added)
        if any(validation.domain_finalizers([name]))
    ]


def _deprecation(spec: v1.CustomResourceDefinitionSpec, version: v1.CustomResourceDefinitionVersion) -> str:
    if version.deprecation_warning:
        return version.deprecation_warning
    current = [each.name for each in spec.versions if each.served and not each.deprecated]
    best, kind = min(version.name, *current, key=version_rank) if current else version.name, spec.names.kind
    advice = "" if best == version.name else f"; use {spec.group}/{best} {kind}"
    return f"{spec.group}/{version.name} {kind} is deprecated{advice}"

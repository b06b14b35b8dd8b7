"""Create: decode and default, run mutating admission, validate, run validating admission, commit."""

from functools import partial
from random import Random
from typing import Any

from msgspec.structs import replace

from minikube_py.api.messages import Response
from minikube_py.api.meta import validation
from minikube_py.api.meta.errors import AlreadyExists, ApiError
from minikube_py.api.meta.names import generate_name, generate_uid
from minikube_py.api.meta.objects import Object, ObjectT, with_metadata
from minikube_py.api.meta.resources import Key
from minikube_py.apiserver.encoding import decoding
from minikube_py.apiserver.handlers import metadata
from minikube_py.apiserver.handlers.preconditions import addressed, of_kind, wrong_namespace
from minikube_py.apiserver.patch import managed_fields
from minikube_py.apiserver.registry import admission
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.apiserver.registry.strategy import RequestContext, StoredSubresource
from minikube_py.store.contract import CompareFailed

_NAME_ATTEMPTS = 8  # For a generated name that is taken.


async def create(registry: Registry, ctx: RequestContext, subresource: StoredSubresource) -> Response:
    def propose() -> Any:
        sent = _not_deleting(addressed(ctx, subresource.decode(ctx.request.body, ctx)))
        return with_creator_as_manager(registry, ctx, subresource, metadata.without_duplicate_owners(ctx, sent))

    meta = (proposed := await ctx.compute(propose)).metadata
    for _ in range(1 if meta.name else _NAME_ATTEMPTS):
        name = meta.name or (meta.generate_name and generate_name(meta.generate_name, registry.random))
        try:
            return await insert(registry, ctx, proposed, name)
        except CompareFailed:
            continue
    taken = registry.watch_cache(ctx.strategy).get(Key(ctx.request.namespace, name))
    deleting = taken is not None and ctx.strategy.load(taken.body).is_deleting
    raise AlreadyExists.of(ctx.strategy.resource, name, deleting=deleting)


async def insert(registry: Registry, ctx: RequestContext, proposed: Any, name: str) -> Response:
    """Admits, validates and stores a new object. It raises `CompareFailed` if the name is taken."""
    strategy, is_create = ctx.strategy, ctx.request.verb == "create"
    async with admission.Attributes(ctx, "CREATE", None, proposed) as attrs:
        await registry.admission.mutate(attrs)
        obj = with_metadata(
            metadata.without_duplicate_owners(ctx, attrs.object, after_admission=True),
            name=_name_after_admission(proposed, attrs.object, name, registry.random),
            uid=generate_uid(registry.random),
            creation_timestamp=registry.clock.timestamp(),
            generation=1 if strategy.counts_generations else attrs.object.metadata.generation,
            self_link="",
        )
        if strategy.has_status:
            obj = replace(obj, status=strategy.status_on_create(obj))
        attrs.object = obj = strategy.prepare_create(obj, ctx)
        await ctx.compute(partial(_validate, ctx, obj))
        await registry.admission.validate(attrs)
        if is_create and not ctx.request.dry_run and (sent := obj.metadata.resource_version).isdecimal() and int(sent):
            raise ApiError("resourceVersion should not be set on objects to be created")
        stored, revision = await registry.commit(ctx, attrs.object, previous=0, checks=attrs.checks)
        return registry.respond(ctx, stored, revision, code=201)


def with_creator_as_manager(registry: Registry, ctx: RequestContext, subresource: StoredSubresource, sent: Any) -> Any:
    """The object with managedFields that give each field which this request may write to its sender."""
    writable = subresource.write(ctx.strategy, ctx.strategy.empty, sent)
    return replace(sent, metadata=managed_fields.update(ctx, None, writable, registry.clock.timestamp(), sent).metadata)


def _not_deleting(sent: ObjectT) -> ObjectT:
    """A create cannot make an object that is being deleted. As in Kubernetes, other writes and webhooks can."""
    if sent.metadata.deletion_timestamp is None and sent.metadata.deletion_grace_period_seconds is None:
        return sent
    return with_metadata(sent, deletion_timestamp=None, deletion_grace_period_seconds=None)


def posted(registry: Registry, ctx: RequestContext, kind: type[ObjectT]) -> ObjectT:
    """Decodes an object that is created but never stored, such as a Binding, an Eviction or a review."""
    sent = of_kind(ctx, decoding.decode(kind, ctx.request.body, ctx), kind())
    if sent.metadata.namespace not in ("", ctx.request.namespace) and ctx.request.namespace:
        raise wrong_namespace()
    if not ctx.request.subresource:  # To a subresource, the UID is a precondition.
        sent = with_metadata(_not_deleting(sent), uid="", self_link="", creation_timestamp=None)
    sent = with_metadata(sent, namespace=ctx.request.namespace)
    return metadata.without_duplicate_owners(ctx, sent)


def _name_after_admission(proposed: Object, admitted: Object, name: str, random: Random) -> str:
    """A mutating webhook may name the object, or change its generateName."""
    meta = admitted.metadata
    is_prefix_new = meta.generate_name not in ("", proposed.metadata.generate_name)
    return meta.name or (generate_name(meta.generate_name, random) if is_prefix_new else name)


def _validate(ctx: RequestContext, obj: Any) -> None:
    strategy = ctx.strategy
    errors = validation.gathered(strategy.validate(obj), strategy.validate_create(obj))
    validation.refuse(obj, metadata.errors_on_create(ctx, obj.metadata, has_other_errors=bool(errors)), errors)
    ctx.warnings += strategy.warnings(with_metadata(obj, resource_version="") if obj.metadata.resource_version else obj)

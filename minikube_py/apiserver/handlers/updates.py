"""Update, patch and apply. Each proposes a new object from the stored one, and all three then take the same path:
mutating admission, validation, validating admission, commit.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from minikube_py.api.messages import Response
from minikube_py.api.meta import validation
from minikube_py.api.meta.errors import Conflict, Invalid, NotFound
from minikube_py.api.meta.objects import Object, ObjectT, with_metadata
from minikube_py.apiserver import patch
from minikube_py.apiserver.handlers import creation, deletion, metadata
from minikube_py.apiserver.handlers.preconditions import addressed, check_preconditions, check_version
from minikube_py.apiserver.patch import managed_fields
from minikube_py.apiserver.registry import admission
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.apiserver.registry.strategy import RequestContext, StoredSubresource, Strategy
from minikube_py.apiserver.storage.watch_cache import Entry

# From the stored object, or None if there is none yet, to the whole object as the request would have it.
Propose = Callable[[Any], Any]


async def update(registry: Registry, ctx: RequestContext, subresource: StoredSubresource) -> Response:
    sent = addressed(ctx, await ctx.compute(partial(subresource.decode, ctx.request.body, ctx)))
    sent = metadata.without_duplicate_owners(ctx, sent)

    def propose(old: Any) -> Any:
        check_preconditions(ctx, old or with_metadata(sent, uid=""), sent.metadata.uid)
        if old is None:
            check_version(ctx, sent, sent.metadata.resource_version)  # It need only be a number.
            return creation.with_creator_as_manager(registry, ctx, subresource, sent)
        return _overwritten(registry, ctx, subresource, old, sent)

    return await _write(registry, ctx, subresource, propose, may_create=ctx.strategy.creates_on_update)


async def patch_object(registry: Registry, ctx: RequestContext, subresource: StoredSubresource) -> Response:
    patched = patch.parse(ctx, subresource)

    def propose(old: Any) -> Any:
        sent = addressed(ctx, patched(old))
        # The warning comes even if the patch is then refused. An object's repeats stay until they have been tracked.
        distinct = metadata.without_duplicate_owners(ctx, sent, after_admission=True)
        return _overwritten(registry, ctx, subresource, old, distinct if subresource.type else sent)

    return await _write(registry, ctx, subresource, propose, may_create=False)


async def apply(registry: Registry, ctx: RequestContext, subresource: StoredSubresource) -> Response:
    def propose(old: Any) -> Any:
        config, strategy = patch.parse_configuration(ctx, subresource), ctx.strategy
        if old is not None:
            check_version(ctx, old, config["metadata"].get("resourceVersion", ""))
        elif uid := config["metadata"].get("uid"):
            why = f"uid mismatch: the provided object specified UID {uid}, and no existing object was found"
            raise Conflict.of(strategy.resource, ctx.request.name, why)
        applied = subresource.applicable(strategy, config)
        merged, managers = managed_fields.apply(ctx, old, applied, config, registry.clock.timestamp())
        new = strategy.decode(merged, ctx)
        # If nothing changes, a custom object gains no defaults from a version other than the one it is stored in.
        if strategy.has_builtin_schema or old is None or new != with_metadata(old, managed_fields=()):
            new = addressed(ctx, strategy.default(new))
        if old is not None and subresource.type is None:
            new = subresource.write(strategy, old, new)
        return with_metadata(new, managed_fields=managers)

    return await _write(registry, ctx, subresource, propose, may_create=True)


async def _write(
    registry: Registry, ctx: RequestContext, subresource: StoredSubresource, propose: Propose, *, may_create: bool
) -> Response:
    async def try_write(entry: Entry | None) -> Response:
        if entry is not None:
            old = await ctx.compute(partial(ctx.strategy.load, entry.body))
            proposed = await ctx.strategy.while_converting(ctx, partial(propose, old))
            return await _replace(registry, ctx, subresource, entry, old, proposed)
        if subresource.name or not may_create:
            raise NotFound.of(ctx.strategy.resource, ctx.request.name)
        return await creation.insert(registry, ctx, await ctx.compute(partial(propose, None)), ctx.request.name)

    return await registry.guaranteed_update(ctx, try_write)


async def _replace(
    registry: Registry, ctx: RequestContext, subresource: StoredSubresource, entry: Entry, old: Any, proposed: Any
) -> Response:
    strategy = ctx.strategy
    async with admission.Attributes(ctx, "UPDATE", old, proposed) as attrs:
        await registry.admission.mutate(attrs)
        attrs.object = await ctx.compute(partial(_validated, ctx, subresource, old, attrs.object))
        await registry.admission.validate(attrs)
        if _is_unchanged(strategy, old, attrs.object) and not _loses_a_time(ctx, old, attrs.object):
            unconverted = registry.watch_cache(strategy).get(entry.key) or entry
            if not await strategy.is_outdated(ctx, old, unconverted.body):
                return registry.respond(ctx, entry.body, entry.revision, subresource=subresource)
        attrs.removes = deletion.is_due(strategy, attrs.object)  # As when its last finalizer is taken off.
        stored, revision = await registry.commit(ctx, attrs.object, entry.revision, deletes=attrs.removes)
        return registry.respond(ctx, stored, revision, subresource=subresource)


def _overwritten(registry: Registry, ctx: RequestContext, subresource: StoredSubresource, old: Any, sent: Any) -> Any:
    """The stored object with what was sent written over it, and the changed fields given to the sender."""
    if ctx.strategy.needs_version_to_update and subresource.type is None and not sent.metadata.resource_version:
        missing = validation.invalid("metadata.resourceVersion", 0, "must be specified for an update")
        raise Invalid.of(ctx.strategy.resource.plural, ctx.strategy.resource.group, ctx.request.name, [missing])
    written, ctx.sent = subresource.write(ctx.strategy, old, sent), sent
    check_version(ctx, old, sent.metadata.resource_version)
    return managed_fields.update(ctx, old, written, registry.clock.timestamp(), sent)


def _validated(ctx: RequestContext, subresource: StoredSubresource, old: Any, admitted: Any) -> Any:
    strategy = ctx.strategy
    admitted = metadata.without_duplicate_owners(ctx, admitted, after_admission=True)
    new = subresource.prepare(strategy, old, _with_system_metadata(ctx, old, admitted))
    about_metadata = metadata.errors_on_update(ctx, old.metadata, new.metadata)
    if errors := validation.gathered(about_metadata, subresource.validate(strategy, old, new)):
        ctx.warnings += (str(each) for each in errors if each.reason == validation.RATCHETED)
        validation.refuse(new, (each for each in errors if each.reason != validation.RATCHETED))
    ctx.warnings += subresource.warnings(strategy, old, new)
    return new


def _with_system_metadata(ctx: RequestContext, old: Object, new: ObjectT) -> ObjectT:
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
        self_link=now.self_link if ctx.request.dry_run else "",  # It is the store that drops it.
    )


def _loses_a_time(ctx: RequestContext, old: Object, new: Object) -> bool:
    """Kubernetes stores a write to `scale` that only takes the time from a manager, if that changes their order."""
    pairs = zip(old.metadata.managed_fields, new.metadata.managed_fields, strict=True)
    return ctx.request.subresource == "scale" and any(was.manager != now.manager for was, now in pairs)


def _is_unchanged(strategy: Strategy[Any], old: Object, new: Object) -> bool:
    """Whether only the times in managedFields would differ. Such a write is not stored, and wakes no watcher."""
    same_managers = with_metadata(new, managed_fields=old.metadata.managed_fields)
    return (
        same_managers == old
        and managed_fields.same_but_for_times(old.metadata.managed_fields, new.metadata.managed_fields)
        and strategy.encode(same_managers) == strategy.encode(old)  # To Python, 1 == True.
    )

"""Delete. An object goes at once, or gets a deletionTimestamp and stays for its grace period and its finalizers."""

import asyncio
import dataclasses
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import Response
from minikube_py.api.meta import validation
from minikube_py.api.meta.errors import ApiError, BadRequest, Invalid, NotFound, object_details
from minikube_py.api.meta.objects import FOREGROUND_FINALIZER, ORPHAN_FINALIZER, Object, with_metadata
from minikube_py.api.meta.times import time_of_second
from minikube_py.api.types.meta_v1 import DeleteOptions
from minikube_py.apiserver.encoding import decoding
from minikube_py.apiserver.handlers.options import dry_run_errors
from minikube_py.apiserver.handlers.preconditions import check_before_delete
from minikube_py.apiserver.registry.admission import Attributes
from minikube_py.apiserver.registry.lister import check_list_options
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.apiserver.registry.selection import Selection
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy
from minikube_py.apiserver.storage.watch_cache import Entry

_FINALIZER_OF = {"Orphan": ORPHAN_FINALIZER, "Foreground": FOREGROUND_FINALIZER, "Background": None}
_DELETED_AT_ONCE = 128  # In a deletecollection. They share a commit, and other requests run between batches.
_LONGEST_GRACE = 100 * 365 * 86400  # Past this, a deletion time would not be a date.


async def delete(registry: Registry, ctx: RequestContext, options: DeleteOptions | None = None) -> Response:
    options = options or _options(ctx)
    if options.dry_run:
        ctx.request = replace(ctx.request, dry_run=True)

    async def try_write(entry: Entry | None) -> Response:
        if entry is None:
            raise NotFound.of(ctx.strategy.resource, ctx.request.name)
        old = await ctx.compute(partial(ctx.strategy.load, entry.body))
        if options.preconditions:
            check_before_delete(ctx, old, options.preconditions)
        grace_period = ctx.strategy.grace_period(old, options.grace_period_seconds)
        async with Attributes(ctx, "DELETE", old, None, grace_period) as attrs:
            await registry.admission.mutate(attrs)
            await registry.admission.validate(attrs)
            marked = _marked(ctx.strategy, old, options, registry.clock.now())
            attrs.removes = is_due(ctx.strategy, marked)
            if not attrs.removes:
                code = 202 if options.orphan_dependents is False else 200
                if marked == old:
                    return registry.respond(ctx, entry.body, entry.revision, code)
                return registry.respond(ctx, *await registry.commit(ctx, marked, entry.revision), code)
            is_graceful = grace_period is not None
            body, revision = await registry.commit(
                ctx,
                marked if is_graceful and not (old.is_deleting and old.metadata.finalizers) else old,
                entry.revision,
                deletes=True,
            )
        if ctx.strategy.returns_deleted_object or ctx.request.view == "none":
            return registry.respond(ctx, body, revision)
        details = object_details(ctx.strategy.resource, old.metadata.name) | {"uid": old.metadata.uid}
        return Response(success(details=details), 200, revision, tuple(ctx.warnings))

    return await registry.guaranteed_update(ctx, try_write)


async def delete_collection(registry: Registry, ctx: RequestContext) -> Response:
    check_list_options(ctx.request)
    Selection(ctx)  # A bad selector is refused before the options of the deletion are read.
    options, page = _options(ctx), await registry.lister.page(ctx)

    async def delete_one(entry: Entry) -> int:
        request = replace(ctx.request, verb="delete", namespace=entry.key.namespace, name=entry.key.name, view="none")
        with suppress(NotFound):
            return (await delete(registry, dataclasses.replace(ctx, request=request), options)).revision
        return 0

    revision = 0
    for start in range(0, len(page.entries), _DELETED_AT_ONCE):
        revision = max(
            revision, *await asyncio.gather(*map(delete_one, page.entries[start : start + _DELETED_AT_ONCE]))
        )
    listed = [] if ctx.request.view == "none" else page.entries
    return registry.respond_with_list(ctx, listed, page.metadata, revision)


def success(**fields: Any) -> bytes:
    return encode({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success"} | fields)


def is_due(strategy: Strategy[Any], obj: Object) -> bool:
    """Whether an object has been deleted, and has nothing left to wait for."""
    return obj.is_deleting and not obj.metadata.deletion_grace_period_seconds and not strategy.is_held(obj)


def _options(ctx: RequestContext) -> DeleteOptions:
    lenient = dataclasses.replace(ctx, warnings=[]) if ctx.request.body else ctx  # Unknown fields pass in silence.
    try:
        options = decoding.decode(DeleteOptions, ctx.request.body or b"{}", lenient)
    except BadRequest as error:
        raise ApiError(f"cannot decode DeleteOptions: {error.message}") from None  # Kubernetes answers 500.
    if options.kind not in ("", "DeleteOptions"):
        raise ApiError(f'no kind "{options.kind}" is registered for version "{options.api_version}"')
    if ctx.strategy.propagation_warning and options.propagation_policy is None and options.orphan_dependents is None:
        ctx.warnings.append(ctx.strategy.propagation_warning)
    errors = [
        *validation.one_of(
            "propagationPolicy", options.propagation_policy, ("Foreground", "Background", "Orphan", "nil")
        ),
        *dry_run_errors(options.dry_run),
    ]
    if options.propagation_policy and options.orphan_dependents is not None:
        both = "orphanDependents and deletionPropagation cannot be both set"
        errors.append(validation.invalid("propagationPolicy", options.propagation_policy, both))
    if errors:
        raise Invalid.of("DeleteOptions", "meta.k8s.io", "", errors)
    return options


def _marked(strategy: Strategy[Any], obj: Object, options: DeleteOptions, now: float) -> Object:
    """The object with its deletionTimestamp and finalizers set. Deleting it again can only shorten the grace period."""
    meta, requested = obj.metadata, options.grace_period_seconds
    if requested is not None:
        requested = 1 if requested < 0 else requested
    if meta.deletion_timestamp is None:
        began, grace = now, min(strategy.grace_period(obj, requested) or 0, _LONGEST_GRACE)
    else:
        granted = meta.deletion_grace_period_seconds or 0
        if granted and (requested is None or requested >= granted):
            return obj
        began, grace = meta.deletion_timestamp.epoch - granted, min(granted, requested or 0)
    marked = with_metadata(
        obj,
        deletion_timestamp=time_of_second(int(began + grace)),
        deletion_grace_period_seconds=grace,
        generation=meta.generation + 1 if meta.generation and not obj.is_deleting else meta.generation,
        finalizers=_finalizers(strategy, obj, options),
    )
    result: Object = strategy.mark_deleting(marked)
    return result


def _finalizers(strategy: Strategy[Any], obj: Object, options: DeleteOptions) -> tuple[str, ...]:
    """The object's finalizers, with the one that tells the garbage collector the propagation policy."""
    current, policy = obj.metadata.finalizers, options.propagation_policy
    if options.orphan_dependents is not None:
        policy = "Orphan" if options.orphan_dependents else "Background"
    if policy not in _FINALIZER_OF:
        if ORPHAN_FINALIZER in current or FOREGROUND_FINALIZER in current:
            return current
        policy = strategy.default_propagation
    # The collector does not watch Events, so it would never let one go.
    wanted = None if strategy.stored_as == "events" else _FINALIZER_OF[policy or ""]
    kept = tuple(each for each in current if each == wanted or each not in _FINALIZER_OF.values())
    return (*kept, wanted) if wanted and wanted not in kept else kept

"""Get and list. Both are served from the watch cache, and never touch the store."""

from minikube_py.api.messages import Response
from minikube_py.api.meta.errors import NotFound
from minikube_py.apiserver.registry.lister import requested_revision
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.apiserver.registry.strategy import RequestContext, StoredSubresource


async def get(registry: Registry, ctx: RequestContext, subresource: StoredSubresource) -> Response:
    requested_revision(ctx.request, registry.storage)  # It refuses one that the cluster has not reached.
    if (entry := registry.watch_cache(ctx.strategy).get(ctx.key)) is None:
        raise NotFound.of(ctx.strategy.resource, ctx.request.name)
    [entry] = await ctx.strategy.converted([entry])
    if subresource.type is not None:
        subresource.check_get(ctx.strategy.load(entry.body))
    return registry.respond(ctx, entry.body, entry.revision, subresource=subresource)


async def list_objects(registry: Registry, ctx: RequestContext) -> Response:
    page = await registry.lister.page(ctx)
    entries = page.entries
    if (known := (ctx.request.parameters or {}).get("newerThan", "")).isdecimal():  # As mkp's controllers ask.
        revision = int(known[:20])
        entries = [entry for entry in entries if entry.revision > revision]
    return registry.respond_with_list(ctx, entries, page.metadata, page.revision)

"""The verbs, each written once for all kinds, as in Kubernetes' `endpoints/handlers`."""

from minikube_py.api.messages import Response
from minikube_py.api.meta.errors import MethodNotAllowed
from minikube_py.apiserver.handlers import creation, deletion, reads, updates
from minikube_py.apiserver.registry.registry import Registry, SubresourceHandler
from minikube_py.apiserver.registry.strategy import RequestContext, StoredSubresource, Subresource


async def serve(registry: Registry, ctx: RequestContext, subresource: Subresource) -> Response:
    if isinstance(subresource, SubresourceHandler):
        return await subresource.serve(registry, ctx)
    assert isinstance(subresource, StoredSubresource)
    match ctx.request.verb:
        case "get":
            return await reads.get(registry, ctx, subresource)
        case "list":
            return await reads.list_objects(registry, ctx)
        case "create":
            return await creation.create(registry, ctx, subresource)
        case "update":
            return await updates.update(registry, ctx, subresource)
        case "patch" if ctx.request.patch_type == "apply":
            return await updates.apply(registry, ctx, subresource)
        case "patch":
            return await updates.patch_object(registry, ctx, subresource)
        case "delete":
            return await deletion.delete(registry, ctx)
        case "deletecollection":
            return await deletion.delete_collection(registry, ctx)
    raise MethodNotAllowed.route()

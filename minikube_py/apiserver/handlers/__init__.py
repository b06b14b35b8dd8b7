"""The verbs, each written once for all kinds, as in Kubernetes' `endpoints/handlers`."""

from collections.abc import Awaitable

from minikube_py.api.messages import Response
from minikube_py.api.meta.errors import MethodNotAllowed
from minikube_py.apiserver.handlers import creation, deletion, reads, updates
from minikube_py.apiserver.registry.registry import Registry, SubresourceHandler
from minikube_py.apiserver.registry.strategy import RequestContext, StoredSubresource, Subresource


def serve(registry: Registry, ctx: RequestContext, subresource: Subresource) -> Awaitable[Response]:
    if isinstance(subresource, SubresourceHandler):
        return subresource.serve(registry, ctx)
    assert isinstance(subresource, StoredSubresource)
    match ctx.request.verb:
        case "get":
            return reads.get(registry, ctx, subresource)
        case "list":
            return reads.list_objects(registry, ctx)
        case "create":
            return creation.create(registry, ctx, subresource)
        case "update":
            return updates.update(registry, ctx, subresource)
        case "patch" if ctx.request.patch_type == "apply":
            return updates.apply(registry, ctx, subresource)
        case "patch":
            return updates.patch_object(registry, ctx, subresource)
        case "delete":
            return deletion.delete(registry, ctx)
        case "deletecollection":
            return deletion.delete_collection(registry, ctx)
    raise MethodNotAllowed.route()

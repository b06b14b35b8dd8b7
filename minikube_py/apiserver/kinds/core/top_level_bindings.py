"""The top-level `bindings`: an older address for pods/binding."""

from msgspec.structs import replace

from minikube_py.api.messages import Response
from minikube_py.api.meta.errors import BadRequest
from minikube_py.api.types.core_v1 import Binding, Pod
from minikube_py.apiserver import handlers
from minikube_py.apiserver.registry.registry import Registry, SubresourceHandler
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy


class _Forward(SubresourceHandler):
    name = ""
    verbs = ("create",)

    async def serve(self, registry: Registry, ctx: RequestContext) -> Response:
        pods = registry.catalog.lookup(Pod.RESOURCE.api_version, Pod.RESOURCE.plural)
        if not (name := ctx.strategy.decode(ctx.request.body, ctx).metadata.name):
            raise BadRequest("Name parameter required.")
        request = replace(ctx.request, resource=Pod.RESOURCE.plural, name=name, subresource="binding")
        return await handlers.serve(registry, RequestContext(ctx.user, request, pods), pods.routes["binding"])


class Bindings(Strategy[Binding]):
    type = Binding
    subresources = (_Forward(),)

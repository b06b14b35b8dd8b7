"""The top-level `bindings`: an older address for pods/binding."""

from msgspec.structs import replace

from minikube_py.api.errors import BadRequest
from minikube_py.api.messages import Response
from minikube_py.api.types.core_v1 import Binding, Pod
from minikube_py.apiserver.call import Call
from minikube_py.apiserver.endpoints import Endpoint
from minikube_py.apiserver.registry import Registry
from minikube_py.apiserver.strategy import Strategy


class _Forward(Endpoint):
    name = ""
    verbs = ("create",)

    async def serve(self, registry: Registry, call: Call) -> Response:
        pods = registry.catalog.lookup(Pod.RESOURCE.api_version, Pod.RESOURCE.plural)
        if not (name := call.strategy.decode(call.request.body, call).metadata.name):
            raise BadRequest("Name parameter required.")
        request = replace(call.request, resource=Pod.RESOURCE.plural, name=name, subresource="binding")
        return await pods.endpoints["binding"].serve(registry, Call(call.user, request, pods))


class Bindings(Strategy[Binding]):
    type = Binding
    subresources = (_Forward(),)

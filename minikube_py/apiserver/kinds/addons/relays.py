"""Relays: how a node agent opens its connection to the API server, and answers requests on it."""

from minikube_py.api.addons.mkp_v1 import Relay
from minikube_py.api.messages import Response
from minikube_py.api.meta.errors import BadRequest
from minikube_py.apiserver.encoding import decoding
from minikube_py.apiserver.registry.registry import Registry, SubresourceHandler
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy


class _Connect(SubresourceHandler):
    name = ""
    verbs = ("create", "update")

    async def serve(self, registry: Registry, ctx: RequestContext) -> Response:
        if ctx.request.dry_run:
            raise BadRequest("dryRun is not supported for relays")
        piece = decoding.decode(Relay, ctx.request.body, ctx)
        if ctx.request.verb == "create":
            return Response(b"", stream=registry.kubelets.connect(piece.data.decode(errors="replace")))
        return Response(b"{}", 200 if registry.kubelets.deliver(ctx.request.name, piece) else 202)


class Relays(Strategy[Relay]):
    type = Relay
    subresources = (_Connect(),)

"""Relays: the node agents' side of the switchboard."""

from minikube_py.api.addons.mkp_v1 import Relay
from minikube_py.api.errors import BadRequest
from minikube_py.api.messages import Response
from minikube_py.apiserver import bodies
from minikube_py.apiserver.call import Call
from minikube_py.apiserver.endpoints import Endpoint
from minikube_py.apiserver.registry import Registry
from minikube_py.apiserver.strategy import Strategy


class _Connect(Endpoint):
    name = ""
    verbs = ("create", "update")

    async def serve(self, registry: Registry, call: Call) -> Response:
        if call.request.dry_run:
            raise BadRequest("dryRun is not supported for relays")
        piece = bodies.decode(Relay, call.request.body, call)
        if call.request.verb == "create":
            return Response(b"", stream=registry.switchboard.connect(piece.data.decode(errors="replace")))
        await registry.switchboard.deliver(call.request.name, piece)
        return Response(b"{}")


class Relays(Strategy[Relay]):
    type = Relay
    subresources = (_Connect(),)

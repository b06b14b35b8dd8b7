"""Kinds that are never stored: creating one asks a question, and the reply holds the answer."""

from collections.abc import Callable
from typing import Any

from minikube_py.api.codec import encode
from minikube_py.api.messages import Response
from minikube_py.api.objects import ObjectT
from minikube_py.apiserver.call import Call
from minikube_py.apiserver.endpoints import Endpoint
from minikube_py.apiserver.preconditions import addressed
from minikube_py.apiserver.registry import Registry
from minikube_py.apiserver.strategy import Strategy


class Reviews(Strategy[ObjectT]):
    def __init__(self, kind: type[ObjectT], answer: Callable[[Registry, Call, ObjectT], ObjectT]) -> None:
        self.type = kind
        self.subresources = (_Question(answer),)


class _Question(Endpoint):
    name = ""
    verbs = ("create",)

    def __init__(self, answer: Callable[[Registry, Call, Any], Any]) -> None:
        self._answer = answer

    async def serve(self, registry: Registry, call: Call) -> Response:
        review = addressed(call, call.strategy.decode(call.request.body, call))
        return Response(encode(self._answer(registry, call, review)), 201, warnings=tuple(call.warnings))

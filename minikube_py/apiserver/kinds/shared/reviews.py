"""Review kinds, such as TokenReview, which are never stored: the response to a create holds the answer."""

from collections.abc import Callable
from typing import Any

from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import Response
from minikube_py.api.meta.errors import NotAcceptable
from minikube_py.api.meta.objects import ObjectT
from minikube_py.apiserver.handlers.creation import posted, with_creator_as_manager
from minikube_py.apiserver.registry.registry import Registry, SubresourceHandler
from minikube_py.apiserver.registry.strategy import MainResource, RequestContext, Strategy


class Reviews(Strategy[ObjectT]):
    def __init__(self, kind: type[ObjectT], answer: Callable[[Registry, RequestContext, ObjectT], ObjectT]) -> None:
        self.type = kind
        self.subresources = (_CreateReview(answer),)


class _CreateReview(SubresourceHandler):
    name = ""
    verbs = ("create",)

    def __init__(self, answer: Callable[[Registry, RequestContext, Any], Any]) -> None:
        self._answer = answer

    async def serve(self, registry: Registry, ctx: RequestContext) -> Response:
        review = with_creator_as_manager(registry, ctx, MainResource(), posted(registry, ctx, ctx.strategy.type))
        review = await registry.admission.admit(ctx, review)
        if ctx.request.view == "table":
            raise NotAcceptable(
                f"the resource {ctx.strategy.resource.full_name} does not support being converted to a Table"
            )
        return Response(encode(self._answer(registry, ctx, review)), 201, warnings=tuple(ctx.warnings))

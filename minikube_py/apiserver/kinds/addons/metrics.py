"""PodMetrics and NodeMetrics. None is stored: the node agents are asked each time."""

import asyncio
from typing import Any

from msgspec.structs import replace

from minikube_py.api.addons.metrics_v1beta1 import NodeMetrics, PodMetrics
from minikube_py.api.encoding.codec import encode, strict_decoder
from minikube_py.api.kubelet import MetricsRequest
from minikube_py.api.messages import Response
from minikube_py.api.meta.errors import NotFound
from minikube_py.api.meta.quantity import Quantity
from minikube_py.apiserver.encoding.tables import Column
from minikube_py.apiserver.registry.kubelet_connections import KubeletConnection
from minikube_py.apiserver.registry.registry import Registry, SubresourceHandler
from minikube_py.apiserver.registry.selection import Selection
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy
from minikube_py.apiserver.storage.watch_cache import Entry


class _ReadMetrics(SubresourceHandler):
    name = ""
    verbs = ("get", "list")

    async def serve(self, registry: Registry, ctx: RequestContext) -> Response:
        request, kind, selection = ctx.request, ctx.strategy.type, Selection(ctx)
        metrics_request = MetricsRequest(
            of_nodes=kind is NodeMetrics, namespace=request.namespace, label_selector=request.label_selector
        )

        async def ask(connection: KubeletConnection) -> Any:
            return strict_decoder(list[kind])(b"".join([piece async for piece in connection.ask(metrics_request)]))  # type: ignore[valid-type]

        # An agent that has gone or is paused loses only its own nodes' metrics.
        answers = await asyncio.gather(*map(ask, registry.kubelets.connected()), return_exceptions=True)
        failures = [each for each in answers if isinstance(each, BaseException)]
        if len(failures) == len(answers):
            raise failures[0]
        measured = {each.key: each for found in answers if not isinstance(found, BaseException) for each in found}
        entries = (Entry(key, 0, encode(measured[key]), 0) for key in sorted(measured))
        selected = list(filter(selection.matches, entries))
        if request.verb == "list":
            return registry.respond_with_list(ctx, selected, {}, 0)
        if not selected:
            raise NotFound.of(replace(kind.RESOURCE, plural=kind.RESOURCE.kind.lower()), str(ctx.key))
        return registry.respond(ctx, selected[0].body, 0)


def _pod_total(pod: PodMetrics, resource: str) -> Quantity:
    milli = sum(each.usage[resource].milli for each in pod.containers if resource in each.usage)
    return Quantity.from_milli(milli, binary=resource == "memory")


_WINDOW = Column[Any]("Window", lambda measured: measured.window, format="duration")


class PodUsage(Strategy[PodMetrics]):
    type = PodMetrics
    subresources = (_ReadMetrics(),)
    columns = (
        Column("cpu", lambda pod: _pod_total(pod, "cpu"), format="quantity"),
        Column("memory", lambda pod: _pod_total(pod, "memory"), format="quantity"),
        _WINDOW,
    )


class NodeUsage(Strategy[NodeMetrics]):
    type = NodeMetrics
    subresources = (_ReadMetrics(),)
    columns = (
        Column("cpu", lambda node: node.usage.get("cpu"), format="quantity"),
        Column("memory", lambda node: node.usage.get("memory"), format="quantity"),
        _WINDOW,
    )

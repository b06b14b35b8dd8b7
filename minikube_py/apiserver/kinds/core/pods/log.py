"""pods/log. The text comes from the node agent that runs the pod."""

from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress

from minikube_py.api.kubelet import LogRequest
from minikube_py.api.messages import TEXT, Response
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import BadRequest, Invalid, NotFound, Unavailable
from minikube_py.api.meta.times import Time
from minikube_py.api.types.core_v1 import Node, Pod
from minikube_py.apiserver.handlers.options import flag, integer
from minikube_py.apiserver.registry.registry import Registry, SubresourceHandler
from minikube_py.apiserver.registry.strategy import RequestContext

_LEAST = {"tailLines": 0, "limitBytes": 1, "sinceSeconds": 1}


class Log(SubresourceHandler):
    name = "log"
    verbs = ("get",)

    async def serve(self, registry: Registry, ctx: RequestContext) -> Response:
        options = ctx.request.parameters or {}
        try:
            numbers = {name: integer(options[name]) for name in _LEAST if options.get(name)}
            since = Time(options["sinceTime"]).epoch if options.get("sinceTime") else 0.0
        except ValueError as error:
            raise BadRequest(str(error)) from None
        if errors := list(_option_errors(options, numbers)):
            raise Invalid.of("PodLogOptions", "", ctx.request.name, errors)
        if (pod := registry.storage.find(Pod, ctx.request.name, ctx.request.namespace)) is None:
            raise NotFound.of(Pod.RESOURCE, ctx.request.name)
        wanted = LogRequest(
            pod=pod.key,
            uid=pod.metadata.uid,
            container=chosen_container(pod, options.get("container", "")),
            follow=flag(options.get("follow", "false")),
            previous=flag(options.get("previous", "false")),
            timestamps=flag(options.get("timestamps", "false")),
            since=registry.clock.now() - numbers["sinceSeconds"] if "sinceSeconds" in numbers else since,
            tail_lines=numbers.get("tailLines"),
        )
        if not pod.spec.node_name:
            return Response(b"", 204, content_type=TEXT)
        text = _text(registry, wanted, pod.spec.node_name, numbers.get("limitBytes"))
        if wanted.follow:
            return Response(b"", content_type=TEXT, stream=text)
        return Response(b"".join([piece async for piece in text]), content_type=TEXT)


async def _text(registry: Registry, wanted: LogRequest, node: str, limit: int | None) -> AsyncGenerator[bytes, None]:
    for connection in registry.kubelets.of_node(registry.storage.find(Node, node)):
        with suppress(NotFound):
            async with aclosing(connection.ask(wanted)) as pieces:
                async for piece in pieces:
                    yield piece[:limit]
                    if limit is not None and (limit := limit - len(piece)) <= 0:
                        break
            return
    raise Unavailable(f'the node "{node}" does not answer')


def _option_errors(options: Mapping[str, str], numbers: Mapping[str, int]) -> check.Errors:
    for name, number in numbers.items():
        if number < _LEAST[name]:
            yield check.invalid(name, number, f"must be greater than {'' if _LEAST[name] else 'or equal to '}0")
    if "sinceSeconds" in numbers and options.get("sinceTime"):
        yield check.forbidden("[]", "at most one of `sinceTime` or `sinceSeconds` may be specified")
    if options.get("stream"):
        yield check.forbidden("stream", "may not be specified")


def chosen_container(pod: Pod, wanted: str) -> str:
    spec, name = pod.spec, pod.metadata.name
    known = [each.name for each in spec.init_containers + spec.containers]
    known += [each.name for each in spec.ephemeral_containers]
    if wanted and wanted not in known:
        raise BadRequest(f"container {wanted} is not valid for pod {name}")
    if not wanted and len(spec.containers) > 1:
        raise BadRequest(f"a container name must be specified for pod {name}, choose one of: [{' '.join(known)}]")
    return wanted or spec.containers[0].name

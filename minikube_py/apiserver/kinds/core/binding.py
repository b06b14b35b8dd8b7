"""pods/binding, through which a scheduler assigns a pod to a node, and its older top-level form `bindings`."""

from msgspec.structs import replace

from minikube_py.api.messages import Response
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import ApiError, BadRequest, Conflict, NotFound
from minikube_py.api.meta.objects import with_condition, with_metadata
from minikube_py.api.types.core_v1 import Binding, Pod, PodCondition
from minikube_py.apiserver import handlers
from minikube_py.apiserver.handlers.creation import posted
from minikube_py.apiserver.handlers.deletion import success
from minikube_py.apiserver.handlers.preconditions import check_name_parameter, check_preconditions
from minikube_py.apiserver.registry.registry import Registry, SubresourceHandler
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy
from minikube_py.apiserver.storage.watch_cache import Entry

_BINDINGS = replace(Pod.RESOURCE, plural="pods/binding")


class Bind(SubresourceHandler):
    name = "binding"
    verbs = ("create",)
    type = Binding

    async def serve(self, registry: Registry, ctx: RequestContext) -> Response:
        binding = posted(registry, ctx, Binding)
        if binding.metadata.name != ctx.request.name:
            raise BadRequest("name in URL does not match name in Binding object")
        binding = await registry.admission.admit(ctx, binding)
        if errors := list(map(str, _errors(binding))):  # Kubernetes answers these with a 500.
            raise ApiError(errors[0] if len(errors) == 1 else f"[{', '.join(errors)}]")

        async def try_write(entry: Entry | None) -> Response:
            if entry is None:
                raise NotFound.of(Pod.RESOURCE, ctx.request.name)
            pod = ctx.strategy.load(entry.body)
            check_preconditions(ctx, pod, binding.metadata.uid, binding.metadata.resource_version)
            if why := _why_not_bindable(pod):
                raise Conflict.of(_BINDINGS, pod.metadata.name, f"pod {pod.metadata.name} {why}")
            scheduled = PodCondition(
                type="PodScheduled", status="True", last_transition_time=registry.clock.timestamp()
            )
            _, revision = await registry.commit(ctx, _bound(pod, binding, scheduled), entry.revision)
            body = b"" if ctx.request.view == "none" else success(code=201)
            return Response(body, 201, revision, tuple(ctx.warnings))

        return await registry.guaranteed_update(ctx, try_write)


def _errors(binding: Binding) -> check.Errors:
    yield from check.one_of("target.kind", binding.target.kind or None, ("Node", "<empty>"))
    if not binding.target.name:
        yield check.required("target.name")


def _why_not_bindable(pod: Pod) -> str:
    if pod.is_deleting:
        return "is being deleted, cannot be assigned to a host"
    if pod.spec.node_name:
        return f'is already assigned to node "{pod.spec.node_name}"'
    return "has non-empty .spec.schedulingGates" if pod.spec.scheduling_gates else ""


def _bound(pod: Pod, binding: Binding, scheduled: PodCondition) -> Pod:
    if binding.metadata.annotations:
        pod = with_metadata(pod, annotations=pod.metadata.annotations | binding.metadata.annotations)
    return replace(
        pod,
        spec=replace(pod.spec, node_name=binding.target.name),
        status=replace(pod.status, conditions=with_condition(pod.status.conditions, scheduled)),
    )


class _ForwardToPod(SubresourceHandler):
    name = ""
    verbs = ("create",)

    async def serve(self, registry: Registry, ctx: RequestContext) -> Response:
        pods = registry.catalog.lookup(Pod.RESOURCE.api_version, Pod.RESOURCE.plural)
        check_name_parameter(name := posted(registry, ctx, Binding).metadata.name)
        request = replace(ctx.request, resource=Pod.RESOURCE.plural, name=name, subresource="binding")
        return await handlers.serve(registry, RequestContext(ctx.user, request, pods), pods.routes["binding"])


class Bindings(Strategy[Binding]):
    type = Binding
    subresources = (_ForwardToPod(),)

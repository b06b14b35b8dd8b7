"""ComponentStatuses. None is stored: each is worked out when it is asked for."""

from contextlib import suppress

from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import Response
from minikube_py.api.meta.errors import NotFound
from minikube_py.api.meta.resources import Key
from minikube_py.api.types.coordination_v1 import Lease
from minikube_py.api.types.core_v1 import ComponentCondition, ComponentStatus
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.apiserver.encoding.tables import Column
from minikube_py.apiserver.registry.presenter import Presenter
from minikube_py.apiserver.registry.registry import Registry, SubresourceHandler
from minikube_py.apiserver.registry.selection import Selection
from minikube_py.apiserver.registry.strategy import RequestContext, Strategy
from minikube_py.apiserver.storage.watch_cache import Entry
from minikube_py.store.contract import CompareFailed, StoreError


class _Probe(SubresourceHandler):
    name = ""
    verbs = ("get", "list")

    async def serve(self, registry: Registry, ctx: RequestContext) -> Response:
        problems = _leader_problems(registry) | {"etcd-0": await _store_problem(registry, ctx)}
        entries = (Entry(Key("", name), 0, encode(_status(name, problem)), 0) for name, problem in problems.items())
        selected = list(filter(Selection(ctx).matches, entries))
        presenter = Presenter(ctx, registry.clock)
        if ctx.request.verb == "list":
            return Response(presenter.many(selected, {}), warnings=tuple(ctx.warnings))
        if not selected:
            raise NotFound.of(ComponentStatus.RESOURCE, ctx.request.name)
        return registry.respond(ctx, selected[0].body, 0)


async def _store_problem(registry: Registry, ctx: RequestContext) -> str:
    """Probes the store with a write whose comparison must fail, and which so changes nothing."""
    nowhere = registry.watch_cache(ctx.strategy)
    try:
        with suppress(CompareFailed):
            await registry.storage.commit(nowhere, Key("", "probe"), b"", previous=1, writer=ctx.writer, deletes=True)
    except StoreError as error:
        return str(error)
    return ""


def _leader_problems(registry: Registry) -> dict[str, str]:
    """Judges each component by its leader's lease, since the server does not connect to components."""
    problems = {}
    for name in ("controller-manager", "scheduler"):
        if lease := registry.storage.find(Lease, f"kube-{name}", "kube-system"):
            renewed, seconds = lease.spec.renew_time, lease.spec.lease_duration_seconds or 0
            is_fresh = renewed is not None and registry.clock.now() <= renewed.epoch + seconds
            problems[name] = "" if is_fresh else f"the lease kube-system/kube-{name} has expired"
    return problems


def _status(name: str, problem: str) -> ComponentStatus:
    healthy = ComponentCondition(type="Healthy", status=str(not problem), message=problem or "ok")
    return ComponentStatus(metadata=ObjectMeta(name=name), conditions=(healthy,))


class ComponentStatuses(Strategy[ComponentStatus]):
    type = ComponentStatus
    subresources = (_Probe(),)
    deprecation = "v1 ComponentStatus is deprecated in v1.19+"
    columns = (
        Column("Status", lambda component: "Healthy" if component.conditions[0].status == "True" else "Unhealthy"),
        Column("Message", lambda component: component.conditions[0].message),
        Column("Error", lambda component: component.conditions[0].error),
    )

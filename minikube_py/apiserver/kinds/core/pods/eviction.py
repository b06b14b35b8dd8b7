"""pods/eviction: a deletion that respects the pod's disruption budget."""

from msgspec.structs import replace

from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import Response
from minikube_py.api.meta import validation as check
from minikube_py.api.meta.errors import ApiError, BadRequest, Cause, NotFound, TooManyRequests
from minikube_py.api.meta.objects import find_condition
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.rules.disruption import DISRUPTION_ALLOWED, SYNC_FAILED, as_disruption_target, with_allowance
from minikube_py.api.rules.pods import is_active, is_ready
from minikube_py.api.types.core_v1 import Pod
from minikube_py.api.types.meta_v1 import DeleteOptions, Preconditions
from minikube_py.api.types.policy_v1 import Eviction
from minikube_py.api.types.policy_v1 import PodDisruptionBudget as Budget
from minikube_py.apiserver.handlers import deletion
from minikube_py.apiserver.handlers.creation import posted
from minikube_py.apiserver.handlers.preconditions import check_before_delete
from minikube_py.apiserver.registry.registry import Registry, SubresourceHandler
from minikube_py.apiserver.registry.strategy import RequestContext
from minikube_py.apiserver.storage.watch_cache import Entry

_RETRY_SECONDS = 10


class Evict(SubresourceHandler):
    name = "eviction"
    verbs = ("create",)
    type = Eviction

    async def serve(self, registry: Registry, ctx: RequestContext) -> Response:
        eviction = posted(registry, ctx, Eviction)
        if eviction.metadata.name != ctx.request.name:
            raise BadRequest("name in URL does not match name in Eviction object")
        eviction = await registry.admission.admit(ctx, eviction)
        options = replace(eviction.delete_options or DeleteOptions(), kind="")
        if options.ignore_store_read_error_with_cluster_breaking_potential:
            path = "deleteOptions.ignoreStoreReadErrorWithClusterBreakingPotential"
            why = "can not be set for pod eviction, try after removing the option"
            check.refuse(eviction, [check.invalid(path, True, why)])
        if ctx.request.dry_run and options.dry_run not in ((), ("All",)):
            both = f"[All] and [{' '.join(options.dry_run)}]"
            raise ApiError(f"Non-matching dry-run options in request and content: {both}")
        if (pod := registry.storage.find(Pod, ctx.request.name, ctx.request.namespace)) is None:
            raise NotFound.of(Pod.RESOURCE, ctx.request.name)
        if budget := _budget_of(registry, pod):
            _uses_disruption(budget, pod)
        # A dry run first, so that a delete which would be refused spends none of the budget.
        revision = await _delete(registry, ctx, options, dry_run=True)
        if not (ctx.request.dry_run or options.dry_run):
            same_pod = Preconditions(uid=pod.metadata.uid)
            if budget:
                await _decrement_budget(registry, ctx, budget, pod)
            await _mark_disrupted(registry, ctx, same_pod)
            revision = await _delete(registry, ctx, replace(options, preconditions=same_pod), dry_run=False)
        body = b"" if ctx.request.view == "none" else deletion.success(code=201)
        return Response(body, 201, revision, tuple(ctx.warnings))


def _budget_of(registry: Registry, pod: Pod) -> Budget | None:
    if not is_active(pod) or pod.status.phase == "Pending":
        return None
    budgets = registry.storage.find_all(Budget, pod.metadata.namespace)
    covering = [each for each in budgets if Selector.of(each.spec.selector).matches(pod.metadata.labels)]
    if len(covering) > 1:
        raise ApiError(
            "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support."
        )
    return covering[0] if covering else None


def _uses_disruption(budget: Budget, pod: Pod) -> bool:
    """Whether the eviction uses up one of the allowed disruptions. Raises if the budget forbids it."""
    status, name = budget.status, budget.metadata.name
    is_healthy = status.current_healthy >= status.desired_healthy > 0
    if not is_ready(pod) and (is_healthy or budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"):
        return False
    if status.observed_generation < budget.metadata.generation:
        raise _refusal(f"{name} is still being processed by the server.", retryAfterSeconds=_RETRY_SECONDS)
    if status.disruptions_allowed > 0:
        return True
    condition = find_condition(status.conditions, DISRUPTION_ALLOWED)
    if condition and condition.reason == SYNC_FAILED:
        raise _refusal(f"{name} cannot be worked out: {condition.message}")
    raise _refusal(f"{name} needs {status.desired_healthy} healthy pods and has {status.current_healthy} currently")


def _refusal(why: str, **details: int) -> TooManyRequests:
    cause = Cause("DisruptionBudget", "", f"The disruption budget {why}")
    return TooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", details, [cause])


async def _decrement_budget(registry: Registry, ctx: RequestContext, budget: Budget, pod: Pod) -> None:
    """Takes one disruption from the budget by compare-and-put, so that concurrent evictions never overrun it."""
    strategy = registry.catalog.lookup(Budget.RESOURCE.api_version, Budget.RESOURCE.plural)
    where = {"namespace": budget.metadata.namespace, "name": budget.metadata.name, "subresource": "status"}
    write = RequestContext(
        ctx.user, Budget.RESOURCE.request("update", view="none", agent=ctx.request.agent, **where), strategy
    )

    async def try_write(entry: Entry | None) -> None:
        if entry is None or not _uses_disruption(current := strategy.load(entry.body), pod):
            return
        status, now = current.status, registry.clock.timestamp()
        status = replace(status, disrupted_pods=status.disrupted_pods | {pod.metadata.name: now})
        spent = with_allowance(replace(current, status=status), status.disruptions_allowed - 1, now)
        await registry.commit(write, spent, entry.revision)

    await registry.guaranteed_update(write, try_write)


async def _mark_disrupted(registry: Registry, ctx: RequestContext, same_pod: Preconditions) -> None:
    async def try_write(entry: Entry | None) -> None:
        if entry is None:
            raise NotFound.of(Pod.RESOURCE, ctx.request.name)
        pod = ctx.strategy.load(entry.body)
        check_before_delete(ctx, pod, same_pod)
        marked = as_disruption_target(
            pod, "EvictionByEvictionAPI", "Eviction API: evicting", registry.clock.timestamp()
        )
        if marked != pod:
            await registry.commit(ctx, marked, entry.revision)

    await registry.guaranteed_update(ctx, try_write)


async def _delete(registry: Registry, ctx: RequestContext, options: DeleteOptions, *, dry_run: bool) -> int:
    request = replace(ctx.request, verb="delete", subresource="", body=encode(options), view="none", dry_run=dry_run)
    return (
        await deletion.delete(registry, RequestContext(ctx.user, request, ctx.strategy, skips_admission=True))
    ).revision

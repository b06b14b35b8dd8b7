"""pods/eviction: a deletion that respects the pod's disruption budget."""

from msgspec.structs import replace

from minikube_py.api.codec import encode
from minikube_py.api.disruption import DISRUPTION_ALLOWED, SYNC_FAILED, as_disruption_target, with_allowance
from minikube_py.api.errors import ApiError, BadRequest, Cause, NotFound, TooManyRequests
from minikube_py.api.messages import Response
from minikube_py.api.objects import find_condition
from minikube_py.api.pods import is_active, is_ready
from minikube_py.api.selectors import Selector
from minikube_py.api.types.core_v1 import Pod
from minikube_py.api.types.meta_v1 import DeleteOptions, Preconditions
from minikube_py.api.types.policy_v1 import Eviction
from minikube_py.api.types.policy_v1 import PodDisruptionBudget as Budget
from minikube_py.apiserver import bodies, deletion
from minikube_py.apiserver.cache import Entry
from minikube_py.apiserver.call import Call
from minikube_py.apiserver.endpoints import Endpoint
from minikube_py.apiserver.preconditions import check_before_delete
from minikube_py.apiserver.registry import Registry

_RETRY_SECONDS = 10


class Evict(Endpoint):
    name = "eviction"
    verbs = ("create",)
    type = Eviction

    async def serve(self, registry: Registry, call: Call) -> Response:
        eviction = bodies.decode(Eviction, call.request.body, call)
        if eviction.metadata.name != call.request.name:
            raise BadRequest("name in URL does not match name in Eviction object")
        eviction = await registry.admission.admit(call, eviction)
        if (pod := registry.find(Pod, call.request.name, call.request.namespace)) is None:
            raise NotFound.of(Pod.RESOURCE, call.request.name)
        options = eviction.delete_options or DeleteOptions()
        if budget := _budget_of(registry, pod):
            _must_pay(budget, pod)
        # A rehearsal, so that a delete which would be refused spends none of the budget.
        revision = await _delete(registry, call, options, dry_run=True)
        if not (call.request.dry_run or options.dry_run):
            same_pod = Preconditions(uid=pod.metadata.uid)
            if budget:
                await _spend(registry, call, budget, pod)
            await _mark(registry, call, same_pod)
            revision = await _delete(registry, call, replace(options, preconditions=same_pod), dry_run=False)
        body = b"" if call.request.view == "none" else deletion.success(code=201)
        return Response(body, 201, revision, tuple(call.warnings))


def _budget_of(registry: Registry, pod: Pod) -> Budget | None:
    if not is_active(pod) or pod.status.phase == "Pending":
        return None
    budgets = registry.find_all(Budget, pod.metadata.namespace)
    covering = [each for each in budgets if Selector.of(each.spec.selector).matches(pod.metadata.labels)]
    if len(covering) > 1:
        raise ApiError(
            "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support."
        )
    return covering[0] if covering else None


def _must_pay(budget: Budget, pod: Pod) -> bool:
    """Whether the eviction uses up one of the allowed disruptions. Raises if the budget forbids it."""
    status, name = budget.status, budget.metadata.name
    is_whole = status.current_healthy >= status.desired_healthy > 0
    if not is_ready(pod) and (is_whole or budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"):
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


async def _spend(registry: Registry, call: Call, budget: Budget, pod: Pod) -> None:
    """By compare-and-put, so that evictions which arrive together never overrun the budget."""
    strategy = registry.catalog.lookup(Budget.RESOURCE.api_version, Budget.RESOURCE.plural)
    where = {"namespace": budget.metadata.namespace, "name": budget.metadata.name, "subresource": "status"}
    write = Call(call.user, Budget.RESOURCE.request("update", view="none", agent=call.writer, **where), strategy)

    async def attempt(entry: Entry | None) -> None:
        if entry is None or not _must_pay(current := strategy.load(entry.body), pod):
            return
        status, now = current.status, registry.clock.timestamp()
        status = replace(status, disrupted_pods=status.disrupted_pods | {pod.metadata.name: now})
        spent = with_allowance(replace(current, status=status), status.disruptions_allowed - 1, now)
        await registry.commit(write, spent, entry.revision)

    await registry.until_committed(write, attempt)


async def _mark(registry: Registry, call: Call, same_pod: Preconditions) -> None:
    async def attempt(entry: Entry | None) -> None:
        if entry is None:
            raise NotFound.of(Pod.RESOURCE, call.request.name)
        pod = call.strategy.load(entry.body)
        check_before_delete(call, pod, same_pod)
        marked = as_disruption_target(
            pod, "EvictionByEvictionAPI", "Eviction API: evicting", registry.clock.timestamp()
        )
        if marked != pod:
            await registry.commit(call, marked, entry.revision)

    await registry.until_committed(call, attempt)


async def _delete(registry: Registry, call: Call, options: DeleteOptions, *, dry_run: bool) -> int:
    request = replace(call.request, verb="delete", subresource="", body=encode(options), view="none", dry_run=dry_run)
    return (await deletion.delete(registry, Call(call.user, request, call.strategy, skips_admission=True))).revision

"""Drains each node in turn, and finds the budgets that block that and the pods that then have nowhere to go."""

from collections.abc import Iterator, Mapping

from minikube_py.actions.nodes import cordon_node, evict, pods_to_evict, uncordon_node
from minikube_py.actions.targets import Target
from minikube_py.api.meta.errors import ApiError, Conflict, NotFound, TooManyRequests
from minikube_py.api.meta.objects import controller_of
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.rules.pods import is_active, is_ready
from minikube_py.api.types.core_v1 import Node, Pod
from minikube_py.api.types.policy_v1 import PodDisruptionBudget
from minikube_py.check.diagnosis import Diagnosis
from minikube_py.check.findings import Finding, about, error, warning
from minikube_py.check.trial import Trial
from minikube_py.explain.why import examine
from minikube_py.explain.why.facts import Cause, Facts


async def drain_each_node(trial: Trial, before: Mapping[Target, Diagnosis]) -> list[Finding]:
    """Only what was sound `before` is reported, and each field once, at the first node that shows it."""
    client, findings = trial.cluster.client, dict[tuple[str, str, int], Finding]()
    sound = {key: each.manifest for key, each in before.items() if not each.is_unfinished}
    workloads = {key: each for key, each in sound.items() if key.resource.group == "apps"}
    for node in (await client.list(Node)).items:
        name, facts = node.metadata.name, trial.facts()
        pods = list(filter(is_active, await pods_to_evict(client, name, force=True)))
        owners = {pod.key: await _manifest_of(pod, facts, sound) for pod in pods}
        if not any(owners.values()):
            continue
        was_open = await cordon_node(client, name)
        refused: list[tuple[Pod, ApiError]] = []
        after: dict[Target, Diagnosis] = {}
        left = pods
        while left:  # A budget lets the next pod go once the last one's replacement is ready.
            refused = [(pod, refusal) for pod in left if (refusal := await _evict(trial, pod))]
            after = await trial.wait_for(workloads, at_least=0)
            left = [pod for pod, _ in refused] if len(refused) < len(left) else []
        found = [
            it for each in after.values() for it in each.findings(f"while {name} is drained, ") if each.is_unfinished
        ]
        for pod in pods:
            if (owner := owners[pod.key]) and not controller_of(pod):
                problem = f"no controller would replace it, so a drain of {name} needs --force and ends it for good"
                found.append(warning(about(sound[owner], (), problem)))
        for pod, refusal in refused:
            # If its replacements have nowhere to go, that is the cause, and not the budget.
            if (owner := owners[pod.key]) and not (owner in after and after[owner].is_unfinished):
                found += await _blocked(pod, refusal, owner, trial.facts(), before)
        for each in found:
            findings.setdefault((each.object, each.file, each.line), each)
        if was_open:
            await uncordon_node(client, name)
        await trial.wait_for(workloads, at_least=0)
    reported = {(it.object, it.file, it.line) for each in before.values() for it in each.findings()}
    return [each for place, each in findings.items() if place not in reported]


async def _evict(trial: Trial, pod: Pod) -> ApiError | None:
    try:
        await evict(trial.cluster.client, pod)
    except (NotFound, Conflict):
        return None
    except ApiError as refusal:
        return refusal
    return None


async def _manifest_of(pod: Pod, facts: Facts, manifests: Mapping[Target, object]) -> Target | None:
    """The checked object that the pod is, or that it belongs to."""
    target = Target(Pod.RESOURCE, pod.metadata.namespace, pod.metadata.name)
    for _ in range(3):  # A pod, its ReplicaSet, and their Deployment.
        if target in manifests:
            return target
        found = await facts.find(target.resource, target.name, target.namespace)
        owners = [each for each in found.metadata.get("ownerReferences", ()) if each.get("controller")] if found else []
        if not owners or not (resource := facts.discovery.find_kind(owners[0]["apiVersion"], owners[0]["kind"])):
            break
        target = Target(resource, target.namespace, owners[0]["name"])
    return None


async def _blocked(
    pod: Pod, refusal: ApiError, owner: Target, facts: Facts, before: Mapping[Target, Diagnosis]
) -> list[Finding]:
    blocks = f"blocks the drain of {pod.spec.node_name}"
    pods = await facts.all(Pod, pod.metadata.namespace)
    budgets = list(_budgets_of(pod, await facts.all(PodDisruptionBudget, pod.metadata.namespace)))
    for budget in reversed(budgets):
        target = Target(PodDisruptionBudget.RESOURCE, *budget.key)
        selector = Selector.of(budget.spec.selector)
        if any(selector.matches(it.metadata.labels) and is_active(it) and not is_ready(it) for it in pods):
            return []  # The budget has no room since other pods are broken, which has been reported.
        cause = Cause(f"cannot be applied: {refusal.message}", "", path=("spec", "selector"))
        if isinstance(refusal, TooManyRequests) and (obj := await facts.find(target.resource, *reversed(budget.key))):
            cause = next(iter([each async for each in examine(obj, facts) if isinstance(each, Cause)]), cause)
        if target in before:
            return [error(about(before[target].manifest, cause.path, f"it {blocks}, as it {cause.problem}"))]
        if budget is budgets[0]:
            problem = f'the PodDisruptionBudget "{target.name}" {blocks}, as it {cause.problem}'
            return [error(about(before[owner].manifest, ("spec", "replicas"), problem))]
    return [error(about(before[owner].manifest, (), f"its pod {blocks}: {refusal.message}"))]


def _budgets_of(pod: Pod, budgets: list[PodDisruptionBudget]) -> Iterator[PodDisruptionBudget]:
    return (each for each in budgets if Selector.of(each.spec.selector).matches(pod.metadata.labels))

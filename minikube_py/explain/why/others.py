"""Examines deletions, and every kind other than pods and workloads."""

from minikube_py.actions.rollout import condition
from minikube_py.actions.targets import reference
from minikube_py.api.addons.watchers_v1 import LOCAL, Interception
from minikube_py.api.meta.objects import FOREGROUND_FINALIZER, ORPHAN_FINALIZER, find_condition
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.rules.pod_dependencies import volume_dependencies
from minikube_py.api.rules.pods import is_finished
from minikube_py.api.rules.volumes import CLAIM_PROTECTION, can_provision, class_of, matches, waits_for_consumer
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.core_v1 import Node, PersistentVolume, PersistentVolumeClaim, Pod, Service
from minikube_py.api.types.policy_v1 import PodDisruptionBudget
from minikube_py.api.types.storage_v1 import StorageClass
from minikube_py.explain.why import workloads
from minikube_py.explain.why.facts import ApiObject, Cause, Examiner, Facts, Results
from minikube_py.explain.why.pods import behavior_remedy, node_problem, node_problem_of

# The kinds that are examined for a namespace. Other objects are reached through them.
_TOP_LEVEL_KINDS = {*workloads.EXAMINERS, "pods", "services", "persistentvolumeclaims", "ingresses.networking.k8s.io"}


async def examine_any(obj: ApiObject, facts: Facts) -> Results:
    """Examines a kind that has no examiner of its own, by its conditions and the objects that it owns."""
    status = obj.json.get("status")
    conditions = status.get("conditions") if isinstance(status, dict) else None
    for each in conditions if isinstance(conditions, list) else ():
        match each:
            case {"type": "Ready" | "Available" | "Established" as kind, "status": "False"}:
                said = ": ".join(str(each[key]) for key in ("reason", "message") if each.get(key))
                yield Cause(f"is not {kind}: {said or 'no reason is given'}", "see what its controller needs")
    for owned in await facts.owned_by(obj):
        yield owned


async def examine_deletion(obj: ApiObject, facts: Facts) -> Results:
    if obj.resource == Pod.RESOURCE and obj.metadata.get("deletionGracePeriodSeconds"):
        yield await _stopping(obj.typed(Pod), facts)
        return
    if obj.resource.full_name == "namespaces":
        for each in await facts.contents(obj.name):
            if "deletionTimestamp" in each.metadata:
                yield await facts.in_full(each)
    for finalizer in obj.metadata.get("finalizers", ()):
        if finalizer in (FOREGROUND_FINALIZER, ORPHAN_FINALIZER):
            for each in await facts.owned_by(obj):
                yield each
        elif finalizer == CLAIM_PROTECTION and (users := await _users_of(obj, facts)):
            yield Cause(
                f'its deletion is held by the finalizer "{finalizer}", as pod/{users[0]} uses it', "delete that pod"
            )
        else:
            where = f" -n {obj.namespace}" if obj.namespace else ""
            command = f"kubectl edit {reference(obj.resource, obj.name)}{where}"
            remedy = f"run the controller that removes it, or take it out with `{command}`"
            yield Cause(f'its deletion is held by the finalizer "{finalizer}"', remedy)


async def _stopping(pod: Pod, facts: Facts) -> Cause:
    if node_cause := await node_problem_of(pod, facts):
        return node_cause._replace(
            problem=f"cannot be stopped, as {node_cause.problem.replace('is bound', 'it is bound')}"
        )
    remedies = [await behavior_remedy(pod, each, facts, "stop_time") for each in pod.spec.containers]
    problem = f"is stopping, within its grace period of {pod.metadata.deletion_grace_period_seconds}s"
    if (disruption := find_condition(pod.status.conditions, "DisruptionTarget")) and disruption.status == "True":
        problem += f" ({disruption.message or disruption.reason})"
    return Cause(problem, next(filter(None, remedies), "wait"))


async def _users_of(claim: ApiObject, facts: Facts) -> list[str]:
    return [
        pod.metadata.name
        for pod in await facts.all(Pod, claim.namespace)
        if any((each.kind, each.name) == (PersistentVolumeClaim, claim.name) for each in volume_dependencies(pod))
    ]


async def _claim(obj: ApiObject, facts: Facts) -> Results:
    claim = obj.typed(PersistentVolumeClaim)
    spec, wanted = claim.spec, class_of(claim)
    if claim.status.phase == "Bound":
        return
    found = await facts.find(StorageClass.RESOURCE, wanted) if wanted else None
    kind = found.typed(StorageClass) if found else None
    if claim.status.phase == "Lost":
        yield Cause(f'has lost its volume "{spec.volume_name}"', "create the claim again")
    elif spec.volume_name:
        yield Cause(
            f'is unbound: the volume "{spec.volume_name}" is missing, taken or unfit', "create or free that volume"
        )
    elif wanted and found is None:
        remedy = "create that class or a volume of it, or leave storageClassName out"
        yield Cause(f'is unbound: the StorageClass "{wanted}" does not exist', remedy)
    elif waits_for_consumer(kind) and (
        can_provision(claim, kind) or any(matches(each, claim) for each in await facts.all(PersistentVolume))
    ):
        if not await _users_of(obj, facts):
            yield Cause("is unbound: its class waits for the first pod that uses it", "create such a pod")
    else:
        remedy = "create a volume that fits, or leave storageClassName out"
        yield Cause("is unbound: no free volume has its class, size, access modes and labels", remedy)


async def _service(obj: ApiObject, facts: Facts) -> Results:
    service = obj.typed(Service)
    if not (wanted := service.spec.selector) or service.spec.type == "ExternalName":
        return
    selector = Selector.of(wanted)
    pods = [pod for pod in await facts.all(Pod, obj.namespace) if not is_finished(pod)]
    if not (backends := [pod for pod in pods if selector.matches(pod.metadata.labels)]):
        nearest = max(pods, key=lambda pod: _similarity(wanted, pod.metadata.labels), default=None)
        is_near = nearest and _similarity(wanted, nearest.metadata.labels)
        hint = (
            (f"pod/{nearest.metadata.name} has {Selector.of(nearest.metadata.labels)}",) if nearest and is_near else ()
        )
        problem = f'its selector {selector} matches no pod in the namespace "{obj.namespace}"'
        yield Cause(problem, "change the selector, or run pods with those labels", hint)
        return
    names = {
        port.name for pod in backends for each in pod.spec.containers + pod.spec.init_containers for port in each.ports
    }
    for port in service.spec.ports:
        if isinstance(port.target_port, str) and port.target_port not in names:
            yield Cause(
                f'its target port "{port.target_port}" is in none of its pods', "give a container's port that name"
            )
    for pod in backends:
        yield (await facts.objects(Pod.RESOURCE, obj.namespace))[pod.metadata.uid]


def _similarity(wanted: dict[str, str], labels: dict[str, str]) -> int:
    return len(wanted.keys() & labels.keys()) + len(set(wanted.values()) & set(labels.values()))


async def _ingress(obj: ApiObject, facts: Facts) -> Results:
    spec = obj.json.get("spec", {})
    paths = [path for rule in spec.get("rules", ()) for path in rule.get("http", {}).get("paths", ())]
    for backend in (spec.get("defaultBackend", {}), *(path["backend"] for path in paths)):
        if name := backend.get("service", {}).get("name"):
            missing = Cause(f'routes to the Service "{name}", which does not exist', "create it, or correct the name")
            yield await facts.find(Service.RESOURCE, name, obj.namespace) or missing


async def _namespace(obj: ApiObject, facts: Facts) -> Results:
    for each in await facts.contents(obj.name):
        if not each.metadata.get("ownerReferences") and each.resource.full_name in _TOP_LEVEL_KINDS:
            yield await facts.in_full(each)


async def _node(obj: ApiObject, facts: Facts) -> Results:
    node = obj.typed(Node)
    if cause := node_problem(node, "it"):
        yield cause
    if node.spec.unschedulable:
        yield Cause("it is cordoned", f"`mkp node uncordon {obj.name}`")


# Remedies, by a phrase in the message of an autoscaler's condition.
_SCALING_REMEDIES = {
    "scale:": "check its scaleTargetRef",
    "target is zero": "scale the target to one or more",
    "missing request": "give every container a request for that resource",
    "multiple HPAs": "keep one autoscaler for these pods",
    "only resource metrics": "use a metric of the type Resource or ContainerResource",
    "unready": "get its pods ready",
    "no metrics returned": "get its pods running",
}


async def _autoscaler(obj: ApiObject, facts: Facts) -> Results:
    spec, status = obj.json["spec"], obj.json.get("status", {})
    # While the autoscaler cannot read its target, its other conditions are stale.
    for kind in ("AbleToScale", "ScalingActive"):
        if (found := condition(status, kind)).get("status") == "False":
            remedies = (remedy for text, remedy in _SCALING_REMEDIES.items() if text in found.get("message", ""))
            yield Cause(f"cannot scale: {found.get('message')}", next(remedies, "give it what the message asks for"))
            break
    else:
        if condition(status, "ScalingLimited").get("reason") == "TooManyReplicas":
            yield Cause(f"wants more than its maximum of {spec['maxReplicas']}", "raise maxReplicas")
    for each in await facts.contents(obj.namespace):
        if (each.resource.kind, each.name) == (spec["scaleTargetRef"]["kind"], spec["scaleTargetRef"]["name"]):
            yield await facts.in_full(each)


async def _budget(obj: ApiObject, facts: Facts) -> Results:
    budget = obj.typed(PodDisruptionBudget)
    selector, status = Selector.of(budget.spec.selector), budget.status
    pods = [
        each
        for each in await facts.all(Pod, obj.namespace)
        if selector.matches(each.metadata.labels) and not is_finished(each)
    ]
    if not pods:
        yield Cause("its selector matches no pod, so it protects nothing", "change the selector")
    elif (failure := condition(obj.json["status"], "DisruptionAllowed")).get("reason") == "SyncFailed":
        yield Cause(f"allows no eviction: {failure['message']}", "set minAvailable to a number")
    elif not status.disruptions_allowed:
        yield Cause(
            f"allows no eviction: it needs {status.desired_healthy} healthy pods, and has {status.current_healthy}",
            "get its pods ready" if len(pods) > status.desired_healthy else "run more pods, or loosen the budget",
        )
        for pod in pods:
            yield (await facts.objects(Pod.RESOURCE, obj.namespace))[pod.metadata.uid]


async def _interception(obj: ApiObject, facts: Facts) -> Results:
    status = obj.typed(Interception).status
    if status.phase == "Succeeded":
        return
    if status.phase == "Failed":
        yield Cause(f"its run has failed: {status.message}", f"fix the cause, then `mkp watcher rerun {obj.name}`")
    elif status.message.startswith("waiting: "):
        yield Cause(f"its run is {status.message}", "provide that, and it goes on by itself")
    elif status.next_attempt:
        yield Cause(f"its call is tried again at {status.next_attempt}: {status.message}", "fix the receiver")
    if (at := status.job) and at.cluster != LOCAL:
        command = f"mkp why job/{at.name} -n {at.namespace}"
        yield Cause(f'its Job in the cluster "{at.cluster}" has not succeeded', f"ask there, with `{command}`")
    elif at and (job := await facts.find(Job.RESOURCE, at.name, at.namespace)):
        yield job


EXAMINERS: dict[str, Examiner] = {
    "persistentvolumeclaims": _claim,
    "services": _service,
    "ingresses.networking.k8s.io": _ingress,
    "namespaces": _namespace,
    "nodes": _node,
    "horizontalpodautoscalers.autoscaling": _autoscaler,
    "poddisruptionbudgets.policy": _budget,
    "interceptions.mkp.local": _interception,
}

"""Examines deletions, and every kind other than pods, workloads and Services."""

from minikube_py.actions.rollout import condition
from minikube_py.actions.targets import reference
from minikube_py.api.addons.watchers_v1 import LOCAL, Interception
from minikube_py.api.meta.objects import FOREGROUND_FINALIZER, ORPHAN_FINALIZER, find_condition
from minikube_py.api.meta.resources import Resource, group_of
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.rules.pod_dependencies import volume_dependencies
from minikube_py.api.rules.pods import is_active, is_finished
from minikube_py.api.rules.volumes import (
    CLAIM_PROTECTION,
    PROVISIONED_BY,
    can_provision,
    class_of,
    matches,
    mismatch,
    waits_for_consumer,
)
from minikube_py.api.types.apps_v1 import Deployment, ReplicaSet, StatefulSet
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.core_v1 import Node, PersistentVolume, PersistentVolumeClaim, Pod, ServiceAccount
from minikube_py.api.types.policy_v1 import PodDisruptionBudget
from minikube_py.api.types.rbac_v1 import ClusterRole, Role
from minikube_py.api.types.storage_v1 import StorageClass
from minikube_py.explain.why import workloads
from minikube_py.explain.why.absent import absent, is_faulty
from minikube_py.explain.why.facts import ApiObject, Cause, Examiner, Facts, Results, Severity
from minikube_py.explain.why.platform import provides_storage_class
from minikube_py.explain.why.pods import behavior_remedy, node_problem, node_problem_of
from minikube_py.explain.why.services import pods_selected, without_pods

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
                problem = f"is not {kind}: {said or 'no reason is given'}"
                # In a rehearsal no controller runs, so a custom object has only the status that it started with.
                is_unknown = facts.rehearsal is not None and kind != "Established"
                yield Cause(problem, "see what its controller needs", severity="note" if is_unknown else "error")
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
                f'its deletion is held by the finalizer "{finalizer}", as pod/{users[0].metadata.name} uses it',
                "delete that pod",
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
    return Cause(problem, next(filter(None, remedies), "wait"), severity="note", may_pass=True)


async def _users_of(claim: ApiObject, facts: Facts) -> list[Pod]:
    return [
        pod
        for pod in await facts.all(Pod, claim.namespace)
        if any((each.kind, each.name) == (PersistentVolumeClaim, claim.name) for each in volume_dependencies(pod))
    ]


async def _claim(obj: ApiObject, facts: Facts) -> Results:
    claim = obj.typed(PersistentVolumeClaim)
    spec, wanted = claim.spec, class_of(claim)
    if claim.status.phase == "Bound":
        if facts.rehearsal and (cause := await _shared_across_nodes(obj, claim, facts)):
            yield cause
        return
    found = await facts.find(StorageClass.RESOURCE, wanted) if wanted else None
    kind = found.typed(StorageClass) if found else None
    if claim.status.phase == "Lost":
        yield Cause(f'has lost its volume "{spec.volume_name}"', "create the claim again")
    elif spec.volume_name:
        problem = f'is unbound: the volume "{spec.volume_name}" is missing, taken or unfit'
        cause = Cause(problem, "create or free that volume", path=("spec", "volumeName"))
        yield (
            cause._replace(severity="note")
            if is_faulty(PersistentVolume.RESOURCE, spec.volume_name, "", facts)
            else cause
        )
    elif wanted and not await facts.may_list(StorageClass.RESOURCE):
        yield Cause("is unbound", f'read its events, and ask whether the StorageClass "{wanted}" exists')
    elif waits_for_consumer(kind) and (
        can_provision(claim, kind) or any(matches(each, claim) for each in await facts.all(PersistentVolume))
    ):
        if not await _users_of(obj, facts):
            problem = "is unbound: its class waits for the first pod that uses it"
            yield Cause(problem, "create such a pod", severity="note")
    elif wanted and found is None and not await _volumes_of_class(wanted, facts):
        yield await _missing_class(wanted, facts)
    else:
        yield await _no_volume(claim, facts)


async def _shared_across_nodes(obj: ApiObject, claim: PersistentVolumeClaim, facts: Facts) -> Cause | None:
    """A simulated volume can be on any number of nodes. So can a real one that was written by hand, as for NFS."""
    volume = await facts.find(PersistentVolume.RESOURCE, claim.spec.volume_name)
    is_provisioned = volume and PROVISIONED_BY in volume.metadata.get("annotations", ())
    if not is_provisioned or set(claim.spec.access_modes) != {"ReadWriteOnce"}:
        return None
    if len({pod.spec.node_name for pod in await _users_of(obj, facts) if is_active(pod)} - {""}) < 2:
        return None
    problem = "it is ReadWriteOnce, but pods on several nodes use it, and a cloud's disk is attached to only one"
    return Cause(
        problem, "use ReadWriteMany, or a claim for each pod", path=("spec", "accessModes"), severity="warning"
    )


async def _volumes_of_class(name: str, facts: Facts) -> list[PersistentVolume]:
    return [each for each in await facts.all(PersistentVolume) if class_of(each) == name]


async def _missing_class(name: str, facts: Facts) -> Cause:
    remedy = "create that class or a volume of it, or leave storageClassName out"
    cause = Cause(f'is unbound: the StorageClass "{name}" does not exist', remedy, path=("spec", "storageClassName"))
    if facts.rehearsal is None:
        return cause
    if provides_storage_class(name) and not facts.rehearsal.knows_storage_classes:
        problem = f'needs the StorageClass "{name}", which some clusters come with; describe yours with --on'
        made = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name}}
        made |= {"provisioner": "mkp.local/stand-in", "volumeBindingMode": "WaitForFirstConsumer"}
        return cause._replace(problem=problem, severity="warning", stand_in=made)
    cause = cause._replace(problem=f'is unbound: it needs the StorageClass "{name}", which does not exist')
    return await absent(cause, StorageClass.RESOURCE, name, "", facts)


async def _no_volume(claim: PersistentVolumeClaim, facts: Facts) -> Cause:
    problem = "is unbound: no free volume has its class, size, access modes and labels"
    cause = Cause(
        problem, "create a volume that fits, or leave storageClassName out", path=("spec", "storageClassName")
    )
    if facts.rehearsal and any(kind == "PersistentVolume" for kind, _, _ in facts.rehearsal.faulty):
        return cause._replace(severity="note")
    for volume in await _volumes_of_class(class_of(claim), facts):
        if not volume.spec.claim_ref and (why := mismatch(volume, claim)):
            field = ("resources", "requests", "storage") if "small" in why else ("accessModes",)
            return cause._replace(details=(f"{volume.metadata.name}: {why}",), path=("spec", *field))
    return cause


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


# By a phrase in the message of an autoscaler's condition: the remedy, the field of its spec, and the severity.
_SCALING_REMEDIES: dict[str, tuple[str, str, Severity]] = {
    "scale:": ("check its scaleTargetRef", "scaleTargetRef", "error"),
    "target is zero": ("scale the target to one or more", "scaleTargetRef", "note"),
    "missing request": ("give every container a request for that resource", "metrics", "error"),
    "multiple HPAs": ("keep one autoscaler for these pods", "scaleTargetRef", "error"),
    "only resource metrics": ("use a metric of the type Resource or ContainerResource", "metrics", "warning"),
    "unready": ("get its pods ready", "metrics", "note"),
    "no metrics returned": ("get its pods running", "metrics", "note"),
    "": ("give it what the message asks for", "metrics", "warning"),
}


async def _scaling_failure(message: str, obj: ApiObject, facts: Facts) -> Cause:
    remedy, field, severity = next(row for text, row in _SCALING_REMEDIES.items() if text in message)
    cause = Cause(f"cannot scale: {message}", remedy, path=("spec", field), severity=severity)
    if field != "scaleTargetRef" or facts.rehearsal is None:
        return cause
    kind, name = (obj.json["spec"]["scaleTargetRef"][key] for key in ("kind", "name"))
    if is_faulty(Resource("", kind, ""), name, obj.namespace, facts):
        return cause._replace(severity="note")
    if any((each["kind"], each["metadata"].get("name")) == (kind, name) for each in facts.rehearsal.unserved):
        return cause._replace(severity="note")
    is_custom = "." in group_of(obj.json["spec"]["scaleTargetRef"].get("apiVersion", ""))
    if is_custom:
        return cause._replace(severity="warning")
    cause = cause._replace(path=(*cause.path, "name"))
    return await _missing_target(cause, kind, name, obj.namespace, facts) if message.endswith("not found") else cause


async def _missing_target(cause: Cause, kind: str, name: str, namespace: str, facts: Facts) -> Cause:
    problem = f'its target is not found: it scales the {kind} "{name}", which'
    scalable = {each.RESOURCE.kind: each.RESOURCE for each in (Deployment, StatefulSet, ReplicaSet)}
    for other, resource in scalable.items():
        if other != kind and await facts.find(resource, name, namespace):
            return cause._replace(problem=f"{problem} is a {other}", path=(*cause.path[:-1], "kind"))
    if kind not in scalable:
        return cause
    return await absent(cause._replace(problem=f"{problem} does not exist"), scalable[kind], name, namespace, facts)


async def _autoscaler(obj: ApiObject, facts: Facts) -> Results:
    spec, status = obj.json["spec"], obj.json.get("status", {})
    # While the autoscaler cannot read its target, its other conditions are stale.
    for kind in ("AbleToScale", "ScalingActive"):
        if (found := condition(status, kind)).get("status") == "False":
            yield await _scaling_failure(found.get("message", ""), obj, facts)
            break
    else:
        if condition(status, "ScalingLimited").get("reason") == "TooManyReplicas":
            yield Cause(f"wants more than its maximum of {spec['maxReplicas']}", "raise maxReplicas", severity="note")
    target = spec["scaleTargetRef"]
    resource = facts.discovery.find_kind(target.get("apiVersion") or "apps/v1", target["kind"], any_version=True)
    if resource and (scaled := await facts.find(resource, target["name"], obj.namespace)):
        yield scaled


async def _budget(obj: ApiObject, facts: Facts) -> Results:
    budget = obj.typed(PodDisruptionBudget)
    selector, status = Selector.of(budget.spec.selector), budget.status
    wanted = budget.spec.selector.match_labels if budget.spec.selector else {}
    pods = await (pods_selected(wanted, obj.namespace, facts) if wanted else facts.all(Pod, obj.namespace))
    pods = [each for each in pods if selector.matches(each.metadata.labels) and not is_finished(each)]
    limit = ("spec", "minAvailable" if budget.spec.max_unavailable is None else "maxUnavailable")
    if not pods and await facts.may_list(Pod.RESOURCE, obj.namespace):
        problem = "its selector matches no pod, so it protects nothing"
        cause = Cause(problem, "change the selector", path=("spec", "selector"), severity="warning")
        yield await without_pods(cause, selector, wanted, obj, facts)
    elif (failure := condition(obj.json["status"], "DisruptionAllowed")).get("reason") == "SyncFailed":
        yield Cause(
            f"allows no eviction: {failure['message']}", "set minAvailable to a number", path=limit, severity="note"
        )
    elif not status.disruptions_allowed:
        yield Cause(
            f"allows no eviction: it needs {status.desired_healthy} healthy pods, and has {status.current_healthy}",
            "get its pods ready" if len(pods) > status.desired_healthy else "run more pods, or loosen the budget",
            path=limit,
            severity="note",  # It is in the way only of a drain.
        )
        for pod in pods:
            yield (await facts.objects(Pod.RESOURCE, obj.namespace))[pod.metadata.uid]


async def _binding(obj: ApiObject, facts: Facts) -> Results:
    if (obj.metadata.get("labels") or {}).get("kubernetes.io/bootstrapping") == "rbac-defaults":
        return  # Every cluster has it, whether or not it runs the component that the binding is for.
    kind, name = obj.json["roleRef"]["kind"], obj.json["roleRef"]["name"]
    resource, namespace = (Role.RESOURCE, obj.namespace) if kind == "Role" else (ClusterRole.RESOURCE, "")
    if not await facts.find(resource, name, namespace) and await facts.may_list(resource, namespace):
        problem = f'grants the {kind} "{name}", which does not exist'
        cause = Cause(problem, "create it, or correct the name", path=("roleRef", "name"), severity="warning")
        yield await absent(cause, resource, name, namespace, facts)
    for at, subject in enumerate(obj.json.get("subjects") or ()):
        name, namespace = subject["name"], subject.get("namespace") or obj.namespace
        if subject["kind"] != "ServiceAccount" or await facts.find(ServiceAccount.RESOURCE, name, namespace):
            continue
        if await facts.may_list(ServiceAccount.RESOURCE, namespace):
            problem = f'grants its role to the ServiceAccount "{name}", which does not exist'
            cause = Cause(
                problem, "create it, or correct the subject", path=("subjects", at, "name"), severity="warning"
            )
            cause = await absent(cause, ServiceAccount.RESOURCE, name, namespace, facts, names_namespace=True)
            # A real cluster has accounts of its own there.
            may_be_given = namespace == "kube-system" != obj.namespace and cause.path[-1] != "namespace"
            yield cause._replace(severity="note") if may_be_given else cause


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
    "rolebindings.rbac.authorization.k8s.io": _binding,
    "clusterrolebindings.rbac.authorization.k8s.io": _binding,
    "namespaces": _namespace,
    "nodes": _node,
    "horizontalpodautoscalers.autoscaling": _autoscaler,
    "poddisruptionbudgets.policy": _budget,
    "interceptions.mkp.local": _interception,
}

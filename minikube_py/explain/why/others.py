"""What is wrong with a Service, a claim, a node or a namespace, with any other kind, and with a deletion."""

from minikube_py.actions.targets import reference
from minikube_py.api.meta.objects import FOREGROUND_FINALIZER, ORPHAN_FINALIZER, find_condition
from minikube_py.api.meta.selectors import Selector
from minikube_py.api.rules.pod_dependencies import volume_dependencies
from minikube_py.api.rules.pods import is_finished
from minikube_py.api.rules.volumes import CLAIM_PROTECTION, can_provision, class_of, matches, waits_for_consumer
from minikube_py.api.types.core_v1 import Node, PersistentVolume, PersistentVolumeClaim, Pod, Service
from minikube_py.api.types.storage_v1 import StorageClass
from minikube_py.explain.why import workloads
from minikube_py.explain.why.facts import Cause, Clues, Examiner, Facts, Subject
from minikube_py.explain.why.pods import node_trouble, scripted, silent_node

# What a namespace is asked about. The rest is reached through these.
_TELLING = {*workloads.EXAMINERS, "pods", "services", "persistentvolumeclaims", "ingresses.networking.k8s.io"}


async def examine_any(subject: Subject, facts: Facts) -> Clues:
    """For a kind that is not known here, its own word and what it owns."""
    status = subject.json.get("status")
    conditions = status.get("conditions") if isinstance(status, dict) else None
    for each in conditions if isinstance(conditions, list) else ():
        if (
            isinstance(each, dict)
            and each.get("type") in ("Ready", "Available", "Established")
            and each.get("status") == "False"
        ):
            said = ": ".join(str(each[key]) for key in ("reason", "message") if each.get(key))
            yield Cause(f"is not {each['type']}: {said or 'no reason is given'}", "see what its controller needs")
    for owned in await facts.owned_by(subject):
        yield owned


async def examine_deletion(subject: Subject, facts: Facts) -> Clues:
    if subject.resource == Pod.RESOURCE and subject.metadata.get("deletionGracePeriodSeconds"):
        yield await _stopping(subject.as_a(Pod), facts)
        return
    if subject.resource.full_name == "namespaces":
        for each in await facts.contents(subject.name):
            if "deletionTimestamp" in each.metadata:
                yield await facts.whole(each)
    for finalizer in subject.metadata.get("finalizers", ()):
        if finalizer in (FOREGROUND_FINALIZER, ORPHAN_FINALIZER):
            for each in await facts.owned_by(subject):
                yield each
        elif finalizer == CLAIM_PROTECTION and (users := await _users_of(subject, facts)):
            yield Cause(
                f'its deletion is held by the finalizer "{finalizer}", as pod/{users[0]} uses it', "delete that pod"
            )
        else:
            where = f" -n {subject.namespace}" if subject.namespace else ""
            command = f"kubectl edit {reference(subject.resource, subject.name)}{where}"
            remedy = f"run the controller that removes it, or take it out with `{command}`"
            yield Cause(f'its deletion is held by the finalizer "{finalizer}"', remedy)


async def _stopping(pod: Pod, facts: Facts) -> Cause:
    if silence := await silent_node(pod, facts):
        return silence._replace(problem=f"cannot be stopped, as {silence.problem.replace('is bound', 'it is bound')}")
    remedies = [await scripted(pod, each, "stop_time", facts) for each in pod.spec.containers]
    problem = f"is stopping, within its grace period of {pod.metadata.deletion_grace_period_seconds}s"
    if (disruption := find_condition(pod.status.conditions, "DisruptionTarget")) and disruption.status == "True":
        problem += f" ({disruption.message or disruption.reason})"
    return Cause(problem, next(filter(None, remedies), "wait"))


async def _users_of(claim: Subject, facts: Facts) -> list[str]:
    return [
        pod.metadata.name
        for pod in await facts.all(Pod, claim.namespace)
        if any(need.kind is PersistentVolumeClaim and need.name == claim.name for need in volume_dependencies(pod))
    ]


async def _claim(subject: Subject, facts: Facts) -> Clues:
    claim = subject.as_a(PersistentVolumeClaim)
    spec, wanted = claim.spec, class_of(claim)
    if claim.status.phase == "Bound":
        return
    found = await facts.find(StorageClass.RESOURCE, wanted) if wanted else None
    kind = found.as_a(StorageClass) if found else None
    if claim.status.phase == "Lost":
        yield Cause(f'has lost its volume "{spec.volume_name}"', "create the claim anew")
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
        if not await _users_of(subject, facts):
            yield Cause("is unbound: its class waits for the first pod that uses it", "create such a pod")
    else:
        remedy = "create a volume that fits, or leave storageClassName out"
        yield Cause("is unbound: no free volume has its class, size, access modes and labels", remedy)


async def _service(subject: Subject, facts: Facts) -> Clues:
    service = subject.as_a(Service)
    if not (wanted := service.spec.selector) or service.spec.type == "ExternalName":
        return
    selector = Selector.of(wanted)
    pods = [pod for pod in await facts.all(Pod, subject.namespace) if not is_finished(pod)]
    if not (backends := [pod for pod in pods if selector.matches(pod.metadata.labels)]):
        nearest = max(pods, key=lambda pod: _likeness(wanted, pod.metadata.labels), default=None)
        hint = (
            (f"pod/{nearest.metadata.name} has {Selector.of(nearest.metadata.labels)}",)
            if nearest and _likeness(wanted, nearest.metadata.labels)
            else ()
        )
        problem = f'its selector {selector} matches no pod in the namespace "{subject.namespace}"'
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
        yield (await facts.subjects(Pod.RESOURCE, subject.namespace))[pod.metadata.uid]


def _likeness(wanted: dict[str, str], labels: dict[str, str]) -> int:
    return len(wanted.keys() & labels.keys()) + len(set(wanted.values()) & set(labels.values()))


async def _ingress(subject: Subject, facts: Facts) -> Clues:
    spec = subject.json.get("spec", {})
    paths = [path for rule in spec.get("rules", ()) for path in rule.get("http", {}).get("paths", ())]
    for backend in (spec.get("defaultBackend", {}), *(path["backend"] for path in paths)):
        if name := backend.get("service", {}).get("name"):
            missing = Cause(f'routes to the Service "{name}", which does not exist', "create it, or mend the name")
            yield await facts.find(Service.RESOURCE, name, subject.namespace) or missing


async def _namespace(subject: Subject, facts: Facts) -> Clues:
    for each in await facts.contents(subject.name):
        if not each.metadata.get("ownerReferences") and each.resource.full_name in _TELLING:
            yield await facts.whole(each)


async def _node(subject: Subject, facts: Facts) -> Clues:
    node = subject.as_a(Node)
    if trouble := node_trouble(node, "it"):
        yield trouble
    if node.spec.unschedulable:
        yield Cause("it is cordoned", f"`mkp node uncordon {subject.name}`")


EXAMINERS: dict[str, Examiner] = {
    "persistentvolumeclaims": _claim,
    "services": _service,
    "ingresses.networking.k8s.io": _ingress,
    "namespaces": _namespace,
    "nodes": _node,
}

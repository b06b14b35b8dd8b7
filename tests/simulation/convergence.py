"""What is still not as it was asked for. Once the faults have stopped, the answer must become: nothing."""

from minikube_py.api.addons.watchers_v1 import Interception, Watcher
from minikube_py.api.meta.objects import condition_holds
from minikube_py.api.rules.jobs import final_condition
from minikube_py.api.rules.nodes import readiness
from minikube_py.api.rules.pods import is_active, is_finished
from minikube_py.api.rules.volumes import claim_names
from minikube_py.api.types import core_v1 as core
from minikube_py.api.types.apps_v1 import DaemonSet, Deployment, StatefulSet
from minikube_py.api.types.batch_v1 import CronJob, Job
from minikube_py.api.types.discovery_v1 import EndpointSlice
from tests.simulation.invariants import fit_in, pods_on, usage_in
from tests.simulation.record import title
from tests.simulation.rollouts import is_serving, is_whole


def shortcomings(world):
    record = world.record
    for look in (_leftovers, _nodes, _pods, _workloads, _services, _claims, _watchers):
        yield from look(record)
    for quota in record.all(core.ResourceQuota):
        shown = {name: amount.milli for name, amount in quota.status.used.items()}
        if shown != (used := usage_in(record, quota.metadata.namespace, world.clock.now())):
            yield f"{title(quota)} shows {shown}, but {used} is used"
    yield from world.invariants.runbooks.lost()


def _leftovers(record):
    for obj in record.by_uid.values():
        if obj.is_deleting and not _is_in_use(record, obj):
            yield f"{title(obj)} is still being deleted"
        if not obj.is_deleting and any(each.uid not in record.by_uid for each in obj.metadata.owner_references):
            yield f"{title(obj)} has outlived its owner"
        if obj.metadata.namespace and record.get(core.Namespace, obj.metadata.namespace) is None:
            yield f"{title(obj)} has outlived its namespace"


def _is_in_use(record, obj):
    if isinstance(obj, core.PersistentVolume):
        return obj.spec.claim_ref and obj.spec.claim_ref.uid in record.by_uid
    if isinstance(obj, core.PersistentVolumeClaim):
        pods = record.all(core.Pod, obj.metadata.namespace)
        return any(pod.spec.node_name and obj.metadata.name in claim_names(pod) for pod in pods)
    # An owner that waits for such a claim.
    return any(_is_in_use(record, claim) for claim in record.managed_by(obj, core.PersistentVolumeClaim))


def _nodes(record):
    for node in record.all(core.Node):
        if readiness(node) != "True" or node.spec.taints:
            yield f"{title(node)} is not ready for pods"


def _pods(record):
    for pod in record.all(core.Pod):
        if is_finished(pod):
            if pod.metadata.finalizers and not _is_held_up(record, record.manager_of(pod)):
                yield f"{title(pod)} has not been counted"
        elif pod.spec.node_name and record.get(core.Node, pod.spec.node_name) is None:
            yield f"{title(pod)} has outlived its node"
        elif not is_serving(pod) and not _has_to_wait(record, pod):
            yield f"{title(pod)} could run, but does not"


def _has_to_wait(record, pod):
    """For a claim that a user has taken away, or for room that preemption cannot make."""
    claims = [record.get(core.PersistentVolumeClaim, name, pod.metadata.namespace) for name in claim_names(pod)]
    if any(each is None or each.is_deleting or each.status.phase == "Lost" for each in claims):
        is_remade = record.manager_of(pod) or any(each.ephemeral for each in pod.spec.volumes)
        return pod.status.phase == "Pending" and not (is_remade and None in claims)
    volumes = filter(None, (record.get(core.PersistentVolume, each.spec.volume_name) for each in claims))
    selectors = [each.spec.node_affinity.required for each in volumes if each.spec.node_affinity]
    if pod.spec.affinity:
        selectors.append(pod.spec.affinity.node_affinity.required_during_scheduling_ignored_during_execution)

    def suits(node):
        facts = node.metadata.labels | {"metadata.name": node.metadata.name}
        terms = [each.node_selector_terms[0] for each in selectors]
        staying = [each for each in pods_on(record, node.metadata.name) if each.spec.priority >= pod.spec.priority]
        return fit_in(node.status.allocatable, [*staying, pod]) and all(
            facts[rule.key] in rule.values for term in terms for rule in term.match_expressions + term.match_fields
        )

    return not pod.spec.node_name and not any(map(suits, record.all(core.Node)))


def _is_held_up(record, workload):
    pods = record.pods_of(workload) if workload else ()
    return any(is_active(pod) and not is_serving(pod) and _has_to_wait(record, pod) for pod in pods)


def _workloads(record):
    for each in (*record.all(Deployment), *record.all(StatefulSet), *record.all(DaemonSet)):
        if not (each.is_deleting or is_whole(record, each) or _is_held_up(record, each)):
            yield f"{title(each)} does not have the pods that it asks for"
    for job in record.all(Job):
        if not (end := final_condition(job)) and not _is_held_up(record, job):
            yield f"{title(job)} has not finished"
        if end and end.type == "Complete" and job.status.succeeded < job.spec.completions:
            yield f"{title(job)} is complete too soon"
        if end and job.spec.ttl_seconds_after_finished is not None:
            yield f"{title(job)} has outlived its time to live"
    for cron_job in record.all(CronJob):
        running = {job.metadata.uid for job in record.managed_by(cron_job, Job) if not final_condition(job)}
        if not running.issuperset(each.uid for each in cron_job.status.active):
            yield f"{title(cron_job)} lists a Job that is not running"


def _services(record):
    for service in record.all(core.Service):
        if not service.spec.selector:
            continue
        namespace, name = service.key
        pods = [
            pod
            for pod in record.all(core.Pod, namespace)
            if service.spec.selector.items() <= pod.metadata.labels.items()
        ]
        wanted = sorted(pod.status.pod_ip for pod in pods if is_serving(pod))
        endpoints = record.get(core.Endpoints, name, namespace)
        if not endpoints or sorted(each.ip for part in endpoints.subsets for each in part.addresses) != wanted:
            yield f"the Endpoints of {title(service)} are not its pods"
        sliced = [each for part in record.managed_by(service, EndpointSlice) for each in part.endpoints or ()]
        if sorted(each.addresses[0] for each in sliced if each.conditions.ready) != wanted:
            yield f"the EndpointSlices of {title(service)} are not its pods"
        if bool(service.status.load_balancer.ingress) != (service.spec.type == "LoadBalancer"):
            yield f"the load balancer of {title(service)} does not match its type"
    for endpoints in record.all(core.Endpoints):
        if record.get(core.Service, endpoints.metadata.name, endpoints.metadata.namespace) is None:
            yield f"{title(endpoints)} has outlived its Service"


def _claims(record):
    for claim in record.all(core.PersistentVolumeClaim):
        volume = record.get(core.PersistentVolume, claim.spec.volume_name)
        if claim.status.phase == "Pending" and claim.spec.storage_class_name == "prompt" and not claim.is_deleting:
            yield f"{title(claim)} has no volume"
        if claim.status.phase == "Bound" and not (volume and volume.spec.claim_ref.uid == claim.metadata.uid):
            yield f"{title(claim)} is bound to a volume that is not bound to it"
    for volume in record.all(core.PersistentVolume):
        if volume.spec.persistent_volume_reclaim_policy == "Delete" and not _is_in_use(record, volume):
            yield f"{title(volume)} has outlived its claim"


def _watchers(record):
    for watcher in record.all(Watcher):
        if not condition_holds(watcher.status.conditions, "Ready"):
            yield f"{title(watcher)} is not ready"
    for interception in record.all(Interception):
        address = interception.status.job
        job = address and record.get(Job, address.name, address.namespace)
        if not interception.status.finished and not _is_held_up(record, job):
            yield f"{title(interception)} has not finished"
        if interception.status.finished and job and final_condition(job):
            yield f"{title(job)} has outlived its runbook's time to live"

"""What must hold after every change. The sums are made here, and not by the code that they check."""

from collections import Counter, defaultdict

from minikube_py.api import controller_of
from minikube_py.api.rules.pods import is_finished
from minikube_py.api.types.apps_v1 import StatefulSet
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.core_v1 import Node, PersistentVolumeClaim, Pod, ResourceQuota, Service
from tests.simulation.record import require, title
from tests.simulation.rollouts import Rollouts
from tests.simulation.runbooks import Runbooks

_COLLECTOR = "garbage-collector-controller"


def millicores(pods):
    return sum(each.resources.requests["cpu"].milli for pod in pods for each in pod.spec.containers)


def pods_on(record, name):
    return [pod for pod in record.all(Pod) if pod.spec.node_name == name and not is_finished(pod)]


def fit_in(allocatable, pods):
    return millicores(pods) <= allocatable["cpu"].milli and len(pods) <= allocatable["pods"].value


def usage_in(record, namespace, now):
    """In thousandths. As in Kubernetes, a pod that outstays its deletion by its grace period is not charged."""

    def is_charged(pod):
        meta = pod.metadata
        is_stuck = pod.is_deleting and meta.deletion_timestamp.epoch + meta.deletion_grace_period_seconds <= now
        return not is_finished(pod) and not is_stuck

    pods = list(filter(is_charged, record.all(Pod, namespace)))
    counts = {kind.RESOURCE.plural: len(record.all(kind, namespace)) for kind in (Service, PersistentVolumeClaim)}
    return {name: 1000 * count for name, count in (counts | {"pods": len(pods)}).items()} | {
        "requests.cpu": millicores(pods)
    }


class Invariants:
    def __init__(self, record):
        self.runbooks = Runbooks(record)
        self._rollouts = Rollouts(record)
        self._record = record
        self._sizes = defaultdict(list)  # Of all the nodes that have had each name.
        self._limited_since = {}
        self._to_be_orphaned = {}  # By the owner's UID.
        self._successes = Counter()  # By the Job's UID.

    def check(self, change):
        obj = change.object
        self._only_the_ownerless_are_collected(change)
        self._no_address_is_given_twice(change)
        self._no_quota_is_overrun(change)
        if isinstance(obj, Node) and change.old is None:
            self._sizes[obj.metadata.name].append(obj.status.allocatable)
        if isinstance(obj, Pod):
            self._a_pod_is_bound_once_and_where_it_fits(change)
            self._an_ordinal_has_one_pod(change)
        self._a_job_counts_each_success_once(change)
        self._rollouts.check(change)
        self.runbooks.check(change)

    def _a_pod_is_bound_once_and_where_it_fits(self, change):
        """A binding names its node, so the scheduler may have meant an earlier node of that name."""
        if change.old is None or change.new is None:
            return
        pod, before, node = change.new, change.old.spec.node_name, change.new.spec.node_name
        require(before in ("", node), f"{title(pod)} is bound to {before} and then to {node}")
        require(is_finished(pod) or not is_finished(change.old), f"{title(pod)} had finished, and runs again")
        if node != before:
            self._record.tally["binding"] += 1
            pods = pods_on(self._record, node)
            require(any(fit_in(each, pods) for each in self._sizes[node]), f"{title(pod)} overcommits {node}")
        if change.begins_deletion and change.writer == "default-scheduler":
            self._record.tally["preemption"] += 1

    def _an_ordinal_has_one_pod(self, change):
        """One that is removed while it runs would run on beside the next. Only a user may force that."""
        pod = change.object
        if not isinstance(sts := self._record.manager_of(pod), StatefulSet):
            return
        ordinals = [each.spec.hostname for each in self._record.managed_by(sts)]
        require(len(ordinals) == len(set(ordinals)), f"{title(sts)} has two pods of one ordinal: {ordinals}")
        if change.new is None and pod.spec.node_name and not is_finished(pod):
            is_forced = pod.metadata.deletion_grace_period_seconds == 0 or change.writer == "user"
            require(is_forced or change.writer == "kubelet", f"{change.writer} removes {title(pod)} while it runs")

    def _only_the_ownerless_are_collected(self, change):
        """An owner that waits for its dependents is not live. One that orphans them spares those that it has then."""
        uid, by_uid = change.object.metadata.uid, self._record.by_uid
        if change.begins_deletion and change.new and "orphan" in change.new.metadata.finalizers:
            self._to_be_orphaned[uid] = {
                other for other, obj in by_uid.items() if any(ref.uid == uid for ref in obj.metadata.owner_references)
            }
        elif change.writer != _COLLECTOR and not (change.new and "orphan" in change.new.metadata.finalizers):
            self._to_be_orphaned.pop(uid, None)  # A later deletion has overruled it.
        if change.writer == _COLLECTOR and change.begins_deletion:
            self._record.tally["collection"] += 1
            for reference in change.old.metadata.owner_references:
                owner, complaint = by_uid.get(reference.uid), f"{title(change.old)} is collected, though its owner"
                is_waiting = owner and owner.is_deleting and "foregroundDeletion" in owner.metadata.finalizers
                require(owner is None or is_waiting, f"{complaint} lives")
                require(uid not in self._to_be_orphaned.get(reference.uid, ()), f"{complaint} was to orphan it")

    def _no_address_is_given_twice(self, change):
        if change.new and (gained := _addresses(change.new) - _addresses(change.old)):
            self._record.tally["address"] += 1
            for other in self._record.all(type(change.new)):
                shared = other is not change.new and gained & _addresses(other)
                require(not shared, f"{title(change.new)} is given {shared}, which {title(other)} has")

    def _no_quota_is_overrun(self, change):
        """A quota binds the requests that begin after its status shows it. It takes nothing away."""
        obj = change.object
        if isinstance(obj, ResourceQuota) and (change.old and change.old.status.hard) != obj.status.hard:
            self._limited_since[obj.metadata.uid] = change.time
        if change.old is not None or not isinstance(obj, Pod | Service | PersistentVolumeClaim):
            return
        for quota in self._record.all(ResourceQuota, obj.metadata.namespace):
            if quota.status.hard and self._limited_since[quota.metadata.uid] < change.time:
                self._record.tally["charge"] += 1
                used = usage_in(self._record, obj.metadata.namespace, change.time)
                for name in (change.resource, *["requests.cpu"] * isinstance(obj, Pod)):
                    require(used[name] <= quota.status.hard[name].milli, f"{title(obj)} overruns the quota of {name}")

    def _a_job_counts_each_success_once(self, change):
        old, new = change.old, change.new
        if isinstance(new, Pod) and old and old.status.phase != new.status.phase == "Succeeded":
            self._successes[(owner := controller_of(new)) and owner.uid] += 1
        elif isinstance(new, Job):
            real = self._successes[new.metadata.uid]
            require(new.status.succeeded <= real, f"{title(new)} counts {new.status.succeeded} successes of {real}")


def _addresses(obj):
    """A claim's volume counts as one."""
    match obj:
        case Service(spec=spec, status=status):
            balancers = (each.ip for each in status.load_balancer.ingress)
            return {*spec.cluster_ips, *(port.node_port for port in spec.ports), *balancers} - {"None", 0}
        case Pod() if not is_finished(obj):
            return {obj.status.pod_ip} - {""}
        case Node():
            return {each.address for each in obj.status.addresses}
        case PersistentVolumeClaim() if obj.status.phase == "Bound":
            return {obj.spec.volume_name}
    return set()

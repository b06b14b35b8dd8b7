"""Rollouts keep their bounds.

The bounds are counted from a moment when the workload is whole, and hold through any number of new templates. As in
Kubernetes they lapse, until it is whole again, when it is scaled or paused (which scales its ReplicaSets), its nodes
change, or its pods change hands. And a controller cannot know at once of a pod that something else has taken down, so
each of those widens them by one.
"""

from dataclasses import dataclass

from minikube_py.api import controller_of
from minikube_py.api.rules.pods import is_active, is_finished, is_ready
from minikube_py.api.types.apps_v1 import DaemonSet, Deployment, ReplicaSet, StatefulSet
from minikube_py.api.types.core_v1 import Node, Pod
from tests.simulation.record import require, title

_CONTROLLERS = ("replicaset-controller", "statefulset-controller", "daemonset-controller")


@dataclass
class _Bounds:
    most: int
    least: int


def is_serving(pod):
    return pod is not None and is_active(pod) and is_ready(pod)


def is_whole(record, workload):
    """Whether it has just the pods that it asks for, all serving, and its status says so."""
    status, pods = workload.status, list(filter(is_active, record.pods_of(workload)))
    if isinstance(workload, DaemonSet):
        names = sorted(node.metadata.name for node in record.all(Node))
        counts = (len(names), status.desired_number_scheduled, status.updated_number_scheduled, status.number_available)
        if sorted(pod.spec.node_name for pod in pods) != names:
            return False
    else:
        counts = (workload.spec.replicas, status.replicas, status.updated_replicas, status.available_replicas)
    image = workload.spec.template.spec.containers[0].image
    return (
        status.observed_generation == workload.metadata.generation
        and set(counts) == {len(pods)}
        and all(is_serving(pod) and pod.spec.containers[0].image == image for pod in pods)
    )


class Rollouts:
    def __init__(self, record):
        self._record = record
        self._bounds = {}  # By the workload's UID.

    def check(self, change):
        old, new, record = change.old, change.new, self._record
        match change.object:
            case Deployment() | StatefulSet() | DaemonSet() if old and new:
                is_scaled = getattr(old.spec, "replicas", 0) != getattr(new.spec, "replicas", 0)
                if is_scaled or new.is_deleting or getattr(new.spec, "paused", False):
                    self._lapse(new)
                elif is_whole(record, new):
                    self._bounds[new.metadata.uid] = _bounds_of(new, sum(map(is_active, record.pods_of(new))))
            case Node() if not (old and new) or old.spec.taints != new.spec.taints:
                for each in record.all(DaemonSet):
                    self._lapse(each)
            case ReplicaSet() if old and (_changes_hands(change) or _is_taken_away(change)):
                self._lapse(record.manager_of(old))
                self._lapse(record.manager_of(new))
            case Pod() if _changes_hands(change):
                self._lapse(record.workload_of(old))
                self._lapse(record.workload_of(new))
            case Pod() if (workload := record.workload_of(change.object)) and workload.metadata.uid in self._bounds:
                self._check_pods(change, workload, self._bounds[workload.metadata.uid])

    def _check_pods(self, change, workload, bounds):
        pods = self._record.pods_of(workload)
        if change.old is None:
            count = sum(map(is_active, pods))
            require(count <= bounds.most, f"{title(workload)} has {count} pods, and may have {bounds.most}")
            if isinstance(workload, Deployment) and workload.spec.strategy.type == "Recreate":
                owners = {controller_of(pod).name for pod in pods if not is_finished(pod)}
                require(len(owners) == 1, f"{title(workload)} is to be recreated, but runs {sorted(owners)} at once")
        elif is_serving(change.old) and not is_serving(change.new):
            if change.writer in _CONTROLLERS:
                self._record.tally[f"{workload.kind} rollout"] += 1
                count = sum(map(is_serving, pods))
                require(count >= bounds.least, f"{title(workload)} is down to {count} pods, and needs {bounds.least}")
            else:
                bounds.least -= 1
                bounds.most += isinstance(workload, DaemonSet)  # It replaces an unready pod outside its surge.

    def _lapse(self, workload):
        if workload:
            self._bounds.pop(workload.metadata.uid, None)


def _bounds_of(workload, size):
    if isinstance(workload, StatefulSet):
        # With `Parallel`, Kubernetes waits only for higher ordinals, so a second template may take a second pod down.
        return _Bounds(size, size - 1 if workload.spec.pod_management_policy == "OrderedReady" else 0)
    strategy = workload.spec.strategy if isinstance(workload, Deployment) else workload.spec.update_strategy
    if rolling := strategy.rolling_update:
        return _Bounds(size + rolling.max_surge, size - rolling.max_unavailable)
    return _Bounds(size, 0)


def _changes_hands(change):
    return change.old and change.new and controller_of(change.old) != controller_of(change.new)


def _is_taken_away(change):
    return change.begins_deletion and change.writer != "deployment-controller"

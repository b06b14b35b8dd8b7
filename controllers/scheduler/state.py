"""Keeps the scheduler's cache and queue in step with the informers, as kube-scheduler's event handlers do."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from minikube_py.api import Conflict, Key, Selector, controller_of
from minikube_py.api.rules.pods import is_finished
from minikube_py.api.scheduling.cache import Cache
from minikube_py.api.scheduling.node_info import PodInfo, requirements_of
from minikube_py.api.scheduling.volume_cache import VOLUME_CHANGED, ClaimChanged, VolumeCache, by_claim_or_class
from minikube_py.api.types.apps_v1 import ReplicaSet, StatefulSet
from minikube_py.api.types.core_v1 import (
    Namespace,
    Node,
    PersistentVolume,
    PersistentVolumeClaim,
    Pod,
    ReplicationController,
    Service,
)
from minikube_py.api.types.storage_v1 import CSIDriver, CSINode, CSIStorageCapacity, StorageClass
from minikube_py.runtime import Informer, Manager

from .nominator import Nominator
from .unschedulable import NODE_CHANGED, POD_REMOVED, UnschedulablePods
from .volume_binder import PendingVolumes

SCHEDULER_NAME = "default-scheduler"


class SchedulerState:
    """Everything that the scheduler remembers between cycles."""

    def __init__(self, manager: Manager, enqueue: Callable[[Key], None]) -> None:
        self.enqueue = enqueue
        self.cache = Cache()
        self.nominator = Nominator(self.cache)
        self.unschedulable = UnschedulablePods(enqueue)
        self.pending_volumes: dict[str, PendingVolumes] = {}  # By the pod's UID.
        self._pods = manager.informer(Pod)
        claims, volumes = manager.informer(PersistentVolumeClaim), manager.informer(PersistentVolume)
        classes = manager.informer(StorageClass)
        csi_nodes, drivers = manager.informer(CSINode), manager.informer(CSIDriver)
        capacities, indexed = manager.informer(CSIStorageCapacity), volumes.index(by_claim_or_class).__getitem__
        self.volumes = VolumeCache(
            claims.get, volumes.get, classes.get, indexed, csi_nodes.get, drivers.get, capacities
        )
        claims.on_change(self._claim_changed)
        volumes.on_change(self._volume_changed)
        for informer in (classes, csi_nodes, drivers, capacities):
            informer.on_change(lambda *_: self._storage_changed(VOLUME_CHANGED))
        self._pods.on_change(self._pod_changed)
        manager.informer(Node).on_change(self._node_changed)
        manager.informer(Namespace).on_change(self._namespace_changed)

    def assume(self, info: PodInfo) -> None:
        """Counts a pod on its node, whether or not its binding has been written yet."""
        self.cache.add_pod(info)
        if self.unschedulable:
            self.unschedulable.drop(info.pod.key)
            self.unschedulable.wake(*self.cache.index_keys(info.pod))

    def forget(self, pod: Pod) -> None:
        """Releases whatever is held for a pod, and retries the pods that this could help."""
        self.unschedulable.drop(pod.key)
        self.release_nomination(pod)
        if pending := self.pending_volumes.pop(pod.metadata.uid, None):
            for claim, _ in pending.bindings:
                self.volumes.assumed_volumes.pop(claim.key, None)
                self.volumes.assumed_nodes.pop(claim.key, None)
            self._storage_changed(VOLUME_CHANGED)
        if (info := self.cache.remove_pod(pod.metadata.uid)) and self.unschedulable:
            self.unschedulable.wake(POD_REMOVED, *self.cache.index_keys(info.pod))

    def nominate(self, pod: Pod, node: str) -> None:
        """Holds room on a node for the pod. Pods of lower priority lose their nomination there."""
        self.release_nomination(pod)
        for other in self.nominator.on(node):
            if other.requirements.priority < (pod.spec.priority or 0):
                self.nominator.drop(other.pod)
                self.enqueue(other.pod.key)
        self.nominator.add(pod, node)

    def release_nomination(self, pod: Pod) -> None:
        if self.nominator.drop(pod):
            self.unschedulable.wake(POD_REMOVED)

    def check_unchanged(self, pod: Pod) -> None:
        if self._pods.get(pod.key) is not pod:
            raise Conflict("the pod changed while it was being scheduled")

    def _pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        if new is None or is_finished(new) or (new.is_deleting and not new.spec.node_name):
            gone = new or old
            assert gone is not None
            self.forget(gone)
        elif new.spec.node_name:
            cached = self.cache.pods.get(new.metadata.uid)
            if cached is None or new.metadata.uid in self.pending_volumes or not _is_current(cached, new):
                self.forget(new)
                self.assume(PodInfo(new, new.spec.node_name, requirements_of(new)))
        elif needs_scheduling(new) and (
            old is None or old.spec != new.spec or old.metadata.labels != new.metadata.labels
        ):
            if node := new.status.nominated_node_name if old is None else self.nominator.node_of(new):
                self.nominator.add(new, node)
            self.enqueue(new.key)

    def _node_changed(self, old: Node | None, new: Node | None) -> None:
        if new is None:
            assert old is not None
            self.cache.remove_node(old.metadata.name)
        elif old is None or _scheduling_fields(old) != _scheduling_fields(new):
            self.cache.set_node(new)
        else:
            return
        self.unschedulable.wake(NODE_CHANGED)

    def _namespace_changed(self, old: Namespace | None, new: Namespace | None) -> None:
        namespace = new or old
        assert namespace is not None
        is_same = old and new and old.metadata.labels == new.metadata.labels
        if not is_same and self.cache.set_namespace(namespace.metadata.name, new.metadata.labels if new else None):
            self.unschedulable.wake(NODE_CHANGED)

    def _claim_changed(self, old: PersistentVolumeClaim | None, new: PersistentVolumeClaim | None) -> None:
        claim = new or old
        assert claim is not None
        self._storage_changed(ClaimChanged(claim.key))

    def _volume_changed(self, old: PersistentVolume | None, new: PersistentVolume | None) -> None:
        claims = [each.spec.claim_ref for each in (old, new) if each and each.spec.claim_ref]
        self._storage_changed(VOLUME_CHANGED, *(ClaimChanged(Key(each.namespace, each.name)) for each in claims))

    def _storage_changed(self, *events: Hashable) -> None:
        self.volumes.version += 1
        self.unschedulable.wake(*events)


class DefaultSelectors:
    """Finds the pods that a pod without spread constraints is spread away from: kube-scheduler's DefaultSelector."""

    def __init__(self, manager: Manager) -> None:
        self._owners: dict[str, Informer[Any]] = {
            "ReplicaSet": manager.informer(ReplicaSet),
            "ReplicationController": manager.informer(ReplicationController),
            "StatefulSet": manager.informer(StatefulSet),
        }
        self._services = manager.informer(Service).index(_by_first_selected_label)

    def of(self, pod: Pod) -> Selector | None:
        """The selectors of the pod's owner and of its Services, combined."""
        namespace, labels = pod.metadata.namespace, pod.metadata.labels
        candidates = (service for label in labels.items() for service in self._services[namespace, *label])
        selectors = [Selector.of(service.spec.selector) for service in candidates]
        reference = controller_of(pod)
        owners = self._owners.get(reference.kind) if reference else None
        if reference and owners and (owner := owners.get(Key(namespace, reference.name))):
            selectors.append(Selector.of(owner.spec.selector))
        requirements = {each for selector in selectors if selector.matches(labels) for each in selector}
        return Selector(sorted(requirements)) or None


def _by_first_selected_label(service: Service) -> Iterable[Hashable]:
    return [(service.metadata.namespace, *min(service.spec.selector.items()))] if service.spec.selector else ()


def needs_scheduling(pod: Pod) -> bool:
    spec = pod.spec
    is_ours = spec.scheduler_name == SCHEDULER_NAME and not spec.node_name
    return is_ours and not spec.scheduling_gates and not pod.is_deleting and not is_finished(pod)


def _is_current(cached: PodInfo, new: Pod) -> bool:
    old = cached.pod
    return (
        cached.node == new.spec.node_name
        and old.metadata.labels == new.metadata.labels
        and old.metadata.deletion_timestamp == new.metadata.deletion_timestamp
        # A resize changes the generation, and then the status.
        and (new.metadata.generation <= 1 or cached.requirements == requirements_of(new))
    )


def _scheduling_fields(node: Node) -> tuple[object, ...]:
    return node.metadata.labels, node.spec, node.status.allocatable

"""Finds the pods that a pod without spread constraints is spread away from: kube-scheduler's DefaultSelector."""

from collections.abc import Hashable, Iterable
from typing import Any

from minikube_py.api import Key, Selector, controller_of
from minikube_py.api.types.apps_v1 import ReplicaSet, StatefulSet
from minikube_py.api.types.core_v1 import Pod, ReplicationController, Service
from minikube_py.runtime import Informer, Manager


def _by_first_selected_label(service: Service) -> Iterable[Hashable]:
    return [(service.metadata.namespace, *min(service.spec.selector.items()))] if service.spec.selector else ()


class DefaultSelectors:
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

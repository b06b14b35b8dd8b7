"""The census of a ReplicaSet or a ReplicationController."""

from minikube_py.api import Selector
from minikube_py.api.rules.pods import is_active, is_ready
from minikube_py.api.types.core_v1 import Pod

from .census import Census
from .pod_order import Worth, worth_of


class ActivePods(Census):
    """An owner's pods that have not finished and are not being deleted."""

    def __init__(self, min_ready_seconds: int, template_labels: dict[str, str]) -> None:
        super().__init__(min_ready_seconds)
        self._template_labels = Selector.of(template_labels)
        self._by_name: dict[str, Pod] = {}
        self._worths: dict[str, Worth] = {}
        self.ready: set[str] = set()
        self.available: set[str] = set()
        self.fully_labeled: set[str] = set()

    def __len__(self) -> int:
        return len(self._by_name)

    def count(self, name: str, pod: Pod | None, *, is_available: bool) -> None:
        self._by_name.pop(name, None)
        self._worths.pop(name, None)
        for names in (self.ready, self.available, self.fully_labeled):
            names.discard(name)
        if pod is None or not is_active(pod):
            return
        self._by_name[name] = pod
        if is_ready(pod):
            self.ready.add(name)
        if is_available:
            self.available.add(name)
        if self._template_labels.matches(pod.metadata.labels):
            self.fully_labeled.add(name)

    def worths(self) -> list[Worth]:
        """The worth of each pod. It is kept, since a rollout may take the pods one at a time."""
        for name in self._by_name.keys() - self._worths.keys():
            self._worths[name] = worth_of(self._by_name[name])
        return list(self._worths.values())

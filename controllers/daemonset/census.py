"""A DaemonSet's nodes with their pods, sorted into the groups that its plan and its status are read from."""

from collections import Counter
from collections.abc import Hashable, Iterable
from enum import Enum, auto

from minikube_py.api import replace
from minikube_py.api.rules.pods import is_active, is_finished, is_ready
from minikube_py.api.types.apps_v1 import DaemonSet, DaemonSetStatus
from minikube_py.api.types.core_v1 import Node, Pod

from ..shared.census import Census
from ..shared.groups import Groups
from ..shared.history import revision_of
from . import placement
from .placement import Fit


class Group(Enum):
    WANTED = auto()
    MISSCHEDULED = auto()
    # These four tell of the first pod on a wanted node.
    PLACED = auto()
    UPDATED = auto()
    READY = auto()
    AVAILABLE = auto()
    # A node with one available pod that may stay is settled. If that pod is old, the node is OUTDATED.
    UNSETTLED = auto()
    OUTDATED = auto()


class DaemonSetCensus(Census):
    """Holds for one generation of the DaemonSet. `latest` is the hash of that generation's template."""

    def __init__(self, ds: DaemonSet, latest: str, nodes: Iterable[Node]) -> None:
        super().__init__(ds.spec.min_ready_seconds)
        self.latest = latest
        self.spec = placement.with_tolerations(ds.spec.template.spec)
        self.nodes = Groups[str]()
        self.fits: dict[str, Fit] = {}
        self.revisions = Counter[str]()  # How many pods each has.
        self._pods: dict[str, Pod] = {}
        self._available: set[str] = set()
        self._on_node: dict[str, dict[str, Pod]] = {}
        for node in nodes:
            self.set_node(node.metadata.name, node)

    def count(self, name: str, pod: Pod | None, *, is_available: bool) -> None:
        (self._available.add if is_available else self._available.discard)(name)
        nodes: dict[str, None] = {}
        if old := self._pods.pop(name, None):
            self.revisions[revision_of(old)] -= 1
            nodes[node := placement.node_of(old)] = None
            self._on_node.get(node, {}).pop(name, None)
        if pod:
            self._pods[name] = pod
            self.revisions[revision_of(pod)] += 1
            if (node := placement.node_of(pod)) and not (pod.is_deleting and is_finished(pod)):
                nodes[node] = None
                self._on_node.setdefault(node, {})[name] = pod
        for node in nodes:
            if not self._on_node.get(node):
                self._on_node.pop(node, None)
            self.nodes.file(node, self._groups(node))

    def set_node(self, name: str, node: Node | None) -> bool:
        """Records a changed or deleted node, and returns whether that matters to the DaemonSet."""
        before = self.fits.pop(name, None)
        if node is not None:
            self.fits[name] = placement.fit(self.spec, node)
        self.nodes.file(name, self._groups(name))
        return before is not self.fits.get(name)

    def pods_on(self, node: str) -> list[Pod]:
        """The node's pods. The one to keep comes first."""
        return sorted(self._on_node.get(node, {}).values(), key=self._seniority)

    def is_available(self, pod: Pod) -> bool:
        return pod.metadata.name in self._available

    def is_new(self, pod: Pod) -> bool:
        return revision_of(pod) == self.latest

    def status(self, ds: DaemonSet) -> DaemonSetStatus:
        count = self.nodes.count
        return replace(
            ds.status,
            observed_generation=ds.metadata.generation,
            desired_number_scheduled=count(Group.WANTED),
            current_number_scheduled=count(Group.PLACED),
            number_misscheduled=count(Group.MISSCHEDULED),
            updated_number_scheduled=count(Group.UPDATED),
            number_ready=count(Group.READY),
            number_available=count(Group.AVAILABLE),
            number_unavailable=count(Group.WANTED) - count(Group.AVAILABLE),
        )

    def _groups(self, node: str) -> list[Hashable]:
        fit, pods = self.fits.get(node), self.pods_on(node)
        if not pods:
            return [Group.WANTED, Group.UNSETTLED] if fit is Fit.WANTED else []
        first, is_wanted = pods[0], fit is Fit.WANTED
        is_new, is_available = self.is_new(first), self.is_available(first)
        may_stay = is_wanted or (fit is Fit.ALLOWED and is_new)
        is_settled = may_stay and len(pods) == 1 and is_available and is_active(first)
        memberships = [
            (Group.WANTED, is_wanted),
            (Group.MISSCHEDULED, fit in (Fit.ALLOWED, Fit.BARRED)),
            (Group.PLACED, is_wanted),
            (Group.UPDATED, is_wanted and is_new),
            (Group.READY, is_wanted and is_ready(first)),
            (Group.AVAILABLE, is_wanted and is_available),
            # The pod garbage collector deletes the pods that were bound to a deleted node.
            (Group.UNSETTLED, not is_settled and (fit is not None or not all(pod.spec.node_name for pod in pods))),
            (Group.OUTDATED, is_settled and not is_new),
        ]
        return [group for group, is_member in memberships if is_member]

    def _seniority(self, pod: Pod) -> tuple[bool, str, bool, bool, str]:
        # Timestamps are whole seconds, and here a rollout can fall within one.
        meta = pod.metadata
        return not pod.spec.node_name, meta.creation_timestamp or "", self.is_new(pod), not is_ready(pod), meta.name

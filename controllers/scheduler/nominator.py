"""Holds room on a node for a pod that has preempted others, until its victims are gone: kube-scheduler's nominator."""

from minikube_py.api.scheduling.cache import Cache
from minikube_py.api.scheduling.framework import Rejection
from minikube_py.api.scheduling.node_info import NodeInfo, PodInfo, requirements_of
from minikube_py.api.scheduling.plugins import PodFilters
from minikube_py.api.types.core_v1 import Pod


class Nominator:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._node_of: dict[str, str] = {}  # By UID.
        self._on_node: dict[str, dict[str, PodInfo]] = {}

    def node_of(self, pod: Pod) -> str:
        return self._node_of.get(pod.metadata.uid, "")

    def on(self, node: str) -> list[PodInfo]:
        return list(nominees.values()) if (nominees := self._on_node.get(node)) else []

    def add(self, pod: Pod, node: str) -> None:
        self.drop(pod)
        self._node_of[pod.metadata.uid] = node
        self._on_node.setdefault(node, {})[pod.metadata.uid] = PodInfo(pod, node, requirements_of(pod))
        self._cache.touch(node)

    def drop(self, pod: Pod) -> bool:
        if node := self._node_of.pop(pod.metadata.uid, ""):
            del self._on_node[node][pod.metadata.uid]
            if not self._on_node[node]:
                del self._on_node[node]
            self._cache.touch(node)
        return bool(node)

    def check(self, pod: Pod, filters: PodFilters, node: NodeInfo) -> Rejection | None:
        """Runs the filters with and without the node's nominated pods, since those may never arrive."""
        return self.check_with_nominees(pod, filters, node) or filters.check(node)

    def check_with_nominees(self, pod: Pod, filters: PodFilters, node: NodeInfo) -> Rejection | None:
        """Runs the filters as if the nominated pods of equal or higher priority were on the node, if it has any."""
        state = filters.state
        nominees = [
            each
            for each in self.on(node.name)
            if each.requirements.priority >= state.requirements.priority and each.pod.metadata.uid != pod.metadata.uid
        ]
        if not nominees:
            return None
        with self._cache.dry_run(nominees):
            for each in nominees:
                self._cache.add_pod(each)
            if (terms := self._cache.terms_selecting(pod)) != state.incoming_terms:
                filters = PodFilters(state._replace(incoming_terms=terms))
            return filters.check(node)

"""Chooses a pod's node, with regard for the room that is held for pods that have preempted."""

from collections.abc import Hashable
from random import Random

from minikube_py.api import Selector, controller_of, encode
from minikube_py.api.rules.volumes import claim_names
from minikube_py.api.types.core_v1 import Pod

from .cluster import Cluster
from .framework import Refusal, Subject
from .nodes import NodeInfo, Placement, demand_of
from .ranking import Ranking
from .storage import Storage

_MOST_RANKINGS = 1024


class Nominations:
    """The node on which each preempting pod waits for its victims to go."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._node_of: dict[str, str] = {}  # By UID.
        self._on_node: dict[str, dict[str, Placement]] = {}

    def node_of(self, pod: Pod) -> str:
        return self._node_of.get(pod.metadata.uid, "")

    def on(self, node: str) -> list[Placement]:
        return list(nominees.values()) if (nominees := self._on_node.get(node)) else []

    def add(self, pod: Pod, node: str) -> None:
        self.drop(pod)
        self._node_of[pod.metadata.uid] = node
        self._on_node.setdefault(node, {})[pod.metadata.uid] = Placement(pod, node, demand_of(pod))
        self._cluster.touch(node)

    def drop(self, pod: Pod) -> bool:
        if node := self._node_of.pop(pod.metadata.uid, ""):
            del self._on_node[node][pod.metadata.uid]
            if not self._on_node[node]:
                del self._on_node[node]
            self._cluster.touch(node)
        return bool(node)


class Chooser:
    def __init__(self, cluster: Cluster, storage: Storage, random: Random) -> None:
        self.nominations = Nominations(cluster)
        self._cluster = cluster
        self._storage = storage
        self._random = random
        self._rankings: dict[Hashable, Ranking] = {}
        self._epoch = 0

    def ranking(self, pod: Pod, peers: Selector | None) -> Ranking:
        """The one of the last pod like it, if there was one."""
        cluster, meta = self._cluster, pod.metadata
        if len(self._rankings) >= _MOST_RANKINGS:
            cluster.begin_epoch()
        if self._epoch != cluster.epoch:
            self._epoch = cluster.epoch
            self._rankings.clear()
        selected_by = cluster.terms_about(pod)
        claims = (names, self._storage.version) if (names := tuple(claim_names(pod))) else None
        likeness = encode((meta.namespace, meta.labels, controller_of(pod), pod.spec)), peers, selected_by, claims
        if (ranking := self._rankings.get(likeness)) is None:
            subject = Subject(pod, demand_of(pod), peers, selected_by, cluster, self._storage)
            ranking = self._rankings[likeness] = Ranking(subject, self._random)
        else:
            ranking.refresh()
        return ranking

    def choose(self, pod: Pod, ranking: Ranking) -> NodeInfo | None:
        nominated = self._cluster.nodes.get(self.nominations.node_of(pod))
        if nominated and self.check(pod, ranking, nominated) is None:
            return nominated
        while (node := ranking.best_node()) and (refusal := self._beside_nominees(pod, ranking, node)):
            ranking.set_aside(node, refusal._replace(curable=True))
        return node

    def check(self, pod: Pod, ranking: Ranking, node: NodeInfo) -> Refusal | None:
        """The pod must fit whether or not the nominees arrive."""
        return self._beside_nominees(pod, ranking, node) or ranking.check(node)

    def _beside_nominees(self, pod: Pod, ranking: Ranking, node: NodeInfo) -> Refusal | None:
        subject = ranking.subject
        nominees = [
            each
            for each in self.nominations.on(node.name)
            if each.demand.priority >= subject.demand.priority and each.pod.metadata.uid != pod.metadata.uid
        ]
        if not nominees:
            return None
        with self._cluster.trial(nominees):
            for each in nominees:
                self._cluster.place(each)
            if (selected_by := self._cluster.terms_about(pod)) != subject.selected_by:
                ranking = Ranking(subject._replace(selected_by=selected_by), self._random)
            return ranking.check(node)

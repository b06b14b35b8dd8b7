"""Spreading a workload over nodes and zones."""

import math
from collections.abc import Sequence

from minikube_py.api.nodes import ZONE

from ..framework import MAX_SCORE, Scorer, Subject

# Kubernetes' default constraints. A larger skew waters a count's effect down.
_NODE_SKEW, _ZONE_SKEW = 3, 5


def away_from_peers(subject: Subject) -> Scorer | None:
    if subject.peers is None:
        return None
    tally = subject.cluster.tally(subject.pod.metadata.namespace, subject.peers)
    in_zone = tally.by(ZONE)

    def rank(looks: Sequence[tuple[int, str | None]], node_count: int) -> list[int]:
        # A pod in one of many domains weighs more than a pod in one of few.
        node_weight, zone_weight = math.log(node_count + 2), math.log(len({zone for _, zone in looks}) + 2)
        crowding = [
            round(here * node_weight + _NODE_SKEW - 1 + (in_zone[zone] * zone_weight + _ZONE_SKEW - 1 if zone else 0))
            for here, zone in looks
        ]
        least, most = min(crowding), max(crowding)
        return [MAX_SCORE * (most + least - each) // most for each in crowding]

    return Scorer(2, lambda node: (tally.on_node[node.name], node.labels.get(ZONE)), rank)

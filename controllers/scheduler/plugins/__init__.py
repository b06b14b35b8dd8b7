"""The plugins, in Kubernetes' order: the first filter that refuses a node gives the reason for it."""

from ..framework import FilterPlugin, ScorePlugin
from . import host_ports, node_affinity, pod_affinity, resources, spread, taints, volumes

FILTERS: list[FilterPlugin] = [
    taints.not_cordoned,
    taints.tolerated,
    node_affinity.required,
    host_ports.free,
    resources.fit,
    volumes.not_taken,
    volumes.reachable,
    spread.within_skew,
    pod_affinity.beside,
    pod_affinity.apart,
]

SCORERS: list[ScorePlugin] = [
    taints.fewest_untolerated,
    node_affinity.preferred,
    resources.least_allocated,
    resources.balanced,
    spread.least_skew,
    spread.away_from_peers,
    pod_affinity.preferred,
]

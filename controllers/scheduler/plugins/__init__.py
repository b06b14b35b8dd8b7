"""The plugins, in Kubernetes' order: the first filter that refuses a node gives the reason for it."""

from ..framework import FilterPlugin, ScorePlugin
from . import node_affinity, resources, spread, taints

FILTERS: list[FilterPlugin] = [
    taints.not_cordoned,
    taints.tolerated,
    node_affinity.required,
    resources.fit,
]

SCORERS: list[ScorePlugin] = [
    resources.least_allocated,
    resources.balanced,
    spread.away_from_peers,
]

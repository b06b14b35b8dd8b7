"""The interface of a scheduler plugin: a function that yields its filters or scorers for a pod, if any apply.

Each rule has two steps. `observe` reads one node, and its result is cached until that node's pods change. The second
step (`decide` or `normalize`) uses only observations and cluster-wide counters. So it runs once for all the nodes with
equal observations, and a large cluster costs little more than a small one.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from minikube_py.api import Selector
from minikube_py.api.scheduling.affinity_terms import AffinityTerm
from minikube_py.api.scheduling.cache import Cache
from minikube_py.api.scheduling.node_info import NodeInfo, Requirements
from minikube_py.api.scheduling.volume_cache import VolumeCache
from minikube_py.api.types.core_v1 import Pod

MAX_SCORE = 100
Explanation = tuple[str, str]  # For people: what is in the way on one node, and how to fix that.


class CycleState(NamedTuple):
    """The pod that is being scheduled, and everything that plugins may read."""

    pod: Pod
    requirements: Requirements
    default_selector: Selector | None  # What the pod's owner and Services select, if it has any.
    incoming_terms: tuple[AffinityTerm, ...]  # The affinity terms of placed pods that select this pod.
    cache: Cache
    volumes: VolumeCache

    def name_of(self, other: Pod) -> str:
        """How an explanation names another pod: with its namespace only if that differs."""
        namespace, name = other.key
        return f"pod/{name}" if namespace == self.pod.metadata.namespace else f'pod/{name} in "{namespace}"'


class Rejection(NamedTuple):
    """Why a pod does not fit a node, in Kubernetes' words."""

    reasons: tuple[str, ...]
    resolvable: bool = False  # Whether taking other pods off the node could help.
    retry_on: tuple[Hashable, ...] = ()  # The cluster events that could help, besides a change to a node.


class Unschedulable(Exception):
    """Raised by a plugin that rules out every node at once, as a PreFilter does."""

    def __init__(self, reason: str, *retry_on: Hashable) -> None:
        self.rejection = Rejection((reason,), retry_on=retry_on)


class Filter(NamedTuple):
    """A rule that rejects nodes."""

    observe: Callable[[NodeInfo], Hashable]
    explain: Callable[[NodeInfo], Explanation]  # Called only by `mkp why`, for a node that was rejected.
    # Without `decide`, the observation is the result: a Rejection, or None if the pod fits.
    decide: Callable[[Any], Rejection | None] | None = None
    by_load: bool = False  # Whether nodes of equal `load` give equal observations.

    def check(self, node: NodeInfo) -> Rejection | None:
        observation: Any = self.observe(node)
        return self.decide(observation) if self.decide else observation


class Scorer(NamedTuple):
    """A rule that scores the nodes that pass the filters."""

    weight: int
    observe: Callable[[NodeInfo], Hashable]
    # Scores from 0 to MAX_SCORE for the observations of the nodes that fit, given how many nodes gave each.
    # Without `normalize`, the observation is the score.
    normalize: Callable[[Sequence[Any], Sequence[int]], Sequence[int]] | None = None
    by_load: bool = False
    needs_all_nodes: bool = False  # Whether the rule favours a few nodes, which a sample might miss.


FilterPlugin = Callable[[CycleState], Iterable[Filter]]
ScorePlugin = Callable[[CycleState], Iterable[Scorer]]


def scale_to_max(values: Sequence[int]) -> list[int]:
    most = max(values) or 1
    return [MAX_SCORE * value // most for value in values]

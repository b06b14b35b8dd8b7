"""What a plugin is: a function from a pod to a rule, or to None if it has nothing to say about that pod.

A rule comes in two halves. `observe` reads one node, and its result is kept until that node's pods change.
The other half turns observations into a verdict, and may also read live cluster-wide tallies. Nodes that give
the same observations are judged once, which is why a large cluster costs little more than a small one.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from minikube_py.api import Selector
from minikube_py.api.types.core_v1 import Pod

from .cluster import Cluster, Demand, NodeInfo

MAX_SCORE = 100


class Subject(NamedTuple):
    """The pod to place, and what plugins may know."""

    pod: Pod
    demand: Demand
    peers: Selector | None  # What its owner and its Services select, if it has any.
    cluster: Cluster


class Refusal(NamedTuple):
    reasons: tuple[str, ...]
    curable: bool = False  # Whether taking other pods off the node could help.


class Filter(NamedTuple):
    observe: Callable[[NodeInfo], Hashable]
    # Without it, the observation is the verdict: a Refusal, or None if the pod fits.
    judge: Callable[[Any], Refusal | None] | None = None


class Scorer(NamedTuple):
    weight: int
    observe: Callable[[NodeInfo], Hashable]
    # Scores from 0 to MAX_SCORE for the distinct observations of the nodes that fit, given how many nodes that
    # is. Without it, the observation is the score.
    rank: Callable[[Sequence[Any], int], Sequence[int]] | None = None


FilterPlugin = Callable[[Subject], Filter | None]
ScorePlugin = Callable[[Subject], Scorer | None]

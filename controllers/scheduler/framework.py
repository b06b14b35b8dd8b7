"""What a plugin is: a function that yields its rules for a pod, or none if it has nothing to say about that pod.

A rule comes in two halves. `observe` reads one node, and its result is kept until that node's pods change.
The other half turns observations into a verdict, and may also read live cluster-wide tallies. Nodes that give
the same observations are judged once, which is why a large cluster costs little more than a small one.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from minikube_py.api import Selector
from minikube_py.api.types.core_v1 import Pod

from .cluster import Cluster
from .nodes import Demand, NodeInfo
from .storage import Storage
from .terms import Term

MAX_SCORE = 100


class Subject(NamedTuple):
    """The pod to place, and what plugins may know."""

    pod: Pod
    demand: Demand
    peers: Selector | None  # What its owner and its Services select, if it has any.
    selected_by: tuple[Term, ...]  # The affinity terms of placed pods that are about it.
    cluster: Cluster
    storage: Storage


class Refusal(NamedTuple):
    reasons: tuple[str, ...]
    curable: bool = False  # Whether taking other pods off the node could help.
    awaits: tuple[Hashable, ...] = ()  # What else could, besides a change of the nodes: see `waiting.py`.


class Unplaceable(Exception):
    """Raised by a plugin for which no node need be looked at."""

    def __init__(self, reason: str, *awaits: Hashable) -> None:
        self.refusal = Refusal((reason,), awaits=awaits)


class Filter(NamedTuple):
    observe: Callable[[NodeInfo], Hashable]
    # Without it, the observation is the verdict: a Refusal, or None if the pod fits.
    judge: Callable[[Any], Refusal | None] | None = None
    by_load: bool = False  # Whether nodes of equal `load` give equal observations.


class Scorer(NamedTuple):
    weight: int
    observe: Callable[[NodeInfo], Hashable]
    # Scores from 0 to MAX_SCORE for the observations of the nodes that fit, given how many nodes gave each.
    # Without it, the observation is the score.
    rank: Callable[[Sequence[Any], Sequence[int]], Sequence[int]] | None = None
    by_load: bool = False
    seeks: bool = False  # Whether it favours a few nodes, which a sample might miss.


FilterPlugin = Callable[[Subject], Iterable[Filter]]
ScorePlugin = Callable[[Subject], Iterable[Scorer]]


def shares_of_most(values: Sequence[int]) -> list[int]:
    most = max(values) or 1
    return [MAX_SCORE * value // most for value in values]

"""Limits how fast the failed nodes of a zone are tainted `NoExecute`, since many at once may be a network fault."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from minikube_py.api import Key
from minikube_py.api.rules.nodes import BETA_TOPOLOGY, readiness
from minikube_py.api.types.core_v1 import Node
from minikube_py.runtime import Manager

_INTERVAL_SECONDS = 10
# A zone is partly disrupted when three nodes and this share have failed, but not all. Only a large one then goes on.
_DISRUPTED_SHARE = 0.55
_LARGE_ZONE = 50
_DISRUPTED_INTERVAL_SECONDS = 100
_NOT_COUNTED = "node.kubernetes.io/exclude-disruption"

_ZoneName = tuple[str, ...]


@dataclass(slots=True)
class _Zone:
    ready: int = 0
    failed: int = 0
    waiting: dict[Key, None] = field(default_factory=dict)  # In the order of their failure.
    last_turn: float = 0

    @property
    def interval(self) -> int | None:
        """The seconds between two turns, or None while there are none."""
        size = self.ready + self.failed
        if not self.ready or self.failed < 3 or self.failed / size < _DISRUPTED_SHARE:
            return _INTERVAL_SECONDS
        return _DISRUPTED_INTERVAL_SECONDS if size > _LARGE_ZONE else None


class EvictionRate:
    """Gives failed nodes their turns. `on_turn` gets the key of each node whose turn has come."""

    def __init__(self, manager: Manager, on_turn: Callable[[Key], None]) -> None:
        self._clock = manager.clock
        self._on_turn = on_turn
        self._zones: defaultdict[_ZoneName, _Zone] = defaultdict(_Zone)
        self._allowed: set[Key] = set()
        self._turns = manager.controller("node-eviction-rate", self._give_turn)
        manager.informer(Node).on_change(self._node_changed)

    def allows(self, node: Node) -> bool:
        """Whether the node has had its turn. If not, it is queued for one."""
        if node.key not in self._allowed:
            self._zones[name := _zone_of(node)].waiting[node.key] = None
            self._turns.enqueue(name)
        return node.key in self._allowed

    def forget(self, node: Node) -> None:
        self._allowed.discard(node.key)
        self._zones[_zone_of(node)].waiting.pop(node.key, None)

    def _node_changed(self, old: Node | None, new: Node | None) -> None:
        if old and (new is None or _zone_of(old) != _zone_of(new)):
            self.forget(old)
        for node, sign in ((old, -1), (new, +1)):
            if node and _NOT_COUNTED not in node.metadata.labels:
                zone = self._zones[name := _zone_of(node)]
                if readiness(node) == "True":
                    zone.ready += sign
                else:
                    zone.failed += sign
                if zone.waiting:
                    self._turns.enqueue(name)

    async def _give_turn(self, name: _ZoneName) -> float | None:
        zone, now = self._zones[name], self._clock.now()
        if not zone.waiting or zone.interval is None:
            return None
        if now >= zone.last_turn + zone.interval:
            del zone.waiting[key := next(iter(zone.waiting))]
            zone.last_turn = now
            self._allowed.add(key)
            self._on_turn(key)
        return zone.last_turn + zone.interval - now


def _zone_of(node: Node) -> _ZoneName:
    labels = node.metadata.labels
    return tuple(labels.get(beta, labels.get(label, "")) for beta, label in BETA_TOPOLOGY.items())

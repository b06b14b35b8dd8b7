"""Detects that all nodes have failed (Kubernetes' "full disruption"), in which case evicting pods would not help."""

from collections.abc import Callable

from minikube_py.api import Key
from minikube_py.api.rules.nodes import readiness
from minikube_py.api.types.core_v1 import Node
from minikube_py.runtime import Manager

# Nodes come back one by one. Those that are still away this long after the first count as failed.
RECOVERY_SECONDS = 50
# Several rounds of heartbeats. Nodes that fall silent together run out of grace up to one round apart.
_ALL_SILENT_SECONDS = 30


class Outage:
    def __init__(self, manager: Manager) -> None:
        self._clock = manager.clock
        self._ready: set[Key] = set()
        self._unready: set[Key] = set()
        self._handlers: list[Callable[[Key], None]] = []
        self._last_heartbeat = self._clock.now()
        self._are_all_silent = False
        self._is_declared = False
        self._ends_at: float | None = None
        self._reviews = manager.controller("node-outage", self._review)
        manager.informer(Node).on_change(self._count)

    @property
    def is_on(self) -> bool:
        return self._is_declared or self._are_all_silent or not self._ready

    def on_change(self, handler: Callable[[Key], None]) -> None:
        """When an outage begins or ends, the handler gets each node that is not ready."""
        self._handlers.append(handler)

    def record_heartbeat(self) -> None:
        self._last_heartbeat = self._clock.now()
        if self._are_all_silent:
            self._are_all_silent = False
            self._reviews.enqueue(None)

    def record_silent_node(self) -> None:
        """Begins an outage if no other node has been heard lately either: they are about to turn Unknown too."""
        if self._clock.now() - self._last_heartbeat >= _ALL_SILENT_SECONDS:
            self._are_all_silent = True
            self._reviews.enqueue(None)

    def _count(self, old: Node | None, new: Node | None) -> None:
        if old is not None:
            self._ready.discard(old.key)
            self._unready.discard(old.key)
        if new is not None and (status := readiness(new)):
            (self._ready if status == "True" else self._unready).add(new.key)
        if readiness(old) != readiness(new):
            self._reviews.enqueue(None)

    async def _review(self, _: None) -> float | None:
        now = self._clock.now()
        if self._unready and (self._are_all_silent or not self._ready):
            self._declare(True)
        elif self._is_declared:
            self._ends_at = self._ends_at or now + RECOVERY_SECONDS
            if self._unready and now < self._ends_at:
                return self._ends_at - now
            self._declare(False)
        return None

    def _declare(self, is_on: bool) -> None:
        self._ends_at = None
        if is_on != self._is_declared:
            self._is_declared = is_on
            for handler in self._handlers:
                for key in sorted(self._unready):
                    handler(key)

"""Running counts of each owner's pods, so that a pass reads the pods that have changed and not all of them."""

import asyncio
import heapq
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import islice
from typing import Any, Generic, TypeVar

from minikube_py.api import Key, Object, Selector, controller_of
from minikube_py.api.types.core_v1 import Pod
from minikube_py.runtime import Controller, Informer

from .availability import Availability
from .base import Loop
from .controller_ref import ControllerRefManager

_PODS_PER_TURN = 1000


class Census(ABC):
    """What a controller needs to know of one owner's pods. Each kind of owner has a subclass."""

    def __init__(self, min_ready_seconds: int = 0) -> None:
        self._min_ready_seconds = min_ready_seconds
        self._becoming_available: list[tuple[float, str]] = []  # A heap of times, each with the name of a pod.

    @abstractmethod
    def count(self, name: str, pod: Pod | None, *, is_available: bool) -> None:
        """Replaces what was counted under that name. The pod is None if the owner no longer has it."""

    def update(self, name: str, pod: Pod | None, now: float) -> None:
        availability = Availability(self._min_ready_seconds, now)
        self.count(name, pod, is_available=pod is not None and availability.holds(pod))
        if pod is not None and (wait := availability.wait(pod)):
            heapq.heappush(self._becoming_available, (now + wait, name))

    def take_due(self, now: float) -> list[str]:
        """The pods to count again because their `minReadySeconds` have passed."""
        names = []
        while self._becoming_available and self._becoming_available[0][0] <= now:
            names.append(heapq.heappop(self._becoming_available)[1])
        return names

    def next_change(self, now: float) -> float | None:
        """The seconds until a ready pod becomes available. No event tells of that."""
        return max(self._becoming_available[0][0] - now, 0) if self._becoming_available else None


CensusT = TypeVar("CensusT", bound=Census)


class _Tracked(Generic[CensusT]):
    def __init__(self, basis: object, census: CensusT, changed: dict[str, None]) -> None:
        self.basis = basis
        self.census = census
        self.changed = changed  # The names of the pods that the census has yet to see.
        self.strays: dict[str, Pod] = {}  # The pods that the owner still has to release.


class OwnedPods(ControllerRefManager[Pod], Generic[CensusT]):
    """Adopts and releases pods as any `ControllerRefManager` does, and keeps a census for each owner."""

    def __init__(
        self, loop: Loop, controller: Controller[Key], owners: Informer[Any], pods: Informer[Pod], **options: Any
    ) -> None:
        super().__init__(loop.client, controller, owners, pods, **options)
        self._clock = loop.clock
        self._pods = pods
        self._tracked: dict[Key, _Tracked[CensusT]] = {}
        pods.on_change(self._pod_changed, owner_kind=owners.resource.kind)

    async def census(
        self,
        owner: Any,
        new: Callable[[], CensusT],
        basis: object,
        *,
        eligible: Callable[[Pod], bool] = bool,
        belongs: Callable[[Pod], bool] = bool,
    ) -> CensusT:
        """Claims the owner's pods, and returns its census, brought up to date.

        `basis` is whatever the census depends on besides the pods. When that changes, a `new` one counts them all.
        Only `eligible` pods are adopted or released.
        """
        key, selector = owner.key, Selector.of(owner.spec.selector)
        basis = owner.metadata.uid, selector, basis
        if (tracked := self._tracked.get(key)) is None or tracked.basis != basis:
            names = dict.fromkeys(pod.metadata.name for pod in self.of(owner))
            tracked = self._tracked[key] = _Tracked(basis, new(), names)
        census, changed, now = tracked.census, tracked.changed, self._clock.now()
        changed |= dict.fromkeys(census.take_due(now))
        while changed:
            for name in list(islice(changed, _PODS_PER_TURN)):
                del changed[name]
                tracked.strays.pop(name, None)
                pod = self._owned(owner, name)
                if pod and not (selector.matches(pod.metadata.labels) and belongs(pod)):
                    if eligible(pod):
                        tracked.strays[name] = pod
                    pod = None
                census.update(name, pod, now)
            if len(changed) > _PODS_PER_TURN:
                await asyncio.sleep(0)
        changed.clear()  # A dict keeps the room of its deleted keys, and iterates over it.
        for pod in await self._reassign(owner, selector, list(tracked.strays.values()), eligible, belongs):
            census.update(pod.metadata.name, pod, now)
            changed[pod.metadata.name] = None
        return census

    def last_census(self, owner: Key) -> CensusT | None:
        """The census as the owner's last pass left it."""
        return tracked.census if (tracked := self._tracked.get(owner)) else None

    def censuses(self) -> dict[Key, CensusT]:
        return {key: tracked.census for key, tracked in self._tracked.items()}

    def recount(self, owner: Key, name: str) -> None:
        """Has the owner's next pass count the pod of that name again."""
        if tracked := self._tracked.get(owner):
            tracked.changed[name] = None

    def forget(self, owner: Key) -> None:
        self._tracked.pop(owner, None)

    def _owned(self, owner: Object, name: str) -> Pod | None:
        pod, meta = self._pods.last_known(Key(owner.metadata.namespace, name)), owner.metadata
        reference = controller_of(pod) if pod else None
        is_owned = reference and (reference.uid, reference.name, reference.kind) == (meta.uid, meta.name, self._kind)
        return pod if is_owned else None

    def _pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        is_same = old and new and old.metadata.owner_references == new.metadata.owner_references
        for pod in (new,) if is_same else (old, new):
            if pod and (owner := controller_of(pod)):
                self.recount(Key(pod.metadata.namespace, owner.name), pod.metadata.name)

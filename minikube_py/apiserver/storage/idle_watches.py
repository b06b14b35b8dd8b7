"""The watches that wait for a resource to change, indexed so that a change wakes only those it may concern."""

import asyncio
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T")

# A watch can only match objects for which the function gives the value, such as those with one name.
Scope = tuple[Callable[[T], Iterable[Hashable]], Hashable]
# Each future gets the last revision that is of no concern to its watch. With it is whether the watch takes bookmarks.
_Waiters = dict[asyncio.Future[int], bool]


class IdleWatches(Generic[T]):
    def __init__(self) -> None:
        self._index: dict[Callable[[T], Iterable[Hashable]], dict[Hashable, _Waiters]] = {}

    def add(self, scope: Scope[T], waiter: asyncio.Future[int], takes_bookmarks: bool) -> None:
        indexer, value = scope
        self._index.setdefault(indexer, {}).setdefault(value, {})[waiter] = takes_bookmarks

    def discard(self, scope: Scope[T], waiter: asyncio.Future[int]) -> None:
        indexer, value = scope
        if (by_value := self._index.get(indexer)) is None:
            return
        if (waiters := by_value.get(value)) is not None:
            waiters.pop(waiter, None)
            if not waiters:
                del by_value[value]
        if not by_value:
            del self._index[indexer]

    def wake_for(self, changed: T, revision: int) -> None:
        """Wakes those whose scope holds an object that changed just after `revision`."""
        for indexer, by_value in self._index.items():
            for value in indexer(changed) if by_value else ():
                for waiter in by_value.pop(value, ()):
                    if not waiter.done():
                        waiter.set_result(revision)

    def wake_all(self, revision: int, *, for_bookmarks: bool) -> None:
        for by_value in self._index.values():
            for waiters in by_value.values():
                for waiter, takes_bookmarks in waiters.items():
                    if (takes_bookmarks or not for_bookmarks) and not waiter.done():
                        waiter.set_result(revision)

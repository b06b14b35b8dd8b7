"""Sorted groups of keys, in which a key is refiled without reading the others."""

from bisect import bisect_left, insort
from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, TypeVar

from minikube_py.api import Key

K = TypeVar("K", int, str, Key, tuple[int, int, Key])


class Groups(Generic[K]):
    def __init__(self) -> None:
        self._members: dict[Hashable, list[K]] = {}
        self._groups_of: dict[K, tuple[Hashable, ...]] = {}

    def __getitem__(self, group: Hashable) -> Sequence[K]:
        """The group's keys, lowest first. A live view: copy it before an `await`."""
        return self._members.get(group, ())

    def count(self, group: Hashable) -> int:
        return len(self._members.get(group, ()))

    def file(self, key: K, groups: Iterable[Hashable]) -> None:
        """Makes the key a member of exactly these groups."""
        before, after = self._groups_of.pop(key, ()), tuple(groups)
        for group in before:
            if group not in after:
                members = self._members[group]
                del members[bisect_left(members, key)]
                if not members:
                    del self._members[group]
        for group in after:
            if group not in before:
                insort(self._members.setdefault(group, []), key)
        if after:
            self._groups_of[key] = after

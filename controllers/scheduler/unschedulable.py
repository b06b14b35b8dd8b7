"""The pods that fit nowhere, filed under the cluster events that could make them fit, as in kube-scheduler's queue.

An event is a constant here, `VOLUME_CHANGED`, a `ClaimChanged`, or an `IndexKey` at which a pod was added or removed.
Pods that are alike and failed alike form a cohort. An event retries only its first pod, and the next only if that one
leaves the cohort: if it fails as before, so would the others.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from minikube_py.api import Key

NODE_CHANGED = "node changed"  # A node was added, removed or changed. Every pod is retried on this.
POD_REMOVED = "pod removed"  # A pod left its node, or uses it differently.


class _Cohort(NamedTuple):
    likeness: Hashable
    priority: int
    events: frozenset[Hashable]


class UnschedulablePods:
    def __init__(self, retry: Callable[[Key], None]) -> None:
        self._retry = retry
        self._cohort_of: dict[Key, _Cohort] = {}
        self._members: dict[_Cohort, dict[Key, None]] = {}
        self._cohorts_for: dict[Hashable, dict[_Cohort, None]] = {}
        # By priority, since a cohort must wait until those of higher priority have had all the room that they can use.
        self._due: dict[int, dict[_Cohort, None]] = {}
        self._being_retried: dict[int, set[Key]] = {}

    def __bool__(self) -> bool:
        return bool(self._cohort_of)

    def add(self, key: Key, priority: int, events: Iterable[Hashable], likeness: Hashable = None) -> None:
        """Files a pod. Those with an equal `likeness` must fare the same in any state of the cluster."""
        cohort = _Cohort(key if likeness is None else likeness, priority, frozenset({NODE_CHANGED, *events}))
        if self._cohort_of.get(key) != cohort:
            self.drop(key)
            self._cohort_of[key] = cohort
            self._members.setdefault(cohort, {})[key] = None
            for event in cohort.events:
                self._cohorts_for.setdefault(event, {})[cohort] = None

    def drop(self, key: Key) -> None:
        if (cohort := self._cohort_of.pop(key, None)) is None:
            return
        del self._members[cohort][key]
        if self._members[cohort]:
            self._due.setdefault(cohort.priority, {})[cohort] = None
        else:
            del self._members[cohort]
            for event in cohort.events:
                del self._cohorts_for[event][cohort]
                if not self._cohorts_for[event]:
                    del self._cohorts_for[event]
        self._end_retry(key, cohort)

    def wake(self, *events: Hashable) -> None:
        for event in events:
            for cohort in self._cohorts_for.get(event, ()):
                self._due.setdefault(cohort.priority, {})[cohort] = None
        self._retry_due()

    def attempted(self, key: Key) -> None:
        """Says that an attempt to schedule the pod has ended, in whatever way."""
        if cohort := self._cohort_of.get(key):
            self._end_retry(key, cohort)

    def _end_retry(self, key: Key, cohort: _Cohort) -> None:
        (keys := self._being_retried.get(cohort.priority, set())).discard(key)
        if not keys:
            self._being_retried.pop(cohort.priority, None)
        self._retry_due()

    def _retry_due(self) -> None:
        while self._due and (priority := max([*self._due, *self._being_retried])) in self._due:
            for members in filter(None, map(self._members.get, self._due.pop(priority))):
                self._being_retried.setdefault(priority, set()).add(first := next(iter(members)))
                self._retry(first)

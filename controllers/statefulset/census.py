"""A StatefulSet's pods by ordinal, sorted into the groups that its plan and its status are read from."""

from bisect import bisect_right
from collections.abc import Hashable, Iterator
from enum import Enum, auto

from minikube_py.api.rules.pods import is_active, is_finished, is_ready
from minikube_py.api.types.apps_v1 import StatefulSet
from minikube_py.api.types.core_v1 import Pod

from ..shared.census import Census
from ..shared.groups import Groups
from ..shared.history import revision_of
from .identity import ordinal_of, wanted_ordinals


class Group(Enum):
    READY = auto()
    AVAILABLE = auto()
    UNWANTED = auto()  # Finished or surplus, and not yet being deleted.
    SURPLUS = auto()
    UNHEALTHY_SURPLUS = auto()
    WANTED = auto()
    UNHEALTHY = auto()  # Wanted, and not healthy.
    NOT_UPDATED = auto()  # Wanted, and either of an old revision or not healthy.
    # These two are paired with a revision's name.
    OF_REVISION = auto()
    LIVE_OF_REVISION = auto()


class StatefulSetCensus(Census):
    """Holds for one generation of the set. `latest` is the name of that generation's revision."""

    def __init__(self, sts: StatefulSet, latest: str) -> None:
        super().__init__(sts.spec.min_ready_seconds)
        self.pods: dict[int, Pod] = {}
        self.unchecked: dict[int, Pod] = {}  # Those whose labels and claims have not been checked since they changed.
        self.ordinals = Groups[int]()
        self.wanted = wanted_ordinals(sts)
        self._sts = sts
        self._latest = latest

    def count(self, name: str, pod: Pod | None, *, is_available: bool) -> None:
        if (ordinal := ordinal_of(self._sts, name)) is None:
            return
        if pod is None:
            self.pods.pop(ordinal, None)
            self.unchecked.pop(ordinal, None)
        else:
            self.pods[ordinal] = self.unchecked[ordinal] = pod
        self.ordinals.file(ordinal, self._groups(ordinal, pod, is_available) if pod else ())

    def missing(self) -> Iterator[int]:
        """The wanted ordinals that have no pod, lowest first."""
        present, start = self.ordinals[Group.WANTED], self.wanted.start

        def gaps_below(position: int) -> int:
            return present[position] - start - position

        for skipped in range(len(self.wanted) - len(present)):
            yield start + skipped + bisect_right(range(len(present)), skipped, key=gaps_below)

    def _groups(self, ordinal: int, pod: Pod, is_available: bool) -> list[Hashable]:
        revision, is_wanted, is_healthy = revision_of(pod), ordinal in self.wanted, is_available and is_active(pod)
        memberships: list[tuple[Hashable, bool]] = [
            (Group.READY, is_ready(pod)),
            (Group.AVAILABLE, is_available),
            (Group.UNWANTED, not pod.is_deleting and (is_finished(pod) or not is_wanted)),
            (Group.SURPLUS, not is_wanted),
            (Group.UNHEALTHY_SURPLUS, not is_wanted and not is_healthy),
            (Group.WANTED, is_wanted),
            (Group.UNHEALTHY, is_wanted and not is_healthy),
            (Group.NOT_UPDATED, is_wanted and not (is_healthy and revision == self._latest)),
            ((Group.OF_REVISION, revision), True),
            ((Group.LIVE_OF_REVISION, revision), not pod.is_deleting),
        ]
        return [group for group, is_member in memberships if is_member]

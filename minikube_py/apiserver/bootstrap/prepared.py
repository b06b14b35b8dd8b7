"""What one start of a cluster has stored, from which others can start without making it again."""

from collections.abc import Iterator
from operator import attrgetter
from random import Random

from minikube_py.api.encoding.codec import decode
from minikube_py.api.meta.names import generate_uid
from minikube_py.api.meta.objects import PartialObject
from minikube_py.api.meta.times import time_of_second
from minikube_py.apiserver.storage.objects import Storage
from minikube_py.apiserver.storage.watch_cache import unstamp
from minikube_py.runtime.clock import Clock
from minikube_py.store.contract import Write

MOMENT = 549_864_182  # The first start's time, which copies replace. No manifest is likely to mention it.

_TIME = time_of_second(MOMENT).encode()
_MADE_AT_EACH_START = ("events", "leases.coordination.k8s.io")


class PreparedObjects:
    def __init__(self, storage: Storage) -> None:
        latest = {(each.resource, each.after.key): each for each in storage.history}
        self._objects = [
            (
                "/".join((each.resource, *each.after.key)),
                unstamp(each.after),
                decode(PartialObject, each.after.body).metadata.uid.encode(),
                each.signature,
            )
            for each in sorted(latest.values(), key=attrgetter("revision"))
            if not each.deleted and each.resource not in _MADE_AT_EACH_START
        ]

    def copies(self, clock: Clock, random: Random) -> Iterator[Write]:
        """The objects with new UIDs, as if they had been made just now."""
        now, stamp = clock.now(), clock.timestamp().encode()
        for key, value, uid, writer in self._objects:
            value = value.replace(uid, generate_uid(random).encode(), 1).replace(_TIME, stamp)
            if key.startswith("configmaps/"):
                value = value.replace(_date(_TIME), _date(stamp))  # The day since which tokens are tracked.
            yield Write(key, value, 0, False, writer, now)


def _date(time: bytes) -> bytes:
    return time.partition(b"T")[0]

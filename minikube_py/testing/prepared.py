"""The objects that a test's cluster starts with, its CRDs included.

A real start makes them once in a process. Each cluster then gets a copy, with UIDs and times of its own.
"""

from collections import OrderedDict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from random import Random
from typing import NamedTuple

from minikube_py.actions.manifests.documents import Manifest
from minikube_py.api.encoding.codec import decode, encode
from minikube_py.api.meta.names import generate_uid
from minikube_py.api.meta.objects import Object, PartialObject
from minikube_py.api.meta.times import time_of_second
from minikube_py.apiserver.storage.watch_cache import unstamp
from minikube_py.cluster.inprocess import in_process_cluster
from minikube_py.runtime import Clock, JumpingClock
from minikube_py.store.contract import Write
from minikube_py.testing import sources
from minikube_py.testing.sources import Source

_MOMENT = 549_864_182  # When the first start takes place: a time that no manifest is likely to mention.
_TIME = time_of_second(_MOMENT).encode()
_MADE_AT_EACH_START = ("events", "leases.coordination.k8s.io")
_MOST_NODES = 3  # The node agent registers any others.
_MOST_STATES = 32


class _Stored(NamedTuple):
    key: str
    value: bytes
    uid: bytes
    writer: str


@dataclass(frozen=True)
class PreparedState:
    objects: list[_Stored]
    others: list[Manifest]  # What came with the CRDs and is yet to be applied, such as admission policies.

    def writes(self, clock: Clock, random: Random) -> Iterator[Write]:
        now, stamp = clock.now(), clock.timestamp().encode()
        for key, value, uid, writer in self.objects:
            value = value.replace(uid, generate_uid(random).encode(), 1).replace(_TIME, stamp)
            if key.startswith("configmaps/"):
                value = value.replace(_date(_TIME), _date(stamp))  # The day since which tokens are tracked.
            yield Write(key, value, 0, False, writer, now)


_states: OrderedDict[Hashable, PreparedState] = OrderedDict()


async def prepared_state(crds: Source, nodes: int, controllers: str, root_ca: str) -> PreparedState:
    parts, options = list(sources.parts(crds)), (min(nodes, _MOST_NODES), controllers, root_ca)
    if (state := _states.get(key := (*options, *map(_identity, parts)))) is None:
        state = _states[key] = await _prepare(sources.read(parts), *options)
        if len(_states) > _MOST_STATES:
            _states.popitem(last=False)
    return state


async def _prepare(manifests: list[Manifest], nodes: int, controllers: str, root_ca: str) -> PreparedState:
    clock = JumpingClock(frozen_at=_MOMENT)
    async with in_process_cluster(nodes=nodes, controllers=controllers, seed=0, clock=clock, root_ca=root_ca) as first:
        if definitions := [each for each in manifests if _is_definition(each)]:
            sources.pass_on_warnings(await sources.apply(first, definitions, "default"))
            await first.settle()
        latest = {(each.resource, each.after.key): each for each in first.server.storage.history}
    objects = [
        _Stored(
            "/".join((each.resource, *each.after.key)),
            unstamp(each.after),
            decode(PartialObject, each.after.body).metadata.uid.encode(),
            each.signature,
        )
        for each in sorted(latest.values(), key=attrgetter("revision"))
        if not each.deleted and each.resource not in _MADE_AT_EACH_START
    ]
    return PreparedState(objects, [each for each in manifests if not _is_definition(each)])


def _date(time: bytes) -> bytes:
    return time.partition(b"T")[0]


def _is_definition(manifest: Manifest) -> bool:
    return (manifest.api_version, manifest.kind) == ("apiextensions.k8s.io/v1", "CustomResourceDefinition")


def _identity(part: sources.Part) -> Hashable:
    """A cache key that changes when the manifests do."""
    if isinstance(part, dict | Object):
        return encode(part)
    if isinstance(part, str) and sources.is_text(part):
        return part
    files = [path := Path(part).absolute(), *sorted(path.rglob("*"))]
    return tuple((each, each.stat().st_mtime_ns, each.stat().st_size) for each in files if each.exists())

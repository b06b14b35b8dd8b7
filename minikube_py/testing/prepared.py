"""The objects that a test's cluster starts with, its CRDs included.

A real start makes them once in a process. Each cluster then gets a copy, with UIDs and times of its own.
"""

from collections import OrderedDict
from collections.abc import Hashable
from pathlib import Path
from typing import NamedTuple

from minikube_py.actions.manifests.documents import Manifest
from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.objects import Object
from minikube_py.apiserver.bootstrap.prepared import MOMENT, PreparedObjects
from minikube_py.cluster.inprocess import in_process_cluster
from minikube_py.runtime import JumpingClock
from minikube_py.testing import sources
from minikube_py.testing.sources import Source

_MOST_NODES = 3  # The node agent registers any others.
_MOST_STATES = 32


class PreparedState(NamedTuple):
    objects: PreparedObjects
    others: list[Manifest]  # What came with the CRDs and is yet to be applied, such as admission policies.


_states: OrderedDict[Hashable, PreparedState] = OrderedDict()


async def prepared_state(crds: Source, nodes: int, controllers: str, root_ca: str) -> PreparedState:
    parts, options = list(sources.parts(crds)), (min(nodes, _MOST_NODES), controllers, root_ca)
    if (state := _states.get(key := (*options, *map(_identity, parts)))) is None:
        state = _states[key] = await _prepare(sources.read(parts), *options)
        if len(_states) > _MOST_STATES:
            _states.popitem(last=False)
    return state


async def _prepare(manifests: list[Manifest], nodes: int, controllers: str, root_ca: str) -> PreparedState:
    clock = JumpingClock(frozen_at=MOMENT)
    async with in_process_cluster(nodes=nodes, controllers=controllers, seed=0, clock=clock, root_ca=root_ca) as first:
        if definitions := [each for each in manifests if _is_definition(each)]:
            sources.pass_on_warnings(await sources.apply(first, definitions, "default"))
            await first.settle()
        objects = PreparedObjects(first.server.storage)
    return PreparedState(objects, [each for each in manifests if not _is_definition(each)])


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

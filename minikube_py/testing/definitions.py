"""Installs the CRDs that test clusters start with. They are validated once, and then copied into each store."""

from collections.abc import Hashable
from pathlib import Path
from random import Random
from typing import NamedTuple

from minikube_py.actions.manifests.custom_kinds import DEFINITIONS
from minikube_py.actions.manifests.documents import Manifest
from minikube_py.api.encoding.codec import encode
from minikube_py.api.meta.objects import Object
from minikube_py.api.meta.resources import Key
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.storage.watch_cache import unstamp
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from minikube_py.cluster.inprocess import InProcessCluster
from minikube_py.testing import sources
from minikube_py.testing.sources import Source


class _Prepared(NamedTuple):
    stored: dict[Key, bytes]
    others: list[Manifest]  # Such as the admission policies that come with some definitions.


_prepared: dict[Hashable, _Prepared] = {}


async def install(cluster: InProcessCluster, source: Source) -> None:
    parts = list(sources.parts(source))
    if (key := tuple(map(_identity, parts))) not in _prepared:
        _prepared[key] = await _prepare(sources.read(parts))
    stored, others = _prepared[key]
    storage = cluster.server.storage
    for name, value in stored.items():
        await storage.commit(storage.watch_cache(DEFINITIONS), name, value, previous=0, writer="mkp")
    await cluster.settle()
    if others:
        sources.pass_on_warnings(await sources.apply(cluster.client, others, "default"))


async def _prepare(manifests: list[Manifest]) -> _Prepared:
    definitions = [each for each in manifests if _is_definition(each)]
    # The seed is one that no cluster has, so these UIDs are the same in every run and yet not made again.
    async with ApiServer.in_memory(random=Random(DEFINITIONS)).running() as server:
        sources.pass_on_warnings(await sources.apply(Client(LocalTransport(server)), definitions, "default"))
        stored = {entry.key: unstamp(entry) for entry in server.storage.watch_cache(DEFINITIONS).entries()}
    return _Prepared(stored, [each for each in manifests if not _is_definition(each)])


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

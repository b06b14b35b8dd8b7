"""A test's cluster starts from a prepared state and starts its parts late. Neither may show."""

import gc
import re
from pathlib import Path
from random import Random

from minikube_py.api import ObjectMeta
from minikube_py.api.types.core_v1 import ConfigMap, Secret
from minikube_py.apiserver.storage.watch_cache import unstamp
from minikube_py.cluster.inprocess import in_process_cluster
from minikube_py.runtime import JumpingClock
from minikube_py.testing import Cluster, sources
from minikube_py.testing.prepared import prepared_state

CRD = Path(__file__).parents[2] / "examples/operator/crd.yaml"
UID = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
NOW = 1_800_000_000


def stored(cluster):
    """Each object, without its UIDs and the revisions that it mentions."""
    return {
        (cache.name, entry.key): (entry.time, re.sub(rb'"resourceVersion":"\d+"', b"", UID.sub(b"", unstamp(entry))))
        for cache in cluster.server.storage.watch_caches
        for entry in cache.entries()
    }


def uids(cluster):
    caches = cluster._cluster.server.storage.watch_caches
    return {uid for cache in caches for entry in cache.entries() for uid in UID.findall(entry.body)}


async def test_a_prepared_cluster_has_what_a_real_start_makes():
    state = await prepared_state(CRD, 5, "*", "an authority")
    options = {"nodes": 5, "root_ca": "an authority"}
    async with (
        in_process_cluster(clock=JumpingClock(frozen_at=NOW), **options) as real,
        in_process_cluster(clock=JumpingClock(frozen_at=NOW), prepared=state.objects, **options) as prepared,
    ):
        await sources.apply(real, sources.read(CRD), "default")
        await real.settle()
        assert stored(prepared) == stored(real)
        copied = len(list(state.objects.copies(prepared.clock, Random())))
        written = {each.resource for each in list(prepared.server.storage.history)[copied:]}
        assert written == {"nodes", "events", "leases.coordination.k8s.io"}


def test_uids_follow_the_seed_and_are_otherwise_each_clusters_own():
    def uids_with(seed):
        with Cluster(seed=seed, crds=CRD, nodes=2) as cluster:
            return uids(cluster)

    first = uids_with(1)
    assert len(first) > 200 and uids_with(1) == first
    assert first.isdisjoint(uids_with(2)) and uids_with(None).isdisjoint(uids_with(None))


async def test_a_kind_is_watched_from_its_first_object_on_even_after_a_compaction():
    async with in_process_cluster(clock=JumpingClock(frozen_at=NOW)) as cluster:
        assert "secrets" not in {each.resource for each in cluster.server.open_watches}
        await cluster.advance(48 * 3600)
        owner = await cluster.client.create(Secret(metadata=ObjectMeta(name="owner", namespace="default")))
        reference = {"apiVersion": "v1", "kind": "Secret", "name": "owner", "uid": owner.metadata.uid}
        await cluster.client.apply(ConfigMap, {"metadata": {"name": "owned", "ownerReferences": [reference]}})
        await cluster.client.delete(Secret, "owner", "default")
        await cluster.settle()
        assert await cluster.client.find(ConfigMap, "owned", "default") is None


def test_discovery_shows_each_clusters_own_definitions():
    renamed = CRD.read_text().replace("plural: websites", "plural: websites, shortNames: [www]")
    with Cluster(crds=CRD) as plain, Cluster(crds=renamed) as short:
        assert plain.list("websites") == short.list("www") == []


def test_the_collectors_thresholds_are_put_back_by_the_last_cluster_to_stop():
    before, first, second = gc.get_threshold(), Cluster(), Cluster()
    first.__enter__()
    with second:
        first.__exit__()
        assert gc.get_threshold()[0] >= 100_000
    assert gc.get_threshold() == before

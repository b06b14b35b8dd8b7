"""A full disk, a damaged folder and paused processes, on a cluster of real processes."""

import os
import resource
import signal
import sys

import lmdb
import msgspec
import pytest

from minikube_py.api.meta.errors import Unavailable
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.client import kubeconfig
from minikube_py.store.disk import DiskStore
from tests.e2e.workload import deploy, listed, rolled_out, until
from tests.support.processes import is_alive, process_cluster, wait_for
from tests.support.rawhttp import raw_http
from tests.support.samples import config_map

PAGEFUL = {"text": "x" * 3000}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit the files of another process")
async def test_a_full_disk_refuses_writes_serves_reads_and_recovers(tmp_path):
    with process_cluster(tmp_path, start=False) as cluster:
        server = cluster.spawn("apiserver", until="is ready")
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        async with cluster.client() as client, raw_http(kubeconfig.load(cluster.kubeconfig)) as http:
            await client.create(config_map("kept"))
            resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (cluster.folder.store.stat().st_size, limits[1]))
            # Together they write more than the file has room for, so history must give way.
            refusals = 0
            for number in range(600):
                try:
                    await client.patch(ConfigMap, "kept", {"data": PAGEFUL | {"number": str(number)}})
                    last_taken = number
                except Unavailable:
                    refusals += 1
            assert refusals and last_taken > 500

            with pytest.raises(Unavailable, match="is the disk full"):
                await client.create(config_map("large", {"text": "x" * 1_000_000}))
            assert (await client.get(ConfigMap, "kept")).data["number"] == str(last_taken)
            assert b"etcd failed: the disk is full" in (await http.get("/readyz")).body
            assert "is the disk full?" in cluster.mkp("status").stderr
            assert not cluster.status()["ready"]

            before = await listed(client, ConfigMap)
            resource.prlimit(server.pid, resource.RLIMIT_FSIZE, limits)
            await client.create(config_map("large", {"text": "x" * 1_000_000}))
            await until(client, ConfigMap, lambda maps: len(maps) == 2, before)
            assert cluster.status()["ready"]


async def test_a_store_that_cannot_be_opened_is_explained_and_nothing_is_changed(tmp_path):
    with process_cluster(tmp_path) as cluster:
        cluster.mkp("down")
        store, whole = cluster.folder.store, cluster.folder.store.read_bytes()

        def files():
            own = [each for each in tmp_path.rglob("*") if each.is_file() and each.suffix != ".log"]
            return {each: each.read_bytes() for each in own if each != cluster.folder.status}

        def refused(why):
            before, failed = files(), cluster.mkp("up", check=False)
            assert failed.returncode == 1
            assert why in failed.stderr and "Traceback" not in failed.stderr and "signal" not in failed.stderr
            assert not cluster.status()["up"] and files() == before

        store.write_bytes(whole[:20_000])
        refused("it is damaged")
        store.write_bytes(whole)
        await (holder := DiskStore(store)).open(len)
        refused("in use by another API server")
        await holder.close()
        with lmdb.open(str(store), subdir=False, lock=False) as env, env.begin(write=True) as transaction:
            transaction.put(bytes(8), msgspec.msgpack.encode({"format": 2}))
        refused("upgrade mkp")


async def test_a_paused_process_is_named_and_the_cluster_heals_when_it_continues(tmp_path):
    with process_cluster(tmp_path) as cluster:
        pids = cluster.pids()
        async with cluster.client() as client:
            for number, name in enumerate(["apiserver", "controller-manager", "node-agent"]):
                os.kill(pids[name], signal.SIGSTOP)
                if name != "apiserver":
                    await deploy(client, f"web:{number}", 3)
                assert f"{name} is paused" in wait_for(lambda: cluster.status()["problems"])[0]
                os.kill(pids[name], signal.SIGCONT)
                await deploy(client, f"web:{number}", 3)
                await rolled_out(client, f"web:{number}", 3)
        assert cluster.pids() == pids and cluster.status()["ready"]

        for pid in pids.values():
            os.kill(pid, signal.SIGSTOP)
        wait_for(lambda: len(cluster.status()["problems"]) == 4)
        cluster.mkp("down")
        assert not any(map(is_alive, pids.values()))

"""`kill -9` in mid-load."""

import asyncio
import json
import os
import signal

import pytest

from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.client import rpc
from tests.support.processes import process_cluster
from tests.support.samples import watching
from tests.support.snapshots import held, text

DEPENDENTS = 2000


@pytest.mark.parametrize("victim", ["apiserver", "apiserver on etcd", "cli"])
async def test_a_load_is_all_or_nothing(victim, tmp_path, request, monkeypatch):
    # The watch falls behind at once, and the load waits for it before it writes the owner.
    monkeypatch.setattr(rpc, "WINDOW_BYTES", 1000)
    owner = held("v1", "Service", "owner", {"labels": {"from": "file"}}, spec={"ports": [{"port": 80}]})
    link = {"apiVersion": "v1", "kind": "Service", "name": "owner", "uid": owner["metadata"]["uid"]}
    metadata = {"labels": {"from": "file"}, "ownerReferences": [link]}
    objects = [owner, *(held("v1", "ConfigMap", f"c{number}", metadata) for number in range(DEPENDENTS))]
    (file := tmp_path / "objects.yaml").write_text(text(*objects))
    store = ["--store", request.getfixturevalue("shared_etcd").fresh_url()] if "etcd" in victim else []

    with process_cluster(tmp_path / "cluster", *store) as cluster:

        def uids():
            found = json.loads(cluster.mkp("get", "cm,svc", "-l", "from=file", "-o", "json").stdout)["items"]
            return {each["metadata"]["uid"] for each in found}

        server = cluster.pids()["apiserver"]
        async with cluster.client() as client, watching(client, ConfigMap, label_selector="from=file") as watch:
            loader = cluster.spawn("snapshot", "load", file)
            await watch.next()
            os.kill(loader.pid if victim == "cli" else server, signal.SIGKILL)
        await asyncio.to_thread(loader.wait)
        whole = {each["metadata"]["uid"] for each in objects}
        if victim != "cli":
            cluster.wait_for_restart("apiserver", server)
            assert uids() == set()
            assert "undoing the unfinished load" in cluster.logs()
            cluster.mkp("snapshot", "load", file)
        assert uids() == whole
        assert "Traceback" not in cluster.logs()

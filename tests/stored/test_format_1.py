"""A data folder and a snapshot that an earlier mkp wrote open whole. If one does not, mend the code, not the sample."""

import json
import lzma
import re
import tarfile

import pytest

from minikube_py.actions.snapshot.file import read_snapshot
from minikube_py.actions.snapshot.loading import restore
from minikube_py.actions.snapshot.planning import plan_load
from minikube_py.api import Expired, Invalid, Time
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.core_v1 import ConfigMap, Secret
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from minikube_py.cluster.folder import Folder
from minikube_py.runtime import JumpingClock
from tests.stored.opening import (
    SAMPLES,
    every_object,
    fingerprint,
    history_digest,
    name_of,
    server_on,
    with_controllers,
)
from tests.support.processes import process_cluster
from tests.support.samples import deployment, watching

CONTENTS = json.loads((SAMPLES / "contents.json").read_text())
WATCHER = "mkp.local/v1 Watcher /settings"
POLICY = "admissionregistration.k8s.io/v1 ValidatingAdmissionPolicy /few"
API_SERVICES = {f"apiregistration.k8s.io/v1 APIService /{each}.example.com" for each in ("v1", "v1beta1")}
DEFINITION = "apiextensions.k8s.io/v1 CustomResourceDefinition /widgets.example.com"


@pytest.fixture
def clock():
    return JumpingClock(frozen_at=CONTENTS["time"])


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path / "cluster")
    with tarfile.open(SAMPLES / "folder.tar.xz") as archive:
        archive.extractall(folder.path, filter="data")
    return folder


@pytest.fixture
def snapshot(tmp_path):
    (file := tmp_path / "snapshot.yaml").write_bytes(lzma.decompress((SAMPLES / "snapshot.yaml.xz").read_bytes()))
    return file


async def fingerprints(server):
    return {name: fingerprint(obj) for name, obj in (await every_object(server)).items()}


async def touched_by_controllers(server, clock):
    """Leases are renewed, and a Watcher reports where it watches from. It must intercept nothing again."""
    before = await every_object(server)
    async with with_controllers(server, clock) as cluster:
        await cluster.advance(120)
    after = await every_object(server)
    assert after[WATCHER]["spec"] == before[WATCHER]["spec"]
    assert after[WATCHER]["status"]["intercepted"] == sum(" Interception " in name for name in after) == 1
    # As in Kubernetes, a policy's types are checked, each node is announced, and custom versions get APIServices.
    assert after[POLICY]["status"] == {"observedGeneration": 1, "typeChecking": {}}
    assert after[POLICY]["spec"] == before[POLICY]["spec"]
    announced = {name for name in after.keys() - before.keys() if after[name].get("reason") == "RegisteredNode"}
    changed = {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
    return {
        name for name in changed - announced - API_SERVICES - {WATCHER, POLICY} if " Lease kube-node-lease/" not in name
    }


async def test_every_object_is_as_it_was(folder, clock):
    async with server_on(folder, clock) as server:
        found = await fingerprints(server)
    assert {name: found.get(name) for name in CONTENTS["objects"]} == CONTENTS["objects"]
    assert not [name for name in found.keys() - CONTENTS["objects"].keys() if " shop/" in name]


async def test_the_history_is_as_it_was(folder, clock):
    async with server_on(folder, clock) as server:
        assert history_digest(server, CONTENTS["revision"]) == CONTENTS["history"]
        client, start = Client(LocalTransport(server), namespace="shop"), CONTENTS["compacted"]
        async with watching(client, ConfigMap, resource_version=str(start)) as watch:
            assert await watch.take(2) == [("MODIFIED", "settings"), ("ADDED", "removed")]
            change, removed = await watch.next()
            assert (change, removed.data) == ("DELETED", {"last": "words"})
        with pytest.raises(Expired):
            await anext(client.watch(ConfigMap, resource_version=str(start - 1)))


async def test_stored_policies_are_in_force_and_revisions_carry_on(folder, clock):
    async with server_on(folder, clock) as server:
        client = Client(LocalTransport(server), namespace="shop")
        with pytest.raises(Invalid, match="at most five"):
            await client.create(deployment("many", replicas=6))
        assert await client.write("create", deployment("few", replicas=5)) > CONTENTS["revision"]


async def test_controllers_leave_the_objects_alone(folder, clock):
    async with server_on(folder, clock) as server:
        assert await touched_by_controllers(server, clock) == set()


async def test_the_snapshot_loads_whole_and_controllers_leave_it_alone(snapshot, clock):
    async with ApiServer.in_memory(clock=clock).running() as server:
        client, contents = Client(LocalTransport(server)), read_snapshot(str(snapshot))
        own = await every_object(server)  # These keep the UIDs that this cluster gave them.
        await restore(client, (await plan_load(client, contents, Time.at(clock.now()), trust=True)).objects)
        found, saved = await fingerprints(server), {name_of(each.body) for each in contents.manifests}
        assert {name for name in CONTENTS["objects"] if " shop/" in name} - saved == {
            "v1 ConfigMap shop/kube-root-ca.crt"
        }
        assert DEFINITION in found  # Its conditions are for this cluster to say.
        for name in saved - own.keys() - {DEFINITION}:
            assert found[name].split()[1] == CONTENTS["objects"][name].split()[1], name
        assert await touched_by_controllers(server, clock) & saved == set()


async def test_mkp_up_starts_on_the_folder(folder):
    with process_cluster(folder.path) as cluster:
        async with cluster.client() as client:
            assert (await client.get(Secret, "login", "shop")).data == {"word": b"not a real one"}
            assert (await client.get(Deployment, "web", "shop")).metadata.generation == 2
        assert "large" in cluster.mkp("get", "widgets", "-n", "shop").stdout


def test_the_samples_hold_no_key_or_token():
    for file in SAMPLES.glob("*.xz"):
        assert not re.search(rb"PRIVATE KEY|eyJhbGci|[\"' ]token[\"']?:", lzma.decompress(file.read_bytes()))

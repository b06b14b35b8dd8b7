"""Makes the samples of a format: `python -m tests.stored.make FOLDER`.

Those that are committed stand for what users have on their disks, so they are never made again. A new format gets a
new folder.
"""

import asyncio
import json
import lzma
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import yaml

from minikube_py.actions.snapshot.file import write_snapshot
from minikube_py.actions.snapshot.saving import download, objects_to_save
from minikube_py.api import encode
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.core_v1 import ConfigMap
from minikube_py.client.discovery import Discovery
from minikube_py.cluster.config import Start
from minikube_py.cluster.folder import Folder
from minikube_py.cluster.prepare import prepare
from minikube_py.runtime import JumpingClock
from tests.stored.opening import NODES, every_object, fingerprint, history_digest, server_on, with_controllers
from tests.support.samples import config_map

BEGAN = 1_760_000_000.0
# `mkp up` makes new keys and tokens where there are none.
PACKED = (".made-by-mkp", "config.json", "store.lmdb")


async def fill(cluster):
    client = cluster.client
    for manifest in yaml.safe_load(Path(__file__).with_name("objects.yaml").read_text(encoding="utf-8")):
        discovery = await Discovery.load(client)
        resource = discovery.find_kind(manifest["apiVersion"], manifest["kind"])
        where = {"namespace": "shop" if resource.namespaced else "", "name": manifest["metadata"]["name"]}
        how = {"body": encode(manifest), "patch_type": "apply", "field_manager": "sample"}
        await client.send(resource.request("patch", **where, **how))
        await cluster.advance(1)
    await client.create(config_map("forgotten", namespace="shop"))
    await client.delete(ConfigMap, "forgotten", "shop")
    await cluster.server.storage.compact(cluster.server.storage.revision)

    await client.patch(ConfigMap, "settings", {"data": {"mode": "fast"}}, "shop")
    await client.create(config_map("removed", {"last": "words"}, namespace="shop"))
    await client.delete(ConfigMap, "removed", "shop")
    new_image = [{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "nginx:1.28"}]
    await client.patch(Deployment, "web", new_image, "shop", patch_type="json")
    await cluster.advance(400)


async def make(samples, folder):
    with folder.claimed():
        prepare(folder, Start(nodes=NODES))
    clock = JumpingClock(frozen_at=BEGAN)
    async with server_on(folder, clock) as server:
        async with with_controllers(server, clock) as cluster:
            await fill(cluster)
        objects, storage = await every_object(server), server.storage
        snapshot = folder.path / "snapshot.yaml"
        with TemporaryFile() as lines:
            await download(cluster.client, lines)
            write_snapshot(objects_to_save(lines), clock.timestamp(), str(snapshot))
        facts = {"time": clock.now(), "compacted": storage.compacted, "revision": storage.revision}
        facts["history"] = history_digest(server, storage.revision)
        facts["objects"] = {name: fingerprint(objects[name]) for name in sorted(objects)}
    samples.mkdir(parents=True)
    (samples / "contents.json").write_text(json.dumps(facts, indent=1) + "\n")
    (samples / "snapshot.yaml.xz").write_bytes(lzma.compress(snapshot.read_bytes()))
    with tarfile.open(samples / "folder.tar.xz", "w:xz") as archive:
        for name in PACKED:
            archive.add(folder.own / name, f"{folder.own.name}/{name}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        asyncio.run(make(Path(sys.argv[1]), Folder(Path(scratch))))

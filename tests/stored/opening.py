"""What the script that made the samples shares with the tests that open them."""

import hashlib
import json
from contextlib import asynccontextmanager
from importlib import import_module
from pathlib import Path
from random import Random

from minikube_py.actions.targets import Target, items_of
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.transports.local import LocalTransport
from minikube_py.client import Client
from minikube_py.client.discovery import Discovery
from minikube_py.cluster.inprocess import InProcessCluster
from minikube_py.runtime import Manager
from minikube_py.store.disk import DiskStore

SAMPLES = Path(__file__).with_name("format-1")
NODES = 2
ROOT_CA = "no real authority"


def server_on(folder, clock):
    return ApiServer(DiskStore(folder.store), clock=clock).running()


@asynccontextmanager
async def with_controllers(server, clock):
    manager = Manager(LocalTransport(server), clock=clock, random=Random(1))
    import_module("minikube_py.controllers").install(manager, root_ca=ROOT_CA)
    import_module("minikube_py.nodeagent").install(manager, NODES)
    async with manager.running():
        cluster = InProcessCluster(server, clock, manager)
        await cluster.settle()
        yield cluster


async def every_object(server):
    """As a client reads them, by `name_of`."""
    client, found = Client(LocalTransport(server)), {}
    for resource in (await Discovery.load(client)).preferred("list", "watch"):
        if resource.full_name != "events.events.k8s.io":  # The same as the core group's.
            listed = (await client.send(Target(resource).request("list"))).json()
            found |= {name_of(each): each for each in items_of(Target(resource), listed)}
    return found


def name_of(obj):
    return f"{obj['apiVersion']} {obj['kind']} {obj['metadata'].get('namespace', '')}/{obj['metadata']['name']}"


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def fingerprint(obj):
    """The revision, and a digest of the rest, which is what a snapshot keeps."""
    metadata = dict(obj["metadata"])
    return f"{metadata.pop('resourceVersion')} {digest(obj | {'metadata': metadata})}"


def history_digest(server, through):
    changes = (each for each in server.storage.history if each.revision <= through)
    return digest([[each.type, each.writer, each.after.time, json.loads(each.after.body)] for each in changes])

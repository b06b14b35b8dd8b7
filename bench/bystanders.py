"""Programs that run beside a benchmark, each in a process of its own: `python -m bench.bystanders KUBECONFIG ...`."""

import asyncio
import sys
from itertools import cycle

import psutil
import uvloop

from minikube_py.api import Key
from minikube_py.api.types.core_v1 import Pod
from minikube_py.client import Connection, connect, kubeconfig
from minikube_py.runtime import Manager


async def list_forever(connection: Connection) -> None:
    """Whole and as a table, over each transport in turn. It prints a line for each list."""
    async with connect(connection, transport="https") as https, connect(connection, transport="rpc") as rpc:
        for client, view in cycle([(https, ""), (rpc, ""), (https, "table"), (rpc, "table")]):
            response = await client.send(client.request("list", Pod, "", view=view))
            print(len(response.body), flush=True)


async def control_pods(connection: Connection, controllers: int) -> None:
    """Prints the megabytes that it holds once each controller has been through every pod."""

    async def reconcile(key: Key) -> None:
        assert pods.get(key)

    async with connect(connection) as client:
        manager = Manager(client.transport)
        pods = manager.informer(Pod)
        for number in range(controllers):
            manager.controller(f"controller-{number}", reconcile).watch(pods)
        async with manager.running():
            while not manager.is_idle:
                await asyncio.sleep(0.1)
            print(psutil.Process().memory_info().rss / 1e6)


if __name__ == "__main__":
    path, task, *counts = sys.argv[1:]
    to = kubeconfig.load(path)
    uvloop.run(list_forever(to) if task == "list" else control_pods(to, *map(int, counts)))

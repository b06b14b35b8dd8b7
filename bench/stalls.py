"""Gives mkp the heaviest requests and reconciles that its limits allow, and reports the longest stall of each loop."""

import argparse
import asyncio
import os
import ssl
from typing import Any

import aiohttp
import uvloop
from rich.console import Console
from rich.table import Column, Table

from bench import manifests, scale, sides
from bench.observe import Changes, expect
from minikube_py.api import Json, encode
from minikube_py.api.types.apps_v1 import Deployment

PODS = "/api/v1/namespaces/default/pods"
MAPS = "/api/v1/namespaces/default/configmaps"
WIDGETS = "/apis/example.com/v1/namespaces/default/widgets"
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
TABLE = "application/json;as=Table;g=meta.k8s.io;v=v1"
CUBIC = "{0}.all(a, {0}.all(b, {0}.all(c, a + b + c >= 0)))"


class Work:
    """Each public method is a row, and they run in this order on one cluster."""

    def __init__(self, cluster: sides.Cluster, http: aiohttp.ClientSession, nodes: int) -> None:
        self._cluster, self._http, self._nodes = cluster, http, nodes
        self._entries = nodes * 300  # At the usual size, that comes close to the limits of one object.

    async def _send(self, method: str, path: str, body: Any = None, code: int = 200, **headers: str) -> None:
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        data = None if body is None else encode(body)
        async with self._http.request(
            method, path, data=data, headers={"Content-Type": "application/json"} | headers
        ) as reply:
            start = await reply.content.read(300)
            async for _ in reply.content.iter_any():
                pass
            expect(f"the code of {method} {path} ({start!r})", reply.status, code)

    async def _patch_in_every_way(self, path: str, manifest: Json, change: Json) -> None:
        await self._send("PATCH", path, change, Content_Type="application/merge-patch+json")
        labelled = [{"op": "add", "path": "/metadata/labels", "value": {"a": "b"}}]
        await self._send("PATCH", path, labelled, Content_Type="application/json-patch+json")
        await self._send(
            "PATCH", f"{path}?fieldManager=bench&force=true", manifest, Content_Type="application/apply-patch+yaml"
        )
        await self._send("GET", path, Accept="application/yaml")
        await self._send("DELETE", path)

    async def bring_up_pods(self) -> None:
        await scale.bring_up(self._cluster, scale.SHAPES["large-service"], self._nodes * scale.PODS_A_NODE)

    async def list_them_as_yaml(self) -> None:
        await self._send("GET", PODS, Accept="application/yaml")

    async def list_them_in_other_forms(self) -> None:
        await self._send("GET", f"{PODS}?pretty=true")
        await self._send("GET", PODS, Accept=TABLE)
        await self._send("GET", f"{PODS}?watch=1&timeoutSeconds=1&fieldSelector=spec.serviceAccountName=nobody")
        await self._send("GET", "/apis/metrics.k8s.io/v1beta1/pods")
        await self._send("GET", "/history")

    async def read_openapi(self) -> None:
        await self._send("GET", "/openapi/v3")
        await self._send("GET", "/openapi/v2")

    async def change_a_large_config_map(self) -> None:
        data = {f"k{number}": "v" for number in range(self._entries)}
        manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "large"}, "data": data}
        await self._send("POST", MAPS, manifest, 201)
        await self._patch_in_every_way(f"{MAPS}/large", manifest, {"data": {"a": "new"}})

    async def define_a_kind_with_many_rules(self) -> None:
        numbers = {"type": "array", "maxItems": 50, "items": {"type": "integer"}}
        properties = {
            f"field{number}": {"type": "integer", "x-kubernetes-validations": [{"rule": f"self > {number}"}]}
            for number in range(self._nodes * 3)
        } | {"numbers": numbers | {"x-kubernetes-validations": [{"rule": CUBIC.format("self")}]}}
        spec = {"type": "object", "x-kubernetes-preserve-unknown-fields": True, "properties": properties}
        schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
        version = {"name": "v1", "served": True, "storage": True, "schema": schema}
        about = {"group": "example.com", "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"}}
        definition = {"metadata": {"name": "widgets.example.com"}, "spec": about | {"versions": [version]}}
        await self._send("POST", DEFINITIONS, definition, 201)

    async def change_a_large_custom_object(self) -> None:
        manifest = _widget("large", {f"k{number}": {"a": number} for number in range(self._entries // 3)})
        await self._send("POST", WIDGETS, manifest, 201)
        await self._patch_in_every_way(f"{WIDGETS}/large", manifest, {"spec": {"a": "new"}})

    async def evaluate_a_costly_rule(self) -> None:
        await self._send("POST", WIDGETS, _widget("costly", {"numbers": list(range(40))}), 201)

    async def preempt(self) -> None:
        def filling(name: str, replicas: int, priority_class: str) -> Deployment:
            container = {"name": "web", "image": manifests.IMAGE, "resources": {"requests": {"cpu": "7"}}}
            return manifests.deployment(
                name, replicas, {"containers": [container], "priorityClassName": priority_class}
            )

        async with self._cluster.client() as client, Changes(client, Deployment) as changes:
            for name, priority_class in (("low", ""), ("high", "system-cluster-critical")):
                await client.write("create", filling(name, self._nodes * 3, priority_class))
                await changes.rolled_out([name], self._nodes * 3, generation=1)

    async def delete_all_pods(self) -> None:
        await self._send("DELETE", "/apis/apps/v1/namespaces/default/deployments")
        await self._send("DELETE", f"{PODS}?gracePeriodSeconds=0")
        await self._send("DELETE", "/api/v1/namespaces/default/events")


def _widget(name: str, spec: Json) -> Json:
    return {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": name}, "spec": spec}


async def measure(cluster: sides.Cluster, nodes: int) -> Table:
    table = Table(
        "Longest stall (of which CPU)", *(Column(each, justify="right") for each in sides.COMPONENTS), box=None
    )
    connection = cluster.connection
    assert cluster.stalls is not None
    connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cadata=connection.ca.decode()))
    async with aiohttp.ClientSession(
        connection.server, connector=connector, headers={"Authorization": f"Bearer {connection.token}"}
    ) as http:
        work = Work(cluster, http, nodes)
        for name in (each for each in vars(Work) if not each.startswith("_")):
            await getattr(work, name)()
            await asyncio.sleep(0.1)  # A stall is logged when it ends.
            stalls = [cluster.stalls.longest(each) for each in sides.COMPONENTS]
            table.add_row(name.replace("_", " ").capitalize(), *map(str, stalls))
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.stalls", description=__doc__)
    parser.add_argument("--nodes", type=int, default=100, help="all sizes follow from it (default: %(default)s)")
    size = parser.parse_args().nodes
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
    with sides.mkp(size, "https", logs_stalls=True) as started:
        Console(width=120).print(uvloop.run(measure(started, size)))

"""Answers at the edges of the core, apps and batch groups, against those that Kubernetes gave."""

import json
from functools import reduce
from pathlib import Path

import pytest
import yaml

from minikube_py.api.meta.errors import Forbidden, Invalid
from minikube_py.api.types.core_v1 import Pod, Service
from tests.differ.generators.fields import merged, valid_object
from tests.support.samples import namespace

CASES = yaml.load(Path(__file__).with_name("workload_edges.yaml").read_bytes(), yaml.CSafeLoader)


def at(value, path):
    return reduce(lambda part, step: part[int(step) if step.isdigit() else step], path.split("."), value)


@pytest.mark.parametrize("case", CASES, ids=[case["resource"] for case in CASES])
async def test_the_answer_is_that_of_kubernetes(server, client, case):
    strategy = next(each for each in server.catalog if each.resource.full_name == case["resource"])
    resource, patching = strategy.resource, {"name": "a", "patch_type": "merge"}
    await client.create(namespace("shop"))

    def send(verb, body, **options):
        where = "shop" if resource.namespaced else ""
        return client.send(resource.request(verb, namespace=where, body=json.dumps(body).encode(), **options))

    steps = [("create", merged(valid_object(strategy.type), case.get("sent", {})), {})]
    if "status" in case:
        steps.append(("patch", {"status": case["status"]}, patching | {"subresource": "status"}))
    if "patch" in case:
        steps.append(("patch", case["patch"], patching | {"subresource": case.get("subresource", "")}))
    for verb, body, options in steps[:-1]:
        await send(verb, body, **options)

    verb, body, options = steps[-1]
    if "refused" in case:
        with pytest.raises(Invalid) as refused:
            await send(verb, body, **options)
        assert [str(cause)[: len(case["refused"])] for cause in refused.value.causes] == [case["refused"]]
    else:
        answer = await send(verb, body, **options)
        assert list(answer.warnings) == case.get("warnings", [])
        assert {path: at(answer.json(), path) for path in case.get("shows", ())} == case.get("shows", {})


async def test_an_empty_overhead_needs_a_runtime_class(client):
    await client.create(namespace("shop"))
    body = json.dumps(merged(valid_object(Pod), {"spec": {"overhead": {}}})).encode()
    with pytest.raises(Forbidden, match="Overhead set without corresponding RuntimeClass"):
        await client.send(Pod.RESOURCE.request("create", namespace="shop", body=body))


@pytest.mark.parametrize(("asked", "shown"), [((0, 0), [32769, 32770]), ((101, 0), [101, 102])])
async def test_a_dry_run_picks_node_ports_without_regard_to_their_range(client, asked, shown):
    ports = [{"name": f"p{index}", "port": 80 + index, "nodePort": each} for index, each in enumerate(asked)]
    body = json.dumps(merged(valid_object(Service), {"spec": {"ports": ports}})).encode()
    answer = await client.send(Service.RESOURCE.request("create", namespace="default", body=body, dry_run=True))
    assert [port["nodePort"] for port in answer.json()["spec"]["ports"]] == shown

"""kubectl's everyday commands."""

import asyncio
import json
import subprocess

import aiohttp
import pytest

from tests.support.programs import program
from tests.support.sets import kubectl


async def test_it_tells_of_the_cluster(kube):
    assert "v1" in (await kubectl(kube, "api-versions")).split()
    assert "is running at" in await kubectl(kube, "cluster-info")
    assert "Server Version: v1.34." in await kubectl(kube, "version")


async def test_it_runs_changes_exposes_and_describes_a_pod(kube, tmp_path):
    await kubectl(kube, "run", "web", "--image=a:1", "--restart=Always", "--labels=app=web")
    await kube.until("pods", "web", lambda it: it["status"]["phase"] == "Running")

    await kubectl(kube, "label", "pod", "web", "tier=front")
    await kubectl(kube, "patch", "pod", "web", "-p", '{"metadata": {"annotations": {"a": "b"}}}')
    await kubectl(kube, "set", "image", "pod/web", "web=a:2", "--dry-run=server")
    await kubectl(kube, "expose", "pod", "web", "--port=80", "--target-port=8080")

    pod = await kube.get("pods", "web")
    assert (pod["metadata"]["annotations"], pod["spec"]["containers"][0]["image"]) == ({"a": "b"}, "a:1")
    assert (await kube.get("services", "web"))["spec"]["selector"] == {"app": "web", "tier": "front"}
    described = await kubectl(kube, "describe", "pod/web", "service/web", "node/node-1", f"namespace/{kube.namespace}")
    assert all(each in described for each in ("tier=front", "8080/TCP", "Non-terminated Pods", "No resource quota"))

    pod["spec"]["containers"][0]["image"] = "a:3"
    del pod["metadata"]["resourceVersion"]
    (file := tmp_path / "pod.json").write_text(json.dumps(pod))
    with pytest.raises(subprocess.CalledProcessError) as differing:
        await kubectl(kube, "diff", "-f", file)
    assert (differing.value.returncode, "image: a:3" in differing.value.output) == (1, True)
    await kubectl(kube, "replace", "-f", file)
    assert (await kube.get("pods", "web"))["spec"]["containers"][0]["image"] == "a:3"


@pytest.mark.parametrize("option", ["--port=0", "--unix-socket=proxy"])
async def test_its_proxy(kubeconfig, tmp_path, option):
    command = [program("kubectl"), "--kubeconfig", kubeconfig, "proxy", option]
    proxy = await asyncio.create_subprocess_exec(*command, stdout=subprocess.PIPE, cwd=tmp_path)
    try:
        address = (await proxy.stdout.readline()).decode().split()[-1]
        connector = aiohttp.UnixConnector(str(tmp_path / address)) if address == "proxy" else None
        async with aiohttp.ClientSession(connector=connector) as session:
            reply = await session.get(f"http://{'localhost' if connector else address}/api/")
            assert (await reply.json())["versions"] == ["v1"]
    finally:
        proxy.terminate()
        await proxy.wait()

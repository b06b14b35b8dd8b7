"""Workloads that read a cluster of running pods, and those of mkp's other interfaces and tools."""

import asyncio
import re
from collections.abc import Iterator
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT
from uuid import UUID

import aiohttp
import yaml

from bench import fixture
from bench.observe import expect
from bench.sides import MKP
from bench.wide.controllers import run_pods
from bench.wide.trial import CONNECTIONS, Trial
from minikube_py import testing
from minikube_py.api import Json, from_dict
from minikube_py.api.types.apps_v1 import Deployment
from minikube_py.api.types.core_v1 import ConfigMap
from scripts.reference import binaries

_SHARED = "shared"
_PODS = f"/api/v1/namespaces/{_SHARED}/pods"
_LOG_LINES = 200
_RUNS = 3  # Of a command that is over quickly.


async def pod_lists(trial: Trial) -> None:
    api, pods, nodes = trial.api, len(await _shared_pods(trial)), trial.stage.nodes
    table = api.request("GET", f"{_PODS}?resourceVersion=0", accept="application/json;as=Table;g=meta.k8s.io;v=v1")
    answers = await trial.time(f"A Table of {pods:,} pods, 10 times", [table] * 10, 1)
    expect("running rows", sum("Running" in row["cells"] for row in answers[-1].json()["rows"]), pods)

    answers = await trial.time(
        f"List {pods:,} pods, 10 times", [api.request("GET", f"{_PODS}?resourceVersion=0")] * 10, 1
    )
    expect("pods", len(answers[-1].json()["items"]), pods)

    names = {each["spec"]["nodeName"] for each in answers[-1].json()["items"]}
    paths = [f"{_PODS}?resourceVersion=0&fieldSelector=spec.nodeName={name}" for name in sorted(names)] * 5
    title = f"List the pods of each of {nodes:,} nodes, 5 times"
    answers = await trial.time(title, [api.request("GET", path) for path in paths], 4)
    expect("pods by node", sum(len(each.json()["items"]) for each in answers), 5 * pods)


async def typed_client(trial: Trial) -> None:
    """`Client` speaks gRPC to mkp, and HTTPS to Kubernetes."""
    wanted = [from_dict(ConfigMap, trial.config_map(name, app="typed")) for name in trial.names(trial.count(80))]
    async with trial.stage.cluster.client("rpc" if trial.stage.is_mkp else "https") as client:
        client.namespace = trial.namespace
        await asyncio.gather(*(client.list(ConfigMap) for _ in range(CONNECTIONS)))

        async def write_and_read(waiting: Iterator[ConfigMap]) -> None:
            for each in waiting:
                await client.create(each)
                await client.patch(ConfigMap, each.metadata.name, {"metadata": {"labels": {"app": "patched"}}})
                await client.get(ConfigMap, each.metadata.name)

        waiting = iter(wanted)
        async with trial.timed(f"Client: create, patch and get {len(wanted):,} ConfigMaps"):
            await asyncio.gather(*(write_and_read(waiting) for _ in range(CONNECTIONS)))
        expect("ConfigMaps", len((await client.list(ConfigMap, label_selector="app=patched")).items), len(wanted))


async def command_line(trial: Trial) -> None:
    """`mkp` on mkp, and kubectl on Kubernetes, whose discovery is cached by then."""
    pods = await _shared_pods(trial)
    await _command(trial, "get", "namespaces")
    for title, arguments, mark, count in (
        (f"get pods, of {len(pods):,}", ["get", "pods"], " Running ", len(pods)),
        (f"get pods -o yaml, of {len(pods):,}", ["get", "pods", "-o", "yaml"], "phase: Running", len(pods)),
        ("describe a pod", ["describe", "pod", pods[0]], "registry.example/", None),
    ):
        runs = 1 if "yaml" in arguments else _RUNS
        async with trial.timed(f"CLI: {title}" + f", {runs} times" * (runs > 1)):
            outputs = [await _command(trial, *arguments, "-n", _SHARED) for _ in range(runs)]
        expect(f"{mark!r} in the output", outputs[-1].count(mark) if count else mark in outputs[-1], count or 1)

    manifests = [trial.config_map(name, app="applied") for name in trial.names(trial.count(10))]
    source = _saved(trial, manifests)
    for verb, left in (("apply", len(manifests)), ("delete", 0)):
        async with trial.timed(f"CLI: {verb} a file of {len(manifests):,} objects"):
            await _command(trial, verb, "-f", source, "-n", trial.namespace)
        expect("ConfigMaps", await trial.api.count(trial.path("configmaps?labelSelector=app")), left)


async def logs_and_exec(trial: Trial) -> None:
    api, connection = trial.api, trial.stage.cluster.connection
    pods = trial.random.sample(await _shared_pods(trial), trial.count(20))
    requests = [api.request("GET", f"{_PODS}/{name}/log", accept="*/*") for name in pods]
    answers = await trial.time(f"Read the logs of {len(pods):,} pods", requests)
    expect("lines", sum(each.body.count(b"\n") for each in answers), _LOG_LINES * len(pods))

    async with aiohttp.ClientSession(
        connection.server, headers={"Authorization": f"Bearer {connection.token}"}
    ) as http:

        async def hostname(pod: str) -> bytes:
            path = f"{_PODS}/{pod}/exec?command=hostname&stdout=true"
            async with http.ws_connect(path, protocols=["v4.channel.k8s.io"], ssl=api.tls) as socket:
                return b"".join([message.data[1:] async for message in socket if message.data[0] == 1])

        async with trial.timed(f"Exec in {len(pods):,} pods"):
            said = [await hostname(pod) for pod in pods]
    expect("right answers", sum(a.decode().strip() == b for a, b in zip(said, pods, strict=True)), len(pods))


async def dashboard(trial: Trial) -> None:
    pods, kubeconfig = len(await _shared_pods(trial)), trial.stage.cluster.kubeconfig
    arguments = ["dashboard", "--no-browser", f"--kubeconfig={kubeconfig}"]
    async with trial.timed(f"Dashboard: from its start until a page has {pods:,} pods"):
        process = await asyncio.create_subprocess_exec(MKP, *arguments, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT)
        try:
            assert process.stdout
            while not (
                link := re.search(r"(http://[\d.:]+)/#/open\?ticket=(\S+)", (await process.stdout.readuntil()).decode())
            ):
                pass
            async with aiohttp.ClientSession(link[1]) as http:
                key = (await (await http.post("/open", json={"ticket": link[2]})).json())["key"]
                async with http.ws_connect("/api/feed", protocols=["mkp", key], max_msg_size=0) as socket:
                    while "pods" not in (feeds := (await socket.receive_json())["feeds"]):
                        pass
        finally:
            process.kill()
            await process.wait()
    expect("pods shown", len(feeds["pods"]["rows"]), await trial.api.count("/api/v1/pods"))


async def why(trial: Trial) -> None:
    replicas = trial.count(30)
    manifest = trial.workload("Deployment", "stuck", trial.pod_spec("100"), replicas=replicas)
    async with trial.changes(Deployment) as changes:
        await trial.api.create(trial.path("deployments"), manifest)
        await changes.until(["stuck"], lambda status: status.get("replicas") == replicas)
    async with trial.timed(f"mkp why, of {replicas:,} pods that fit no node"):
        said = await _command(trial, "why", "deploy/stuck", "-n", trial.namespace)
    expect("mentions of the cause", "cpu" in said.lower(), 1)
    await _command(trial, "delete", "deploy/stuck", "-n", trial.namespace, "--cascade=foreground")


async def snapshots(trial: Trial) -> None:
    pods = len(await _shared_pods(trial))
    manifests = [trial.config_map(name, app="loaded") for name in trial.names(trial.count(100))]
    for each in manifests:
        uid = str(UUID(bytes=trial.random.randbytes(16)))
        each["metadata"] |= {"namespace": trial.namespace, "uid": uid, "creationTimestamp": "2025-01-01T00:00:00Z"}
    source = _saved(trial, manifests)
    async with trial.timed(f"Load a snapshot of {len(manifests):,} objects"):
        await _command(trial, "snapshot", "load", source)
    expect("ConfigMaps", await trial.api.count(trial.path("configmaps?labelSelector=app")), len(manifests))
    async with trial.timed(f"Save a snapshot with {pods:,} pods"):
        await _command(trial, "snapshot", "save", source)
    saved = len(re.findall(r"(?m)^kind: Pod$", source.read_text()))
    expect("pods saved", saved, await trial.api.count("/api/v1/pods"))


async def check(trial: Trial) -> None:
    names = trial.names(trial.count(5))
    source = _saved(trial, [*(trial.workload("Deployment", n, replicas=2) for n in names), *map(trial.service, names)])
    async with trial.timed(f"mkp check, of {len(names):,} Deployments with Services"):
        await trial.run(MKP, "check", "-f", source)


async def pytest_fixture(trial: Trial) -> None:
    tests, replicas, hours = trial.count(2), trial.count(30), trial.count(3)
    fixture.one_test()
    async with trial.timed(f"Fixture: {tests:,} tests, each with a Deployment", in_this_process=True):
        for _ in range(tests):
            fixture.one_test()
    with testing.Cluster() as cluster:
        async with trial.timed(f"Fixture: {hours:,} idle hours", in_this_process=True):
            before = cluster.now
            cluster.advance(f"{hours}h")
        expect("hours", round((cluster.now - before).total_seconds() / 3600), hours)
        async with trial.timed(f"Fixture: a Deployment of {replicas:,} pods", in_this_process=True):
            cluster.apply(trial.workload("Deployment", "web", replicas=replicas))
            cluster.settle()
        expect("pods", len(cluster.list("pods")), replicas)


async def _shared_pods(trial: Trial) -> list[str]:
    """The names of the pods that these workloads read. The first to ask starts them."""
    stage = trial.stage
    if not stage.shared_pods:
        await trial.add_namespaces(_SHARED)
        stage.shared_pods = trial.names(stage.plan.count(150, _SHARED))
        spec = trial.pod_spec()
        spec["containers"][0]["command"] = ["sh", "-c", f"seq {_LOG_LINES}; tail -f /dev/null"]
        trial.client.namespace = _SHARED
        await run_pods(trial, stage.shared_pods, spec, app=_SHARED)
        trial.client.namespace = trial.namespace
    return stage.shared_pods


async def _command(trial: Trial, *arguments: str | Path) -> str:
    kubeconfig = trial.stage.cluster.kubeconfig
    tool = [str(MKP)] if trial.stage.is_mkp else [str(binaries() / "kubectl"), f"--cache-dir={kubeconfig.parent}"]
    return await trial.run(*tool, *arguments, f"--kubeconfig={kubeconfig}")


def _saved(trial: Trial, manifests: list[Json]) -> Path:
    path = trial.stage.cluster.kubeconfig.with_name(f"{trial.namespace}.yaml")
    path.write_text(yaml.dump_all(manifests, Dumper=yaml.CSafeDumper))
    return path

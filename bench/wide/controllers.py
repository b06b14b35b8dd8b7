"""Workloads that the controllers, the scheduler and the nodes carry out."""

from bench.observe import expect, expect_ready_pods
from bench.wide.trial import Trial
from minikube_py.api import Json, Object
from minikube_py.api.types.apps_v1 import DaemonSet, Deployment, StatefulSet
from minikube_py.api.types.batch_v1 import Job
from minikube_py.api.types.core_v1 import Namespace, Pod
from minikube_py.api.types.discovery_v1 import EndpointSlice
from minikube_py.api.types.policy_v1 import PodDisruptionBudget

_MKP = "/apis/mkp.local/v1"


async def deployments(trial: Trial) -> None:
    api, names = trial.api, trial.names(trial.count(6))
    creates = api.creates(trial.path("services"), [trial.service(name) for name in names])
    creates += api.creates(trial.path("deployments"), [trial.workload("Deployment", n, replicas=3) for n in names])
    async with (
        trial.changes(Deployment) as changes,
        trial.changes(EndpointSlice) as slices,
        trial.timed(f"Bring up {len(names):,} Deployments of 3, each behind a Service"),
    ):
        await api.send(creates)
        await changes.rolled_out(names, 3, generation=1)
        await slices.ready_endpoints(3 * len(names))


async def daemon_set(trial: Trial) -> None:
    nodes = trial.stage.nodes
    manifest = trial.workload("DaemonSet", "agent")
    await _roll(trial, DaemonSet, manifest, nodes, ["numberAvailable", "updatedNumberScheduled"])


async def stateful_set(trial: Trial) -> None:
    replicas = trial.count(8)
    manifest = trial.workload("StatefulSet", "db", replicas=replicas, serviceName="db")
    await _roll(trial, StatefulSet, manifest, replicas, ["availableReplicas", "updatedReplicas"])


async def jobs(trial: Trial) -> None:
    names = trial.names(trial.count(8))
    specs = [{"template": {"spec": trial.pod_spec(restartPolicy="Never")}} for _ in names]
    manifests = [
        {"metadata": {"name": name}, "spec": spec | {"completions": 2, "parallelism": 2}}
        for name, spec in zip(names, specs, strict=True)
    ]
    for spec in specs:
        del spec["template"]["spec"]["containers"][0]["ports"]
    creates = trial.api.creates(trial.path("jobs"), manifests)
    async with trial.changes(Job) as changes, trial.timed(f"Run {len(names):,} Jobs of 2 pods"):
        await trial.api.send(creates)
        await changes.until(names, lambda status: "completionTime" in status)
    succeeded = await trial.api.count(trial.path("pods?fieldSelector=status.phase=Succeeded"))
    expect("pods that succeeded", succeeded, 2 * len(names))


async def evictions(trial: Trial) -> None:
    api, names = trial.api, trial.names(trial.count(10))
    await run_pods(trial, names, trial.pod_spec(), app="guarded")
    budget = {"minAvailable": 0, "selector": {"matchLabels": {"app": "guarded"}}}
    async with trial.changes(PodDisruptionBudget) as changes:
        await api.create(trial.path("poddisruptionbudgets"), {"metadata": {"name": "budget"}, "spec": budget})
        await changes.until(["budget"], lambda status: status.get("disruptionsAllowed") == len(names))
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction"}
    requests = [
        api.request("POST", trial.path(f"pods/{name}/eviction"), eviction | {"metadata": {"name": name}})
        for name in names
    ]
    async with trial.changes(Pod) as changes, trial.timed(f"Evict {len(names):,} pods under a disruption budget"):
        await api.send(requests, 1)
        await changes.count("DELETED", len(names))


async def namespaces(trial: Trial) -> None:
    api, names = trial.api, trial.names(trial.count(3))
    await trial.add_namespaces(*names)
    for name in names:
        await api.create(trial.path("configmaps", namespace=name), *map(trial.config_map, trial.names(20)))
    deletes = [api.request("DELETE", f"/api/v1/namespaces/{name}") for name in names]
    async with trial.changes(Namespace) as changes, trial.timed(f"Delete {len(names):,} namespaces of 20 objects"):
        await api.send(deletes)
        await changes.count("DELETED", len(names))
    expect("ConfigMaps left", await api.count(trial.path("configmaps", namespace=names[0])), 0)


async def watchers(trial: Trial) -> None:
    api, replicas = trial.api, trial.count(50)

    async def bring_up(name: str, title: str) -> None:
        manifest = trial.workload("Deployment", name, replicas=replicas)
        async with trial.changes(Deployment) as changes, trial.timed(title):
            await api.create(trial.path("deployments"), manifest)
            await changes.rolled_out([name], replicas, generation=1)

    await bring_up("unwatched", f"Bring up {replicas:,} pods with no Watcher")
    runbook = {"job": {"template": {"spec": trial.pod_spec(restartPolicy="Never")}}}
    await api.create(f"{_MKP}/runbooks", {"metadata": {"name": "note"}, "spec": runbook})
    for name in trial.names(10):
        when = f"action == 'Created' && final.metadata.name == 'last' || '{name}' in final.metadata.labels"
        spec = {"resources": [{"apiVersion": "v1", "kind": "Pod"}], "when": when, "runbook": {"name": "note"}}
        await api.create(f"{_MKP}/watchers", {"metadata": {"name": name}, "spec": spec})
    await bring_up("watched", f"Bring up {replicas:,} pods under ten Watchers")
    await run_pods(trial, ["last"], trial.pod_spec(), app="last")
    while await api.count(f"{_MKP}/interceptions") < 10:
        await trial.stage.usage.quiet()
    await api.call("DELETE", f"{_MKP}/watchers")


async def preemption(trial: Trial) -> None:
    """Each node has room for two of these pods, and is full."""
    api, nodes = trial.api, trial.stage.nodes
    classes = [{"metadata": {"name": name}, "value": value} for name, value in (("low", -10), ("high", 1000))]
    await api.create("/apis/scheduling.k8s.io/v1/priorityclasses", *classes)
    low, high = (trial.pod_spec("14", priorityClassName=name) for name in ("low", "high"))
    for spec in (low, high):
        await api.until(
            201, api.request("POST", trial.path("pods?dryRun=All"), {"metadata": {"name": "a"}, "spec": spec})
        )
    await run_pods(trial, trial.names(2 * nodes), low, app="low")
    manifest = trial.workload("Deployment", "high", high, replicas=nodes)
    async with trial.changes(Deployment) as changes, trial.timed(f"Preempt {nodes:,} pods on {nodes:,} nodes"):
        await api.create(trial.path("deployments"), manifest)
        await changes.rolled_out(["high"], nodes, generation=1)
    expect("too many pods", max(0, await api.count(trial.path("pods?labelSelector=app=low")) - nodes), 0)


async def run_pods(trial: Trial, names: list[str], spec: Json, **labels: str) -> None:
    """Puts pods on the nodes in turn, and waits until they run."""
    nodes = [each["metadata"]["name"] for each in (await trial.api.call("GET", "/api/v1/nodes"))["items"]]
    manifests = [
        {"metadata": {"name": name, "labels": labels}, "spec": spec | {"nodeName": nodes[place % len(nodes)]}}
        for place, name in enumerate(names)
    ]
    async with trial.changes(Pod) as changes:
        await trial.api.create(trial.path("pods", namespace=trial.client.namespace), *manifests)
        await changes.until(names, lambda status: status.get("phase") == "Running")


async def _roll(trial: Trial, kind: type[Object], manifest: Json, pods: int, counters: list[str]) -> None:
    api, name, path = trial.api, manifest["metadata"]["name"], trial.path(kind.RESOURCE.plural)
    image = trial.word()
    patch = [{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": image}]
    steps = {
        "Bring up": api.request("POST", path, manifest),
        "Roll": api.request("PATCH", f"{path}/{name}", patch, "application/json-patch+json"),
    }
    for generation, (verb, request) in enumerate(steps.items(), 1):
        done = dict.fromkeys(counters, pods) | {"observedGeneration": generation}
        async with trial.changes(kind) as changes, trial.timed(f"{verb} a {kind.RESOURCE.kind} of {pods:,} pods"):
            await api.send([request])
            await changes.until([name], lambda status: done.items() <= status.items())  # noqa: B023
    await expect_ready_pods(trial.client, pods, image)

"""The progress of workloads, as `kubectl rollout status` words it, and waiting for several to roll out."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import aclosing
from typing import NamedTuple

from minikube_py.actions.follow import follow
from minikube_py.actions.targets import Target
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.resources import group_of
from minikube_py.client import Client


class Progress(NamedTuple):
    message: str
    done: bool = False
    failed: bool = False


def progress(obj: Json) -> Progress | None:
    """An object's rollout progress, or None for a kind that does not roll out, such as a ConfigMap."""
    viewer = _STATUS_VIEWERS.get((group_of(obj["apiVersion"]), obj["kind"]))
    if viewer is None:
        return None
    metadata, status = obj["metadata"], obj.get("status") or {}
    if viewer not in (_job, _pod) and status.get("observedGeneration", 0) < metadata.get("generation", 0):
        noun = "daemon set" if viewer is _daemon_set else obj["kind"].lower()
        return Progress(f"Waiting for {noun} spec update to be observed...")
    return viewer(metadata["name"], obj["spec"], status)


def condition(status: Json, kind: str) -> Json:
    """The condition of this type, or an empty dict."""
    return next((each for each in status.get("conditions") or () if each.get("type") == kind), {})


def _counts(status: Json, *names: str) -> list[int]:
    return [status.get(name) or 0 for name in names]


def _deployment(name: str, spec: Json, status: Json) -> Progress:
    if condition(status, "Progressing").get("reason") == "ProgressDeadlineExceeded":
        return Progress(f'deployment "{name}" exceeded its progress deadline', failed=True)
    wanted = spec.get("replicas", 1)
    present, updated, available = _counts(status, "replicas", "updatedReplicas", "availableReplicas")
    waiting = f'Waiting for deployment "{name}" rollout to finish:'
    if updated < wanted:
        return Progress(f"{waiting} {updated} out of {wanted} new replicas have been updated...")
    if present > updated:
        return Progress(f"{waiting} {present - updated} old replicas are pending termination...")
    if available < updated:
        return Progress(f"{waiting} {available} of {updated} updated replicas are available...")
    return Progress(f'deployment "{name}" successfully rolled out', done=True)


def _replica_set(name: str, spec: Json, status: Json) -> Progress:
    wanted = spec.get("replicas", 1)
    present, available = _counts(status, "replicas", "availableReplicas")
    waiting = f'Waiting for replica set "{name}" rollout to finish:'
    if present > wanted:
        return Progress(f"{waiting} {present - wanted} replicas are pending termination...")
    if available < wanted:
        return Progress(f"{waiting} {available} of {wanted} replicas are available...")
    return Progress(f'replica set "{name}" successfully rolled out', done=True)


def _stateful_set(name: str, spec: Json, status: Json) -> Progress:
    wanted, strategy = spec.get("replicas", 1), spec.get("updateStrategy", {})
    ready, updated, current = _counts(status, "readyReplicas", "updatedReplicas", "currentReplicas")
    if ready < wanted:
        return Progress(f"Waiting for {wanted - ready} pods to be ready...")
    if strategy.get("type") == "OnDelete":
        return Progress(f'statefulset "{name}" has {ready} pods ready', done=True)
    if (partition := strategy.get("rollingUpdate", {}).get("partition")) is not None:
        if updated < wanted - partition:
            waiting = "Waiting for partitioned roll out to finish:"
            return Progress(f"{waiting} {updated} out of {wanted - partition} new pods have been updated...")
        return Progress(f"partitioned roll out complete: {updated} new pods have been updated...", done=True)
    if (revision := status.get("updateRevision")) != status.get("currentRevision"):
        return Progress(f"waiting for statefulset rolling update to complete {updated} pods at revision {revision}...")
    return Progress(f"statefulset rolling update complete {current} pods at revision {revision}...", done=True)


def _daemon_set(name: str, spec: Json, status: Json) -> Progress:
    wanted, updated, available = _counts(status, "desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable")
    waiting = f'Waiting for daemon set "{name}" rollout to finish:'
    if updated < wanted and spec.get("updateStrategy", {}).get("type") != "OnDelete":
        return Progress(f"{waiting} {updated} out of {wanted} new pods have been updated...")
    if available < wanted:
        return Progress(f"{waiting} {available} of {wanted} updated pods are available...")
    return Progress(f'daemon set "{name}" successfully rolled out', done=True)


def _job(name: str, spec: Json, status: Json) -> Progress:
    if (failure := condition(status, "Failed")).get("status") == "True":
        return Progress(f'job "{name}" failed: {failure.get("message") or failure.get("reason")}', failed=True)
    if condition(status, "Complete").get("status") == "True":
        return Progress(f'job "{name}" completed', done=True)
    succeeded, wanted = status.get("succeeded", 0), spec.get("completions", 1)
    return Progress(f'Waiting for job "{name}" to complete: {succeeded} of {wanted} pods have succeeded...')


def _pod(name: str, spec: Json, status: Json) -> Progress:
    if status.get("phase") == "Succeeded":
        return Progress(f'pod "{name}" completed', done=True)
    if status.get("phase") == "Failed":
        return Progress(f'pod "{name}" failed: {pod_obstacle(status)}', failed=True)
    if condition(status, "Ready").get("status") == "True":
        return Progress(f'pod "{name}" is ready', done=True)
    return Progress(f'Waiting for pod "{name}" to be ready: {pod_obstacle(status)}...')


def pod_obstacle(status: Json) -> str:
    """What keeps a pod from being ready, as far as its status says."""
    causes = [status, condition(status, "PodScheduled")]
    for container in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
        causes += [state for state in container.get("state", {}).values() if state.get("exitCode") != 0]
    for cause in (*causes, condition(status, "Ready")):
        if cause.get("reason"):
            return ": ".join(filter(None, [cause["reason"], cause.get("message", "").rstrip(".")]))
    return str(status.get("phase", "Pending"))


_STATUS_VIEWERS: dict[tuple[str, str], Callable[[str, Json, Json], Progress]] = {
    ("apps", "Deployment"): _deployment,
    ("apps", "ReplicaSet"): _replica_set,
    ("apps", "StatefulSet"): _stateful_set,
    ("apps", "DaemonSet"): _daemon_set,
    ("batch", "Job"): _job,
    ("", "Pod"): _pod,
}


class Rollouts:
    """Tracks the rollouts of several objects. Kinds that do not roll out are ignored."""

    def __init__(self, objects: Iterable[tuple[Target, Json]]) -> None:
        self.objects: dict[Target, Json] = {}
        self.states: dict[Target, Progress] = {}
        for target, obj in objects:
            if state := progress(obj):
                self.objects[target], self.states[target] = obj, state

    def unfinished(self) -> list[Target]:
        return [target for target, state in self.states.items() if not state.done]

    async def wait(self, client: Client, report: Callable[[Target], object] = lambda target: None) -> None:
        """Returns when each is done or has failed. It takes one watch for each resource and namespace."""
        open_names: dict[Target, set[str]] = {}
        for target, state in self.states.items():
            if state.done or state.failed:
                report(target)
            else:
                open_names.setdefault(target._replace(name=""), set()).add(target.name)
        async with asyncio.TaskGroup() as tasks:
            for collection, names in open_names.items():
                tasks.create_task(self._follow(client, collection, names, report))

    async def _follow(
        self, client: Client, collection: Target, names: set[str], report: Callable[[Target], object]
    ) -> None:
        async with aclosing(follow(client, collection)) as batches:
            present = {obj["metadata"]["name"]: obj for _, obj in await anext(batches)}
            updates = [(name, present.get(name)) for name in sorted(names)]
            while True:
                for name, obj in updates:
                    if name in names:
                        if self._record(target := collection._replace(name=name), obj):
                            names.remove(name)
                        report(target)
                if not names:
                    return
                batch = await anext(batches)
                updates = [(obj["metadata"]["name"], None if kind == "DELETED" else obj) for kind, obj in batch]

    def _record(self, target: Target, obj: Json | None) -> bool:
        """Records an object's new state, and returns whether its rollout has ended."""
        self.objects[target] = obj or self.objects[target]
        state = (obj and progress(obj)) or Progress(f"{target} was deleted", failed=True)
        self.states[target] = state
        return state.done or state.failed

"""Following several workloads until all have rolled out, and saying what holds one up."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import aclosing

from minikube_py.api.codec import from_dict
from minikube_py.api.fields import Json
from minikube_py.api.selectors import Selector
from minikube_py.api.types.core_v1 import Pod
from minikube_py.api.types.meta_v1 import LabelSelector
from minikube_py.client import Client
from minikube_py.explain.follow import follow
from minikube_py.explain.rollout import Progress, condition, pod_obstacle, progress
from minikube_py.explain.targets import Target, fetch


class Rollouts:
    """The state of each object that rolls out. The others are passed over."""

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
            news = [(name, present.get(name)) for name in sorted(names)]
            while True:
                for name, obj in news:
                    if name in names:
                        if self._note(target := collection._replace(name=name), obj):
                            names.remove(name)
                        report(target)
                if not names:
                    return
                batch = await anext(batches)
                news = [(obj["metadata"]["name"], None if kind == "DELETED" else obj) for kind, obj in batch]

    def _note(self, target: Target, obj: Json | None) -> bool:
        """Whether there is nothing more to wait for."""
        self.objects[target] = obj or self.objects[target]
        state = (obj and progress(obj)) or Progress(f"{target} was deleted", failed=True)
        self.states[target] = state
        return state.done or state.failed


async def obstacles(client: Client, obj: Json) -> list[str]:
    """Why a workload is not ready, from its own conditions and from those of its pods."""
    spec, status = obj.get("spec", {}), obj.get("status", {})
    found = []
    if spec.get("paused"):
        found.append("the rollout is paused")
    if (failure := condition(status, "ReplicaFailure")).get("status") == "True":
        found.append(f"{failure.get('reason')}: {failure.get('message')}")
    if "selector" not in spec:
        return found
    selector = str(Selector.of(from_dict(LabelSelector, spec["selector"])))
    pods = await fetch(client, Target(Pod.RESOURCE, obj["metadata"]["namespace"], label_selector=selector))
    for reason, count in Counter(filter(None, (_pod_hold(pod, spec) for pod in pods))).most_common():
        found.append(f"{count} pod{'s' * (count != 1)}: {reason}")
    return found


def _pod_hold(pod: Json, owner_spec: Json) -> str:
    status = pod.get("status", {})
    if "deletionTimestamp" in pod["metadata"]:
        return "Terminating"
    if condition(status, "Ready").get("status") == "True":
        seconds = owner_spec.get("minReadySeconds")
        return f"ready, and available only after minReadySeconds ({seconds})" if seconds else ""
    if not pod["spec"].get("nodeName") and not condition(status, "PodScheduled"):
        return f'not yet seen by the scheduler "{pod["spec"].get("schedulerName")}"'
    return "" if status.get("phase") == "Succeeded" else pod_obstacle(status)

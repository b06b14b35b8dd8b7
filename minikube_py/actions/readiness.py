"""Following several workloads until all have rolled out."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import aclosing

from minikube_py.actions.follow import follow
from minikube_py.actions.rollout import Progress, progress
from minikube_py.actions.targets import Target
from minikube_py.api.meta.model import Json
from minikube_py.client import Client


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

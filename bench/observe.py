"""Waiting for work and checking it, reading as little as possible: the client shares the cores that it measures."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from typing import Self

import msgspec
from msgspec import Struct

from minikube_py.api import Json, Object
from minikube_py.api.messages import RawEvent
from minikube_py.api.rules.pods import is_active, is_ready
from minikube_py.api.types.core_v1 import Pod
from minikube_py.client import Client


class NotDone(Exception):
    """The work that was timed did not all happen."""


class _Metadata(Struct, rename="camel", gc=False):
    name: str
    resource_version: str
    generation: int = 0


class _Status(Struct, rename="camel", frozen=True, gc=False):
    phase: str = ""
    observed_generation: int = 0
    replicas: int = 0
    updated_replicas: int = 0
    available_replicas: int = 0


class _Glimpse(Struct, gc=False):
    metadata: _Metadata
    status: _Status = _Status()


class _WithStatus(Struct, gc=False):
    metadata: _Metadata
    status: Json = {}


class _Conditions(Struct, frozen=True, gc=False):
    ready: bool = False


class _Endpoint(Struct, gc=False):
    conditions: _Conditions = _Conditions()


class _Slice(Struct, gc=False):
    metadata: _Metadata
    endpoints: list[_Endpoint] | None = None


_glimpse = msgspec.json.Decoder(_Glimpse).decode
_with_status = msgspec.json.Decoder(_WithStatus).decode
_slice = msgspec.json.Decoder(_Slice).decode


def expect(what: str, found: int, wanted: int) -> None:
    if found != wanted:
        raise NotDone(f"{what}: {found}, where there should be {wanted}")


class Changes:
    """The changes to one kind, from the moment that the block is entered."""

    def __init__(self, client: Client, kind: type[Object], label_selector: str = "") -> None:
        self._client, self._kind, self._labels = client, kind, label_selector
        self._batches = self._follow()

    async def __aenter__(self) -> Self:
        await anext(self._batches)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._batches.aclose()

    async def count(self, change: str, wanted: int) -> None:
        """Waits for that many events of one type."""
        seen = 0
        while seen < wanted:
            seen += sum(kind == change for kind, _ in await anext(self._batches))
        expect(f"{change} events", seen, wanted)

    async def running(self) -> None:
        """Waits for a pod to run."""
        while not any(_glimpse(body).status.phase == "Running" for _, body in await anext(self._batches)):
            pass

    async def rolled_out(self, names: Sequence[str], replicas: int, generation: int) -> None:
        """Waits until each Deployment has that many pods, all available and all of that generation."""
        complete, waiting = _Status("", generation, replicas, replicas, replicas), set(names)
        while waiting:
            glimpses = (_glimpse(body) for _, body in await anext(self._batches))
            waiting -= {each.metadata.name for each in glimpses if each.status == complete}

    async def until(self, names: Sequence[str], holds: Callable[[Json], bool]) -> None:
        """Waits until each of these objects has had a status of which `holds` is true."""
        waiting = set(names)
        while waiting:
            found = (_with_status(body) for _, body in await anext(self._batches))
            waiting -= {each.metadata.name for each in found if holds(each.status)}

    async def revisions(self) -> list[int]:
        """Those of the next changes to arrive."""
        return [int(_glimpse(body).metadata.resource_version) for _, body in await anext(self._batches)]

    async def ready_endpoints(self, wanted: int) -> None:
        """Waits until the EndpointSlices that change hold that many."""
        held: dict[str, int] = {}
        total = 0
        while total != wanted:
            for change, body in await anext(self._batches):
                found = _slice(body)
                ready = 0 if change == "DELETED" else sum(each.conditions.ready for each in found.endpoints or ())
                total += ready - held.get(found.metadata.name, 0)
                held[found.metadata.name] = ready

    async def _follow(self) -> AsyncGenerator[Sequence[RawEvent], None]:
        version = (await self._client.list(self._kind, limit=1)).resource_version
        while True:  # Kubernetes ends the watch of a reader that falls behind.
            request = self._client.request("watch", self._kind, resource_version=version, label_selector=self._labels)
            async with aclosing(self._client.transport.watch(request)) as batches:
                last: Sequence[RawEvent] = ()
                async for batch in batches:
                    last = batch or last
                    yield batch
            version = _glimpse(last[-1][1]).metadata.resource_version if last else version


async def expect_ready_pods(client: Client, wanted: int, image: str) -> None:
    """Checks that these are the only pods, and waits for any that were deleted to be gone."""
    while True:
        pods = (await client.list(Pod)).items
        active = [pod for pod in pods if is_active(pod)]
        expect("pods", len(active), wanted)
        expect("ready pods", sum(is_ready(pod) and pod.spec.containers[0].image == image for pod in active), wanted)
        if len(pods) == wanted:
            return
        await asyncio.sleep(0.5)

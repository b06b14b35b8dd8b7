"""Spreads a Service's endpoints over EndpointSlices and writes them, so that a change rewrites few slices."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from minikube_py.api import Key, Object, Time, controller_of, replace, with_metadata
from minikube_py.api.meta.names import generate_name
from minikube_py.api.meta.objects import FOREGROUND_FINALIZER, ORPHAN_FINALIZER
from minikube_py.api.types.discovery_v1 import Endpoint, EndpointPort, EndpointSlice
from minikube_py.runtime import Controller, Manager
from minikube_py.runtime.tasks import together

from ..shared.base import LOST_RACE, Loop, delete_all, off_loop, owned_metadata, unless_namespace_terminating
from .backends import with_trigger_time

SERVICE_NAME = "kubernetes.io/service-name"
MANAGED_BY = "endpointslice.kubernetes.io/managed-by"


class SliceShape(NamedTuple):
    """What all the endpoints of one slice have in common."""

    family: str
    ports: tuple[EndpointPort, ...] = ()


class Content(NamedTuple):
    shape: SliceShape
    endpoints: list[Endpoint]
    slice: EndpointSlice | None = None  # The existing slice to update, or None to create one.

    @property
    def is_changed(self) -> bool:
        return self.slice is None or tuple(self.endpoints) != self.slice.endpoints

    def put_in(self, holder: EndpointSlice) -> EndpointSlice:
        return replace(holder, address_type=self.shape.family, ports=self.shape.ports, endpoints=tuple(self.endpoints))


def pack(wanted: Mapping[SliceShape, Sequence[Endpoint]], slices: Sequence[EndpointSlice], size: int) -> list[Content]:
    """The contents that the slices should have. A shape without endpoints gets an empty slice."""
    contents = [
        content
        for shape, endpoints in wanted.items()
        for content in _pack(
            shape, endpoints, [each for each in slices if (each.address_type, each.ports) == shape], size
        )
    ]
    used = {content.slice.key for content in contents if content.slice}
    spare = [each for each in slices if each.key not in used]
    return [each if each.slice else each._replace(slice=_take(spare, each.shape)) for each in contents]


def _pack(
    shape: SliceShape, endpoints: Sequence[Endpoint], slices: Iterable[EndpointSlice], size: int
) -> list[Content]:
    unplaced = {_identity(each): each for each in endpoints}
    contents = []
    for found in slices:
        staying = (unplaced.pop(_identity(each), None) for each in found.endpoints[:size])
        if kept := list(filter(None, staying)):
            contents.append(Content(shape, kept, found))
    new = list(unplaced.values())
    for content in contents:
        if new and content.is_changed:  # It must be written anyway.
            room = size - len(content.endpoints)
            content.endpoints.extend(new[:room])
            del new[:room]
    for start in range(0, len(new), size):
        batch = new[start : start + size]
        if roomy := [each for each in contents if len(each.endpoints) + len(batch) <= size]:
            max(roomy, key=lambda each: len(each.endpoints)).endpoints.extend(batch)
        else:
            contents.append(Content(shape, batch))
    return contents or [Content(shape, [])]


def _take(spare: list[EndpointSlice], shape: SliceShape) -> EndpointSlice | None:
    """Takes a spare slice of the same address type to reuse: one update is cheaper than a create and a delete."""
    for index, each in enumerate(spare):
        if each.address_type == shape.family:
            return spare.pop(index)
    return None


def _identity(endpoint: Endpoint) -> Hashable:
    return endpoint.addresses, endpoint.target_ref and endpoint.target_ref.uid


class SliceSet:
    def __init__(self, manager: Manager, loop: Loop, controller: Controller[Key], managed_by: str, size: int) -> None:
        self._loop = loop
        self._managed_by = managed_by
        self._size = size
        slices = manager.informer(EndpointSlice)
        self._by_service = slices.index(self._service_of)
        controller.watch(slices, self._service_of)

    def _service_of(self, found: EndpointSlice) -> Iterable[Key]:
        labels = found.metadata.labels
        is_ours = labels.get(MANAGED_BY) == self._managed_by and SERVICE_NAME in labels and not found.is_deleting
        return (Key(found.metadata.namespace, labels[SERVICE_NAME]),) if is_ours else ()

    async def publish(
        self,
        owner: Object,
        wanted: Mapping[SliceShape, Sequence[Endpoint]],
        labels: dict[str, str],
        annotations: dict[str, str] | None = None,
        trigger: Time | None = None,
    ) -> None:
        """Makes the owner's slices hold the `wanted` endpoints. Without `annotations`, each slice keeps its own."""
        if owner.is_deleting and {FOREGROUND_FINALIZER, ORPHAN_FINALIZER}.intersection(owner.metadata.finalizers):
            return  # Making slices again would fight the garbage collector.
        found = sorted(self._by_service[owner.key], key=lambda each: each.key)
        own = [each for each in found if (ref := controller_of(each)) and ref.uid == owner.metadata.uid]
        labels = labels | {SERVICE_NAME: owner.metadata.name, MANAGED_BY: self._managed_by}
        contents = await off_loop(sum(map(len, wanted.values())), lambda: pack(wanted, own, self._size))
        writes, kept = [], set()
        for content in contents:
            new = with_metadata(content.put_in(content.slice or self._blank(owner)), labels=labels)
            if annotations is not None:
                new = with_metadata(new, annotations=annotations)
            kept.add(new.key)
            if new != content.slice:
                if annotations is None:
                    new = with_trigger_time(new, trigger if own else owner.metadata.creation_timestamp)
                writes.append(self._loop.client.write("update" if content.slice else "create", new))
        warning = self._loop.warning_on_failure(owner, "FailedToUpdateEndpointSlices", unless=LOST_RACE)
        with unless_namespace_terminating(), warning:
            await together(writes)
            # Deletions come last, so that an endpoint that moves is never missing.
            await delete_all(self._loop.client, (each for each in found if each.key not in kept))

    async def withdraw(self, service: Key) -> None:
        await delete_all(self._loop.client, list(self._by_service[service]))

    def _blank(self, owner: Object) -> EndpointSlice:
        prefix = f"{owner.metadata.name}-"
        name = generate_name(prefix, self._loop.random)
        return EndpointSlice(metadata=owned_metadata(owner, name, generate_name=prefix))

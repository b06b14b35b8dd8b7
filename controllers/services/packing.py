"""Spreads endpoints over slices so that a change rewrites as few of them as it can."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from minikube_py.api import replace
from minikube_py.api.types.discovery_v1 import Endpoint, EndpointPort, EndpointSlice


class Shape(NamedTuple):
    """What all the endpoints of one slice have in common."""

    family: str
    ports: tuple[EndpointPort, ...] = ()


class Content(NamedTuple):
    shape: Shape
    endpoints: list[Endpoint]
    slice: EndpointSlice | None = None  # The one that is to hold it, if not a new one.

    @property
    def is_changed(self) -> bool:
        return self.slice is None or tuple(self.endpoints) != self.slice.endpoints

    def put_in(self, holder: EndpointSlice) -> EndpointSlice:
        return replace(holder, address_type=self.shape.family, ports=self.shape.ports, endpoints=tuple(self.endpoints))


def pack(wanted: Mapping[Shape, Sequence[Endpoint]], slices: Sequence[EndpointSlice], size: int) -> list[Content]:
    """The slices that there should be. A shape without endpoints gets an empty one."""
    contents = [
        content
        for shape, endpoints in wanted.items()
        for content in _pack(shape, endpoints, [each for each in slices if _shape(each) == shape], size)
    ]
    used = {content.slice.key for content in contents if content.slice}
    spare = [each for each in slices if each.key not in used]
    return [each if each.slice else each._replace(slice=_take(spare, each.shape)) for each in contents]


def _pack(shape: Shape, endpoints: Sequence[Endpoint], slices: Iterable[EndpointSlice], size: int) -> list[Content]:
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


def _take(spare: list[EndpointSlice], shape: Shape) -> EndpointSlice | None:
    """One update is cheaper than a create and a delete, but a slice's address type is fixed."""
    for index, each in enumerate(spare):
        if each.address_type == shape.family:
            return spare.pop(index)
    return None


def _shape(found: EndpointSlice) -> Shape:
    return Shape(found.address_type, found.ports)


def _identity(endpoint: Endpoint) -> Hashable:
    return endpoint.addresses, endpoint.target_ref and endpoint.target_ref.uid

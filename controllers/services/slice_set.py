"""The EndpointSlices that one loop keeps for each Service."""

from collections.abc import Iterable, Mapping, Sequence

from minikube_py.api import Key, Object, ObjectMeta, controller_of, controller_reference, with_metadata
from minikube_py.api.meta.names import generate_name
from minikube_py.api.meta.objects import FOREGROUND_FINALIZER, ORPHAN_FINALIZER
from minikube_py.api.types.discovery_v1 import Endpoint, EndpointSlice
from minikube_py.runtime import Controller, Manager

from ..shared.base import Loop, off_loop, together
from .packing import Shape, pack
from .writing import reporting_failure

SERVICE_NAME = "kubernetes.io/service-name"
MANAGED_BY = "endpointslice.kubernetes.io/managed-by"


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
        wanted: Mapping[Shape, Sequence[Endpoint]],
        labels: dict[str, str],
        annotations: dict[str, str] | None = None,
    ) -> None:
        """Without `annotations`, each slice keeps its own."""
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
                writes.append(self._loop.client.write("update" if content.slice else "create", new))
        with reporting_failure(self._loop, owner, "FailedToUpdateEndpointSlices"):
            await together(writes)
            # Only now, so that an endpoint that moves is never missing.
            await together(self._delete(each) for each in found if each.key not in kept)

    async def withdraw(self, service: Key) -> None:
        await together([self._delete(each) for each in self._by_service[service]])

    def _blank(self, owner: Object) -> EndpointSlice:
        prefix = f"{owner.metadata.name}-"
        return EndpointSlice(
            metadata=ObjectMeta(
                name=generate_name(prefix, self._loop.random),
                generate_name=prefix,
                namespace=owner.metadata.namespace,
                owner_references=(controller_reference(owner),),
            )
        )

    async def _delete(self, found: EndpointSlice) -> None:
        meta = found.metadata
        await self._loop.client.delete(EndpointSlice, meta.name, meta.namespace, uid=meta.uid, missing_ok=True)

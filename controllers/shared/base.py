"""The base class of the control loops, and the helpers that most of them use to write."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from minikube_py.api import Resource, decode
from minikube_py.api.meta.errors import AlreadyExists, ApiError, Conflict, NotFound
from minikube_py.api.meta.objects import Object, PartialObject, controller_reference
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.client import Client
from minikube_py.client.client import RawList
from minikube_py.runtime import Informer, Manager
from minikube_py.runtime.tasks import together

T = TypeVar("T")

# What managedFields calls these loops on real Kubernetes. The log names each by its own name.
FIELD_MANAGER = "kube-controller-manager"

# Errors that only mean that the cache was behind. The pass is retried, and no event is needed.
LOST_RACE = (AlreadyExists, Conflict, NotFound)

_MOST_ON_THE_LOOP = 2000  # Objects. The costliest passes take about 10 ms for a thousand.


class Loop:
    """A named control loop with its own API client and event recorder."""

    def __init__(self, manager: Manager, name: str, field_manager: str = FIELD_MANAGER) -> None:
        self.name = name
        self.clock = manager.clock
        self.random = manager.random
        self.client = manager.client(name, field_manager)
        self.events = manager.recorder(name, field_manager)

    @contextmanager
    def warning_on_failure(
        self, about: Object, reason: str, prefix: str = "", *, unless: tuple[type[ApiError], ...] = ()
    ) -> Iterator[None]:
        """Records a Warning event for an `ApiError`, which is still raised. A terminating namespace gets no event."""
        try:
            yield
        except ApiError as error:
            if not isinstance(error, unless) and not is_namespace_terminating(error):
                self.events.warning(about, reason, prefix + error.message)
            raise


def owned_metadata(owner: Object, name: str, **fields: Any) -> ObjectMeta:
    """The metadata of a new object that `owner` controls, in the owner's namespace."""
    references = (controller_reference(owner),)
    return ObjectMeta(name=name, namespace=owner.metadata.namespace, owner_references=references, **fields)


async def delete_all(client: Client, objects: Iterable[Object]) -> None:
    """Deletes exactly these objects, and not successors of the same name. One that is already gone is skipped."""
    await together(
        client.delete(type(obj), obj.metadata.name, obj.metadata.namespace, uid=obj.metadata.uid, missing_ok=True)
        for obj in objects
    )


async def off_loop(objects: int, compute: Callable[[], T]) -> T:
    """Runs a computation over that many objects, in a thread if it would otherwise hold up the event loop.

    The caches change meanwhile, so `compute` may look up keys in them but must iterate only over copies.
    """
    return compute() if objects <= _MOST_ON_THE_LOOP else await asyncio.to_thread(compute)


async def list_metadata(client: Client, resource: Resource, namespace: str, **options: Any) -> list[Object]:
    """Lists the objects' metadata from the server and not from a cache."""
    request = resource.request("list", namespace=namespace, view="metadata", agent=client.agent, **options)
    items = decode(RawList, (await client.send(request)).body).items or ()
    return await off_loop(len(items), lambda: [decode(PartialObject, bytes(each)) for each in items])


async def list_uncached(client: Client, informer: Informer[Any], namespace: str) -> list[Object]:
    """The metadata of the objects that are newer than the cache. Another server than mkp lists the others too."""
    return await list_metadata(client, informer.resource, namespace, parameters={"newerThan": str(informer.revision)})


async def until_current(client: Client, informer: Informer[Any], namespace: str) -> None:
    """Waits for the cache to show every object that the namespace ("" for all) has now."""
    newer = await list_uncached(client, informer, namespace)
    await informer.reach(max((int(each.metadata.resource_version) for each in newer), default=0))


def is_namespace_terminating(error: ApiError) -> bool:
    return any(cause.reason == "NamespaceTerminating" for cause in error.causes)


@contextmanager
def unless_namespace_terminating() -> Iterator[None]:
    """Ends the block quietly if a write is refused because its namespace is being deleted: no retry could succeed."""
    try:
        yield
    except ApiError as error:
        if not is_namespace_terminating(error):
            raise

"""What most of the loops share."""

import asyncio
from collections.abc import Awaitable, Iterable

from minikube_py.api.errors import ApiError
from minikube_py.runtime import Manager

# What managedFields calls these loops on real Kubernetes. The log names each by its own name.
FIELD_MANAGER = "kube-controller-manager"


class Loop:
    """A named loop with a client and a recorder of its own."""

    def __init__(self, manager: Manager, name: str, field_manager: str = FIELD_MANAGER) -> None:
        self.name = name
        self.clock = manager.clock
        self.random = manager.random
        self.client = manager.client(name, field_manager)
        self.events = manager.recorder(name, field_manager)


async def together(writes: Iterable[Awaitable[object]]) -> None:
    """Issues writes at once, so that they share a message and an fsync. All end before the first failure is raised."""
    for outcome in await asyncio.gather(*writes, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome


def is_namespace_terminating(error: ApiError) -> bool:
    return any(cause.reason == "NamespaceTerminating" for cause in error.causes)

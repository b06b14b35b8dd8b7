"""What most of the loops share."""

import asyncio
from collections.abc import Awaitable, Iterable

from minikube_py.api.errors import ApiError
from minikube_py.runtime import Manager

# What managedFields calls these loops on real Kubernetes. The log names each by its own name.
FIELD_MANAGER = "kube-controller-manager"

_FEW_PODS = 1000
_REST_SECONDS_A_POD = 50e-6  # Several times what a pass spends on one.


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


async def rest_after(pods: int) -> None:
    """Ends a pass over that many pods. If a large owner had one for every change, they would take all the time.

    The rest is in real time, since it is the processor's time that it shares out.
    """
    if pods > _FEW_PODS:
        await asyncio.sleep(pods * _REST_SECONDS_A_POD)


def is_namespace_terminating(error: ApiError) -> bool:
    return any(cause.reason == "NamespaceTerminating" for cause in error.causes)

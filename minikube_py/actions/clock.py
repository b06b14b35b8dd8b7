"""Reads and moves a cluster's clock."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import NamedTuple

from minikube_py.api.encoding.codec import parse
from minikube_py.api.messages import Request
from minikube_py.api.meta.errors import NotFound
from minikube_py.client import Client
from minikube_py.client.client import clock_offset, read_path


class ClockState(NamedTuple):
    now: float
    offset: float
    movable: bool


async def cluster_time(client: Client) -> float:
    """The cluster's time in seconds since the epoch, for computing ages."""
    return await clock_offset(client) + time.time()


async def read_clock(client: Client) -> ClockState:
    try:
        state = await read_path(client, "/clock")
    except NotFound:
        raise ValueError("this cluster is not mkp's, so it has no clock of its own") from None
    return ClockState(state["now"], state["offset"], state["movable"])


async def advance(client: Client, duration: str) -> AsyncGenerator[float, None]:
    """Advances the cluster's clock, yielding the seconds passed. Closing the generator stops the advance."""
    request = Request(verb="create", path="/clock", parameters={"advance": duration}, agent=client.agent)
    unread = b""
    async with aclosing(client.transport.stream(request)) as pieces:
        async for piece in pieces:
            *lines, unread = (unread + piece).split(b"\n")
            for report in map(parse, lines):
                if "error" in report:
                    raise ValueError(report["error"])
                yield report["passed"]

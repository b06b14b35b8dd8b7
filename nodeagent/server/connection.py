"""Keeps a stream open to the API server, and dispatches the requests that arrive on it.

In Kubernetes the API server dials each kubelet. Here the agent dials, so that it needs no port of its own.
"""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing, suppress
from typing import Any

from minikube_py.api import ApiError, NotFound, Unreachable, encode
from minikube_py.api.addons.mkp_v1 import Relay
from minikube_py.api.encoding.codec import strict_decoder
from minikube_py.api.kubelet import AnyKubeletRequest, CancelRequest, ExecInput, KubeletRequest
from minikube_py.api.meta.errors import InternalError
from minikube_py.client import Client
from minikube_py.runtime import Manager
from minikube_py.runtime.backoff import Backoff

log = logging.getLogger(__name__)

Handler = Callable[[Any], AsyncGenerator[bytes, None]]

_CHUNK_BYTES = 1024 * 1024


class KubeletServer:
    def __init__(
        self,
        manager: Manager,
        client: Client,
        handlers: Mapping[type[KubeletRequest], Handler],
        on_input: Callable[[ExecInput], None],
        agent: str = "",
    ) -> None:
        self._hello = encode(Relay(data=agent.encode()))
        self._on_input = on_input
        self._client = client
        self._clock = manager.clock
        self._backoff = Backoff(manager.random)
        self._handlers = handlers
        manager.run_beside(self._run)

    async def _run(self) -> None:
        while True:
            try:
                await self._listen()
            except NotFound:
                return  # Real Kubernetes dials its kubelets instead.
            except ApiError as error:
                log.log(logging.DEBUG if isinstance(error, Unreachable) else logging.WARNING, "relay: %s", error)
            await self._clock.sleep(self._backoff.next())

    async def _listen(self) -> None:
        decode: Callable[[bytes], AnyKubeletRequest] = strict_decoder(AnyKubeletRequest)
        in_flight: dict[str, asyncio.Task[None]] = {}
        unfinished = b""
        opening = self._client.request("create", Relay, body=self._hello)
        try:
            async with aclosing(self._client.transport.stream(opening)) as pieces:
                async for piece in pieces:
                    self._backoff.reset()
                    *lines, unfinished = (unfinished + piece).split(b"\n")
                    for request in map(decode, lines):
                        if isinstance(request, ExecInput):
                            self._on_input(request)
                        elif not isinstance(request, CancelRequest):
                            task = asyncio.create_task(self._respond(request), name=request.id)
                            in_flight[request.id] = task
                            task.add_done_callback(lambda done: in_flight.pop(done.get_name()))
                        elif request.id in in_flight:
                            in_flight[request.id].cancel()
        finally:
            for task in in_flight.values():
                task.cancel()

    async def _respond(self, request: KubeletRequest) -> None:
        with suppress(NotFound):  # The client has gone.
            last = Relay(last=True)
            try:
                async with aclosing(self._handlers[type(request)](request)) as pieces:
                    async for piece in pieces:
                        for start in range(0, len(piece) or 1, _CHUNK_BYTES):
                            await self._send(request.id, Relay(data=piece[start : start + _CHUNK_BYTES]))
            except ApiError as error:
                last = Relay(last=True, failure=error.to_status())
            except Exception as error:
                log.exception("failed to answer a %s", type(request).__name__)
                last = Relay(last=True, failure=InternalError(f"Internal error occurred: {error!r}").to_status())
            await self._send(request.id, last)

    async def _send(self, name: str, piece: Relay) -> None:
        await self._client.send(self._client.request("update", Relay, name=name, body=encode(piece)))

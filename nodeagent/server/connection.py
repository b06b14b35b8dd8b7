"""Keeps a stream open to the API server, and dispatches the requests that arrive on it.

In Kubernetes the API server dials each kubelet. Here the agent dials, so that it needs no port of its own.
"""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from http import HTTPStatus

from minikube_py.api import ApiError, NotFound, Unreachable, encode
from minikube_py.api.addons.mkp_v1 import Relay
from minikube_py.api.encoding.codec import strict_decoder
from minikube_py.api.kubelet import (
    ACKNOWLEDGEMENT,
    AnyKubeletRequest,
    CancelRequest,
    KubeletRequest,
    ResumeRequest,
    SessionInput,
    SessionRequest,
)
from minikube_py.api.meta.errors import InternalError
from minikube_py.client import Client
from minikube_py.runtime import Manager
from minikube_py.runtime.backoff import Backoff

log = logging.getLogger(__name__)

Input = AsyncIterator[bytes]  # The frames that a session's client sends.
Handler = Callable[..., AsyncGenerator[bytes, None]]  # Takes the request, and for a session its `Input` too.

_CHUNK_BYTES = 1024 * 1024


@dataclass
class _Call:
    """A request that is being answered."""

    task: asyncio.Task[None] = field(init=False)
    inbox: asyncio.Queue[bytes] = field(default_factory=asyncio.Queue)  # The server limits how far it runs ahead.
    is_resumed: asyncio.Event = field(default_factory=asyncio.Event)


class KubeletServer:
    def __init__(
        self, manager: Manager, client: Client, handlers: Mapping[type[KubeletRequest], Handler], agent: str = ""
    ) -> None:
        self._hello = encode(Relay(data=agent.encode()))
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
        calls: dict[str, _Call] = {}
        unfinished = b""
        opening = self._client.request("create", Relay, body=self._hello)
        try:
            async with aclosing(self._client.transport.stream(opening)) as pieces:
                async for piece in pieces:
                    self._backoff.reset()
                    *lines, unfinished = (unfinished + piece).split(b"\n")
                    for request in map(decode, lines):
                        self._dispatch(request, calls)
        finally:
            for call in calls.values():
                call.task.cancel()

    def _dispatch(self, request: KubeletRequest, calls: dict[str, _Call]) -> None:
        match request, calls.get(request.id):
            case SessionInput(frame=frame), _Call(inbox=inbox):
                inbox.put_nowait(frame)
            case ResumeRequest(), _Call(is_resumed=is_resumed):
                is_resumed.set()
            case CancelRequest(), _Call(task=task):
                task.cancel()
            case _ if type(request) in self._handlers:
                call = calls[request.id] = _Call()
                call.task = asyncio.create_task(self._respond(request, call))
                call.task.add_done_callback(lambda _: calls.pop(request.id))

    async def _respond(self, request: KubeletRequest, call: _Call) -> None:
        with suppress(NotFound):  # The client has gone.
            last = Relay(last=True)
            given = [self._input(request.id, call)] if isinstance(request, SessionRequest) else []
            try:
                async with aclosing(self._handlers[type(request)](request, *given)) as pieces:
                    async for piece in pieces:
                        for start in range(0, len(piece) or 1, _CHUNK_BYTES):
                            call.is_resumed.clear()
                            if not await self._send(request.id, Relay(data=piece[start : start + _CHUNK_BYTES])):
                                await call.is_resumed.wait()
            except ApiError as error:
                last = Relay(last=True, failure=error.to_status())
            except Exception as error:
                log.exception("failed to answer a %s", type(request).__name__)
                last = Relay(last=True, failure=InternalError(f"Internal error occurred: {error!r}").to_status())
            await self._send(request.id, last)

    async def _input(self, name: str, call: _Call) -> Input:
        # Acknowledgements bypass the output, so that a client may write while it is not reading.
        while True:
            yield await call.inbox.get()
            with suppress(ApiError):
                await self._send(name, Relay(data=ACKNOWLEDGEMENT))

    async def _send(self, name: str, piece: Relay) -> bool:
        """Sends a piece of a response, and returns whether the server has room for more."""
        reply = await self._client.send(self._client.request("update", Relay, name=name, body=encode(piece)))
        return reply.code != HTTPStatus.ACCEPTED

"""The client's end of one Exchange stream. When it ends, every request and watch that it still carries fails."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from itertools import count
from typing import Any

import grpc

from minikube_py.api.meta.errors import ApiError
from minikube_py.api.rpc import mkp_pb2 as pb
from minikube_py.api.rpc.outbox import Outbox


class Exchange:
    def __init__(
        self,
        call: Any,
        failure: Callable[[grpc.aio.AioRpcError | None], ApiError],
        drain: Callable[[], Awaitable[None]],
    ) -> None:
        """`drain` waits until gRPC has reported the end of every cancelled call."""
        self._drain = drain
        self._call = call
        self._failure = failure
        self._cause: grpc.aio.AioRpcError | None = None
        self._ids = count(1)
        self._outbox = Outbox[pb.Request | pb.Grant]()
        self._waiting: dict[int, asyncio.Future[pb.Response]] = {}
        self._following: dict[int, asyncio.Queue[pb.Response | None]] = {}  # None is the end of the stream.
        self._is_retired = False
        self.task: asyncio.Task[None] = asyncio.create_task(self._run())
        self.task.add_done_callback(self._fail_all)

    def ask(self, message: pb.Request, size: int) -> Awaitable[pb.Response]:
        message.id = number = next(self._ids)
        self._outbox.put(message, size)
        self._waiting[number] = reply = asyncio.get_running_loop().create_future()
        return reply

    async def follow(self, message: pb.Request, size: int) -> AsyncGenerator[pb.Response, None]:
        """Sends a request and yields its responses. A watch's flow-control window is renewed as they are read."""
        message.id = number = next(self._ids)
        self._outbox.put(message, size)
        self._following[number] = responses = asyncio.Queue[pb.Response | None]()
        taken, has_more = 0, True
        try:
            while has_more:
                if (response := await responses.get()) is None:
                    raise self._failure(self._cause)
                has_more = response.more
                yield response
                if message.window and (taken := taken + response.ByteSize()) > message.window // 2:
                    self._outbox.put(pb.Grant(id=number, size=taken), 0)
                    taken = 0
        finally:
            del self._following[number]
            if has_more and message.window:
                self._outbox.put(pb.Grant(id=number, ends=True), 0)
            self._end_if_idle()

    def retire(self) -> None:
        """Ends the stream once its open requests and watches have ended. It must get no new ones."""
        self._is_retired = True
        self._end_if_idle()

    async def close(self) -> None:
        self._call.cancel()
        await asyncio.wait([self.task])

    def _end_if_idle(self) -> None:
        if self._is_retired and not (self._waiting or self._following):
            self._call.cancel()

    async def _run(self) -> None:
        writer = asyncio.create_task(self._write())
        try:
            while (message := await self._call.read()) is not grpc.aio.EOF:
                for response in message.items:
                    if reply := self._waiting.pop(response.id, None):
                        if not reply.done():
                            reply.set_result(response)
                    elif responses := self._following.get(response.id):
                        responses.put_nowait(response)
                self._end_if_idle()
        except grpc.aio.AioRpcError as error:
            self._cause = error
        finally:
            writer.cancel()
            if self.task.cancelling():  # Only the event loop cancels it, as it shuts down with the client still open.
                self._call.cancel()
                await self._drain()

    def _fail_all(self, _: object) -> None:
        self._call.cancel()
        for reply in self._waiting.values():
            if not reply.done():
                reply.set_exception(self._failure(self._cause))
        for responses in self._following.values():
            responses.put_nowait(None)

    async def _write(self) -> None:
        try:
            while True:
                batch = await self._outbox.take()
                requests = [each for each in batch if isinstance(each, pb.Request)]
                grants = [each for each in batch if isinstance(each, pb.Grant)] if len(requests) < len(batch) else []
                await self._call.write(pb.Requests(items=requests, grants=grants))
        except (grpc.aio.AioRpcError, asyncio.InvalidStateError):
            return  # The stream has ended, and the reader learns why.

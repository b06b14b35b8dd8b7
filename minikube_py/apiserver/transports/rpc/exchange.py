"""The server's end of an Exchange stream, which carries all of one client's requests and watches.

A message costs far more than what it carries, so a commit's replies and its watch events leave in the same one.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import aclosing
from typing import Any

from msgspec.structs import replace

from minikube_py.api.meta.errors import ApiError, BadRequest
from minikube_py.api.rpc import mkp_pb2 as pb
from minikube_py.api.rpc.outbox import Outbox
from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.flowcontrol.queues import ByteBudget
from minikube_py.apiserver.transports.flow_control import LIST_GUESS_BYTES, FlowControl
from minikube_py.apiserver.transports.rpc.messages import Fields, events_of, refusal, reply_of, request_of

# Past this many unanswered requests a stream is no longer read, and gRPC holds its sender back.
MOST_IN_FLIGHT = 1024
# Past this many bytes of unread lists, a stream's next list waits. A stream that is not read holds up only itself.
MOST_UNREAD_BYTES = 16 * 1024 * 1024
# The rest of a large message waits a round, so that commits and other callers go on meanwhile.
_BEGUN_A_ROUND = 64


class Exchange:
    def __init__(
        self, flow: FlowControl, write: Callable[[pb.Responses], Awaitable[None]], writes: set[asyncio.Task[None]]
    ) -> None:
        """`writes` outlives the stream: a write runs to its end even if its client leaves, to finish admission."""
        self._flow = flow
        self._write = write
        self._writes = writes
        self._reads = {asyncio.create_task(self._send_forever())}
        self._watches: dict[int, tuple[asyncio.Task[None], ByteBudget]] = {}
        self._unread = ByteBudget(MOST_UNREAD_BYTES)
        # Each response, whether it completes a request, and a future for whoever waits until it is sent.
        self._outbox = Outbox[tuple[Fields, bool, asyncio.Future[None] | None]]()
        self._unanswered = 0  # Requests that have not been answered. A watch counts as answered once it is open.
        self._sent = asyncio.Event()

    async def take(self, user: User, batch: pb.Requests) -> None:
        for number, message in enumerate(batch.items, 1):
            if number % _BEGUN_A_ROUND == 0:
                await asyncio.sleep(0)
            if self._unanswered >= MOST_IN_FLIGHT:
                await self.until_unanswered(MOST_IN_FLIGHT // 2)
            self._unanswered += 1
            if message.verb == "list":
                _start(self._list(user, message), self._reads)
            elif message.verb == "watch" and message.window > 0:
                self._open_watch(user, message)
            else:
                _start(self._answer(user, message), self._writes)
        for grant in batch.grants:
            if watch := self._watches.get(grant.id):
                task, window = watch
                if grant.ends:
                    asyncio.get_running_loop().call_soon(task.cancel)  # Once it has begun, so that it can answer.
                window.give_back(min(grant.size, window.held))

    async def until_unanswered(self, most: int) -> None:
        while self._unanswered > most:
            self._sent.clear()
            await self._sent.wait()

    async def aclose(self) -> None:
        for task in self._reads:
            task.cancel()
        await asyncio.gather(*self._reads, return_exceptions=True)

    async def _answer(self, user: User, message: pb.Request) -> None:
        try:
            reply = await reply_of(message, await self._flow.handle(user, request_of(message)))
        except ApiError as error:
            reply = refusal(message, error)
        self._outbox.put((reply, True, None), len(reply["body"]))

    async def _list(self, user: User, message: pb.Request) -> None:
        await self._unread.wait()
        try:
            with self._unread.holding(LIST_GUESS_BYTES):
                response = await self._flow.handle(user, request_of(message))
            with self._unread.holding(response.size), self._flow.lists.holding(response.size):
                if message.in_pieces and response.rest:
                    for piece in response.rest.pieces:
                        self._flow.background.note_foreground_work()
                        await self._send({"id": message.id, "body": piece, "more": True}, completes=False)
                    response = replace(response, rest=None)
                await self._send(await reply_of(message, response))
        except ApiError as error:
            await self._send(refusal(message, error))

    def _open_watch(self, user: User, message: pb.Request) -> None:
        if message.id in self._watches:
            self._outbox.put((refusal(message, BadRequest(f"the id {message.id} is that of a watch")), True, None), 0)
        else:
            window = ByteBudget(message.window)
            self._watches[message.id] = _start(self._watch(user, message, window), self._reads), window

    async def _watch(self, user: User, message: pb.Request, window: ByteBudget) -> None:
        last, is_first = {"id": message.id, "code": 200}, True
        try:
            async with aclosing(await self._flow.watch(user, request_of(message))) as batches:
                async for batch in batches:
                    window.held += (size := sum([len(body) for _, body in batch]))
                    piece = {"id": message.id, "code": 200, "events": events_of(batch), "more": True}
                    sent, is_first = self._send(piece, size, completes=is_first), False
                    await sent
                    if window.is_spent:
                        await window.wait()
        except ApiError as error:
            last = refusal(message, error)
        finally:
            del self._watches[message.id]
            self._unanswered += not is_first  # Otherwise a client that never reads could pile these up.
            self._outbox.put((last, True, None), 0)

    def _send(self, response: Fields, size: int = 0, *, completes: bool = True) -> Awaitable[None]:
        sent = asyncio.get_running_loop().create_future()
        self._outbox.put((response, completes, sent), size or len(response.get("body", b"")))
        return sent

    async def _send_forever(self) -> None:
        while True:
            batch = await self._outbox.take()
            await self._write(pb.Responses(items=[response for response, _, _ in batch]))
            for _, completes, sent in batch:
                self._unanswered -= completes
                if sent and not sent.done():
                    sent.set_result(None)
            self._sent.set()


def _start(work: Coroutine[Any, Any, None], among: set[asyncio.Task[None]]) -> asyncio.Task[None]:
    among.add(task := asyncio.create_task(work))
    task.add_done_callback(among.discard)
    return task

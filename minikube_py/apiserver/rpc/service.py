"""The methods of proto/mkp.proto."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from typing import Any, NoReturn

import grpc

from minikube_py.api.errors import ApiError, BadRequest
from minikube_py.api.messages import Request
from minikube_py.api.rpc import mkp_pb2 as pb
from minikube_py.api.rpc.outbox import Outbox
from minikube_py.apiserver.auth.credentials import Credentials
from minikube_py.apiserver.auth.user import ANONYMOUS, User
from minikube_py.apiserver.door import identified
from minikube_py.apiserver.flow import LIST_GUESS_BYTES, Flow
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.turns import Budget

Context = grpc.aio.ServicerContext[Any, Any]

# Past this many unanswered requests a stream is no longer read, and gRPC holds its sender back.
MOST_IN_FLIGHT = 1024
# Past this many bytes of unread lists, a stream's next list waits. One that is not read holds up only itself.
MOST_UNREAD_BYTES = 16 * 1024 * 1024

_REFUSALS = {
    401: grpc.StatusCode.UNAUTHENTICATED,
    403: grpc.StatusCode.PERMISSION_DENIED,
    503: grpc.StatusCode.UNAVAILABLE,
}


async def authenticate(server: ApiServer, context: Context, credentials: Credentials | None = None) -> User:
    """Nobody is anonymous here: the one public thing, health, is a service of its own."""
    try:
        user = await identified(server, credentials or _credentials(context))
    except ApiError as error:
        await refuse(context, error)
    if user is ANONYMOUS:
        await context.abort(grpc.StatusCode.UNAUTHENTICATED, "Unauthorized")
    return user


async def refuse(context: Context, error: ApiError) -> NoReturn:
    await context.abort(_REFUSALS.get(error.code, grpc.StatusCode.INVALID_ARGUMENT), error.message)


def _credentials(context: Context) -> Credentials:
    headers = [(name, value) for name, value in context.invocation_metadata() or () if isinstance(value, str)]
    pem = next(iter(context.auth_context().get("x509_pem_cert", ())), b"")
    return Credentials.from_headers(headers, pem and ssl.PEM_cert_to_DER_cert(pem.decode()))


class ApiService:
    def __init__(self, server: ApiServer) -> None:
        self._server = server
        self._flow = Flow(server)
        # A write runs to its end even if its caller leaves, so that what it claimed is settled.
        self._running: set[asyncio.Task[None]] = set()

    async def Call(self, message: pb.Request, context: Context) -> pb.Response:
        user = await authenticate(self._server, context)
        if message.verb != "list":
            return pb.Response(**await asyncio.shield(self._answer(user, message)))
        reply = await self._answer(user, message)
        self._flow.lists.held += (size := len(reply["body"]))
        context.add_done_callback(lambda _: self._flow.lists.give_back(size))  # type: ignore[arg-type]
        return pb.Response(**reply)

    async def Exchange(self, messages: AsyncIterator[pb.Requests], context: Context) -> None:
        credentials = _credentials(context)
        await authenticate(self._server, context, credentials)
        replies = _Replies(context.write, self._flow.lists)

        async def answer(user: User, message: pb.Request) -> None:
            if message.verb != "list":
                replies.put(await self._answer(user, message))
                return
            await replies.unread.wait()
            if not writer.done():
                with replies.unread.holding(LIST_GUESS_BYTES):
                    replies.put(await self._answer(user, message), is_list=True)

        writer = asyncio.create_task(replies.send_forever())
        try:
            async for batch in messages:
                user = await authenticate(self._server, context, credentials)  # They can end before the stream does.
                for message in batch.items:
                    if replies.owed >= MOST_IN_FLIGHT:
                        await replies.until_owing(MOST_IN_FLIGHT // 2)
                    replies.owed += 1
                    self._running.add(task := asyncio.create_task(answer(user, message)))
                    task.add_done_callback(self._running.discard)
            await replies.until_owing(0)
        finally:
            writer.cancel()
            replies.close()
            await asyncio.gather(writer, return_exceptions=True)

    async def Watch(self, message: pb.Request, context: Context) -> None:
        user = await authenticate(self._server, context)
        try:
            async with aclosing(await self._flow.watch(user, _request(message))) as batches:
                async for batch in batches:
                    await context.write(pb.Events(items=[{"type": kind, "object": body} for kind, body in batch]))
        except ApiError as error:
            await context.write(pb.Events(items=[{"type": "ERROR", "object": error.to_json()}]))

    async def Stream(self, message: pb.Request, context: Context) -> None:
        user = await authenticate(self._server, context)
        try:
            response = await asyncio.shield(self._flow.handle(user, _request(message)))
            with self._flow.lists.holding(len(response.body)):
                async with aclosing(response.pieces()) as pieces:
                    async for piece in pieces:
                        await context.write(pb.Response(code=response.code, body=piece))
        except ApiError as error:
            await context.write(pb.Response(code=error.code, body=error.to_json()))

    async def _answer(self, user: User, message: pb.Request) -> dict[str, Any]:
        try:
            if (response := await self._flow.handle(user, _request(message))).stream:
                raise BadRequest("this answer comes in pieces: ask for it with Stream")
        except ApiError as error:
            return {"id": message.id, "code": error.code, "body": error.to_json()}
        fields = {"id": message.id, "code": response.code, "body": response.body, "revision": response.revision}
        return fields | {"warnings": response.warnings} if response.warnings else fields


class _Replies:
    """The answers that one stream is owed, from the arrival of a request until its answer has been sent."""

    def __init__(self, write: Callable[[pb.Responses], Awaitable[None]], lists: Budget) -> None:
        self.owed = 0
        self.unread = Budget(MOST_UNREAD_BYTES)
        self._lists = lists
        self._list_sizes: dict[int, int] = {}  # By the identity of the reply, since a caller's ids may repeat.
        self._is_closed = False
        self._write = write
        self._outbox = Outbox[dict[str, Any]]()
        self._sent = asyncio.Event()

    def put(self, reply: dict[str, Any], *, is_list: bool = False) -> None:
        if self._is_closed:
            return
        self._outbox.put(reply, size := len(reply["body"]))
        if is_list:
            self._list_sizes[id(reply)] = size
            self.unread.held += size
            self._lists.held += size

    def close(self) -> None:
        self._is_closed = True
        self._give_back(sum(self._list_sizes.values()))
        self._list_sizes.clear()

    def _give_back(self, size: int) -> None:
        self.unread.give_back(size)
        self._lists.give_back(size)

    async def send_forever(self) -> None:
        while True:
            batch = await self._outbox.take()
            await self._write(pb.Responses(items=batch))
            self.owed -= len(batch)
            if self._list_sizes:
                self._give_back(sum(self._list_sizes.pop(id(reply), 0) for reply in batch))
            self._sent.set()

    async def until_owing(self, most: int) -> None:
        while self.owed > most:
            self._sent.clear()
            await self._sent.wait()


def _request(message: pb.Request) -> Request:
    fields = {field.name: value for field, value in message.ListFields()}
    fields.pop("id", None)
    if "parameters" in fields:
        fields["parameters"] = dict(fields["parameters"])
    return Request(verb=fields.pop("verb", ""), **fields)

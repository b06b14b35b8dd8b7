"""The methods of proto/mkp.proto."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any, NoReturn

import grpc

from minikube_py.api.meta.errors import ApiError
from minikube_py.api.rpc import mkp_pb2 as pb
from minikube_py.apiserver.auth.credentials import Credentials
from minikube_py.apiserver.auth.user import ANONYMOUS, User
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.transports.flow_control import FlowControl
from minikube_py.apiserver.transports.rpc.exchange import Exchange
from minikube_py.apiserver.transports.rpc.messages import Fields, events_of, refusal, reply_of, request_of

Context = grpc.aio.ServicerContext[Any, Any]

_REFUSALS = {
    401: grpc.StatusCode.UNAUTHENTICATED,
    403: grpc.StatusCode.PERMISSION_DENIED,
    503: grpc.StatusCode.UNAVAILABLE,
}


async def authenticate(server: ApiServer, context: Context, credentials: Credentials | None = None) -> User:
    """Authenticates a call. Anonymous callers are refused: the only public thing, health, is a separate service."""
    try:
        user = await server.identify(credentials or _credentials(context))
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
        self._flow = FlowControl(server)
        self._writes: set[asyncio.Task[None]] = set()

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
        async with aclosing(Exchange(self._flow, context.write, self._writes)) as exchange:
            async for batch in messages:
                # Again for each message, since a credential can expire before the stream ends.
                await exchange.take(await authenticate(self._server, context, credentials), batch)
            await exchange.until_unanswered(0)

    async def Watch(self, message: pb.Request, context: Context) -> None:
        user = await authenticate(self._server, context)
        try:
            async with aclosing(await self._flow.watch(user, request_of(message))) as batches:
                async for batch in batches:
                    await context.write(pb.Events(items=events_of(batch)))
        except ApiError as error:
            await context.write(pb.Events(items=events_of([("ERROR", error.to_json())])))

    async def Stream(self, message: pb.Request, context: Context) -> None:
        user = await authenticate(self._server, context)
        try:
            response = await asyncio.shield(self._flow.handle(user, request_of(message)))
            with self._flow.lists.holding(response.size):
                async with aclosing(response.pieces()) as pieces:
                    async for piece in pieces:
                        await context.write(pb.Response(code=response.code, body=piece))
        except ApiError as error:
            await context.write(pb.Response(code=error.code, body=error.to_json()))

    async def _answer(self, user: User, message: pb.Request) -> Fields:
        try:
            return await reply_of(message, await self._flow.handle(user, request_of(message)))
        except ApiError as error:
            return refusal(message, error)

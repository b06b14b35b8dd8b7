"""The transport over mkp's gRPC API. All calls and watches share one stream."""

import asyncio
import re
from contextlib import aclosing, suppress
from functools import partial

import grpc
import msgspec

from minikube_py.api.messages import MAX_REQUEST_BYTES, Request, Response
from minikube_py.api.meta.errors import ApiError, BadRequest, TooLarge, Unauthorized, Unreachable
from minikube_py.api.rpc import mkp_pb2 as pb
from minikube_py.api.rpc.mkp_pb2_grpc import ApiStub
from minikube_py.client.client import Client
from minikube_py.client.errors import certificate_error, error_from_reply, send_with_retries
from minikube_py.client.exchange import Exchange
from minikube_py.client.kubeconfig import Connection, reread_token
from minikube_py.client.transport import ByteStream, EventStream

WINDOW_BYTES = 4 * 1024 * 1024  # The most that the client buffers for a watch that is not being read.
_MOST_OPTION_BYTES = 1024 * 1024
_STATUS_TASK = "_handle_status_once_received"
_ENDING_SECONDS = 0.05
_DISTRUSTED = re.compile("CERTIFICATE_VERIFY_FAILED[^:]*|[Vv]erification (check )?failed|create security handshaker")
_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),  # A list is as large as the cluster.
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),
    # The supervisor has a dead server back in a fraction of a second.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 100),
    ("grpc.keepalive_time_ms", 15_000),
    ("grpc.keepalive_timeout_ms", 30_000),
    ("grpc.http2.ping_timeout_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
]


class _StatusLost(Unreachable):
    """A write met a stream that had just ended, and gRPC put an error of its own in place of the server's."""


class RpcTransport:
    def __init__(self, address: str, connection: Connection) -> None:
        self._address = address
        self._connection = connection
        certificate = connection.client_certificate or None
        if certificate:
            from minikube_py.client.credentials import Credentials

            Credentials(connection)  # Checks the pair first: with no key, gRPC aborts the process.
        tls = grpc.ssl_channel_credentials(connection.ca or None, certificate and connection.client_key, certificate)
        self._channel = grpc.aio.secure_channel(address, tls, _CHANNEL_OPTIONS)
        self._stub = ApiStub(self._channel)  # type: ignore[no-untyped-call]
        self._token = connection.token
        self._has_called = False
        self._streams: set[grpc.aio.Call] = set()
        self._exchange: Exchange | None = None
        self._exchanges: set[Exchange] = set()  # Also those of earlier tokens, while they have open requests.

    async def send(self, request: Request) -> Response:
        return await send_with_retries(self._send_once, request)

    async def _send_once(self, request: Request) -> Response:
        message, size = _encoded(request)
        try:
            if request.verb == "list":
                message.in_pieces = True
                pieces = [each async for each in self._open().follow(message, size)]
                reply, body = pieces[-1], b"".join([each.body for each in pieces])
            else:
                body = (reply := await self._open().ask(message, size)).body
        except Unreachable as failure:
            await self._check_credential(failure)
            raise
        if reply.code >= 400:
            raise error_from_reply(reply.code, reply.body)
        return Response(body, reply.code, reply.revision, tuple(reply.warnings))

    async def watch(self, request: Request) -> EventStream:
        if request.verb != "watch":
            raise BadRequest(f'the verb of a watch is "watch", not "{request.verb}"')
        message, size = _encoded(request)
        message.window = WINDOW_BYTES
        try:
            async with aclosing(self._open().follow(message, size)) as responses:
                async for response in responses:
                    if response.code >= 400:
                        raise error_from_reply(response.code, response.body)
                    if response.more:
                        yield [(event.type, event.object) for event in response.events]
        except Unreachable as failure:
            await self._check_credential(failure)
            raise

    async def stream(self, request: Request) -> ByteStream:
        call = self._stub.Stream(_encoded(request)[0], metadata=self._metadata())
        self._streams.add(call)
        try:
            async for piece in call:
                if piece.code >= 400:
                    raise error_from_reply(piece.code, piece.body)
                yield piece.body
        except grpc.aio.AioRpcError as error:
            raise self._failure(error, self._token) from None
        finally:
            call.cancel()
            self._streams.discard(call)

    async def close(self) -> None:
        for call in self._streams:
            call.cancel()
        await asyncio.gather(*(each.close() for each in self._exchanges))
        if self._has_called:
            self._has_called = False
            await self._until_calls_have_ended(probe_seconds=0)
        await self._channel.close()

    async def _until_calls_have_ended(self, probe_seconds: float = _ENDING_SECONDS) -> None:
        """Waits for cancelled calls to report their end. gRPC logs an error if their event loop has closed by then.

        gRPC offers nothing to wait for but its own tasks. Those of another client on this loop do not end, and a
        loop that is shutting down has cancelled them all, which leaves a round trip as the only way to wait.
        """
        if tasks := [each for each in asyncio.all_tasks() if _STATUS_TASK in getattr(each.get_coro(), "__name__", "")]:
            await asyncio.wait(tasks, timeout=_ENDING_SECONDS)
        with suppress(grpc.aio.AioRpcError):  # Its report queues behind the others.
            await self._stub.Call(pb.Request(verb="get", path="/version"), timeout=probe_seconds)

    def _metadata(self) -> list[tuple[str, str]]:
        self._has_called = True
        self._follow_token_file()
        return [("authorization", f"Bearer {self._token}")] if self._token else []

    def _follow_token_file(self) -> None:
        """Reads the token file again. A stream keeps the token that opened it, so a new token takes a new stream."""
        if (file := self._connection.token_file) and (token := reread_token(file, self._token)) != self._token:
            if self._exchange is not None:
                self._exchange.retire()
            self._token, self._exchange = token, None

    def _open(self) -> Exchange:
        self._follow_token_file()
        if self._exchange is None or self._exchange.task.done():
            call = self._stub.Exchange(metadata=self._metadata())
            self._exchange = opened = Exchange(
                call, partial(self._failure, token=self._token), self._until_calls_have_ended
            )
            self._exchanges.add(opened)
            opened.task.add_done_callback(lambda _: self._exchanges.discard(opened))
        return self._exchange

    async def _check_credential(self, failure: Unreachable) -> None:
        """Raises `Unauthorized` if that is what lies behind a failure which does not say so."""
        request = Request(verb="get", path="/version")
        if isinstance(failure, _StatusLost):
            try:
                await self._stub.Call(_encoded(request)[0], metadata=self._metadata())
            except grpc.aio.AioRpcError as error:
                raise self._failure(error, self._token) from None
        elif self._connection.client_certificate and self._connection.server and "Socket closed" in failure.message:
            from minikube_py.client.https import HttpsTransport  # It can tell a refused certificate from a lost server.

            async with Client(HttpsTransport(self._connection)) as over_https:
                try:
                    await over_https.send(request)
                except ApiError as error:
                    if isinstance(error, Unauthorized):
                        raise

    def _failure(self, error: grpc.aio.AioRpcError | None, token: str) -> ApiError:
        why = (error.details() if error is not None else None) or "the connection was closed"
        if error is not None and error.code() == grpc.StatusCode.UNAUTHENTICATED:
            self._follow_token_file()
            if token == self._token:
                return Unauthorized("Unauthorized")
            why = "the stream's token has been replaced"
        if distrusted := _DISTRUSTED.search(why):
            return certificate_error(self._address, distrusted[0], has_authority=bool(self._connection.ca))
        kind = _StatusLost if error is not None and error.code() == grpc.StatusCode.INTERNAL else Unreachable
        return kind(f"cannot reach the API server at {self._address}: {why}")


def _encoded(request: Request) -> tuple[pb.Request, int]:
    """The message and its size. What the stream cannot carry is refused here, or it would fail others' requests."""
    try:
        message = pb.Request(**msgspec.to_builtins(request, builtin_types=(bytes,)))
    except (ValueError, TypeError) as error:
        why = "it holds text that is not valid UTF-8" if isinstance(error, UnicodeError) else error
        raise BadRequest(f"the request cannot be sent: {why}") from None
    size = message.ByteSize()
    if len(request.body) > MAX_REQUEST_BYTES or size - len(request.body) > _MOST_OPTION_BYTES:
        raise TooLarge(f"Request entity too large: limit is {MAX_REQUEST_BYTES}")
    return message, size

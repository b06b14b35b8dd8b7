"""The transport over mkp's gRPC door: all calls and watches share one stream."""

import asyncio
from contextlib import aclosing

import grpc
import msgspec

from minikube_py.api.errors import ApiError, BadRequest, TooLarge, Unauthorized, Unreachable
from minikube_py.api.messages import MAX_REQUEST_BYTES, Request, Response
from minikube_py.api.rpc import mkp_pb2 as pb
from minikube_py.api.rpc.mkp_pb2_grpc import ApiStub
from minikube_py.client.exchange import Exchange
from minikube_py.client.patience import patiently
from minikube_py.client.refusals import refusal
from minikube_py.client.transport import ByteStream, EventStream

WINDOW_BYTES = 4 * 1024 * 1024  # What a watch that is not read keeps in memory here.
_MOST_BESIDE_BODY = 1024 * 1024
_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),  # A list is as large as the cluster.
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),
    # The supervisor has a dead server back in a fraction of a second.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 100),
    ("grpc.keepalive_time_ms", 15_000),
    ("grpc.http2.max_pings_without_data", 0),
]


class _Obscured(Unreachable):
    """A write met a stream that had just ended, and gRPC put an error of its own in place of the server's."""


class RpcTransport:
    def __init__(self, address: str, *, ca: bytes, token: str, certificate: bytes = b"", key: bytes = b"") -> None:
        self._address = address
        tls = grpc.ssl_channel_credentials(ca, key or None, certificate or None)
        self._channel = grpc.aio.secure_channel(address, tls, _CHANNEL_OPTIONS)
        self._stub = ApiStub(self._channel)  # type: ignore[no-untyped-call]
        self._metadata = [("authorization", f"Bearer {token}")] if token else []
        self._exchange: Exchange | None = None

    async def send(self, request: Request) -> Response:
        return await patiently(self._send_once, request)

    async def _send_once(self, request: Request) -> Response:
        message, size = _encoded(request)
        try:
            if request.verb == "list":
                message.in_pieces = True
                pieces = [each async for each in self._open().follow(message, size)]
                reply = pieces[-1]
            else:
                pieces = [reply := await self._open().ask(message, size)]
        except _Obscured:
            await self._check_credential()
            raise
        if reply.code >= 400:
            raise refusal(reply.code, reply.body)
        return Response(b"".join([each.body for each in pieces]), reply.code, reply.revision, tuple(reply.warnings))

    async def watch(self, request: Request) -> EventStream:
        if request.verb != "watch":
            raise BadRequest(f'the verb of a watch is "watch", not "{request.verb}"')
        message, size = _encoded(request)
        message.window = WINDOW_BYTES
        try:
            async with aclosing(self._open().follow(message, size)) as responses:
                async for response in responses:
                    if response.code >= 400:
                        raise refusal(response.code, response.body)
                    if response.more:
                        yield [(event.type, event.object) for event in response.events]
        except _Obscured:
            await self._check_credential()
            raise

    async def stream(self, request: Request) -> ByteStream:
        call = self._stub.Stream(_encoded(request)[0], metadata=self._metadata)
        try:
            async for piece in call:
                if piece.code >= 400:
                    raise refusal(piece.code, piece.body)
                yield piece.body
        except grpc.aio.AioRpcError as error:
            raise self._failure(error) from None
        finally:
            call.cancel()

    async def close(self) -> None:
        if self._exchange is not None:
            self._exchange.task.cancel()
            await asyncio.wait([self._exchange.task])
        await self._channel.close()

    def _open(self) -> Exchange:
        if self._exchange is None or self._exchange.task.done():
            self._exchange = Exchange(self._stub.Exchange(metadata=self._metadata), self._failure)
        return self._exchange

    async def _check_credential(self) -> None:
        try:
            await self._stub.Call(pb.Request(verb="get", path="/version"), metadata=self._metadata)
        except grpc.aio.AioRpcError as error:
            raise self._failure(error) from None

    def _failure(self, error: grpc.aio.AioRpcError | None) -> ApiError:
        if error is not None and error.code() == grpc.StatusCode.UNAUTHENTICATED:
            return Unauthorized("Unauthorized")
        why = error.details() if error is not None else "the connection was closed"
        kind = _Obscured if error is not None and error.code() == grpc.StatusCode.INTERNAL else Unreachable
        return kind(f"cannot reach the API server at {self._address}: {why}")


def _encoded(request: Request) -> tuple[pb.Request, int]:
    """The message and its size. What the stream cannot carry is refused here, or it would fail others' requests."""
    try:
        message = pb.Request(**msgspec.to_builtins(request, builtin_types=(bytes,)))
    except (ValueError, TypeError) as error:
        why = "it holds text that is not valid UTF-8" if isinstance(error, UnicodeError) else error
        raise BadRequest(f"the request cannot be sent: {why}") from None
    size = message.ByteSize()
    if len(request.body) > MAX_REQUEST_BYTES or size - len(request.body) > _MOST_BESIDE_BODY:
        raise TooLarge(f"Request entity too large: limit is {MAX_REQUEST_BYTES}")
    return message, size

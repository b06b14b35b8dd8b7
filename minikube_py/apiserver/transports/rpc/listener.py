"""Listens for gRPC over TLS, with the standard health and reflection services beside ours."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2_grpc

from minikube_py.api.messages import MAX_REQUEST_BYTES
from minikube_py.api.meta.errors import Forbidden
from minikube_py.api.rpc import mkp_pb2, mkp_pb2_grpc
from minikube_py.apiserver.auth.action import Action
from minikube_py.apiserver.server import ApiServer
from minikube_py.apiserver.transports import flow_control
from minikube_py.apiserver.transports.rpc.service import ApiService, Context, authenticate, refuse

SERVICE_NAME = mkp_pb2.DESCRIPTOR.services_by_name["Api"].full_name
_OPTIONS = [
    ("grpc.so_reuseport", 0),  # Otherwise a second server would silently share the port.
    ("grpc.max_receive_message_length", 2 * MAX_REQUEST_BYTES),
    ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
    # gRPC cancels calls that are waiting for Python past 1,000, as when that many watchers return together.
    ("grpc.server.max_pending_requests", 2 * flow_control.MOST_WATCHES),
    ("grpc.server.max_pending_requests_hard_limit", 4 * flow_control.MOST_WATCHES),
    ("grpc.server_max_unrequested_time_in_server", 300),  # Seconds.
]


class _Reflection(reflection.aio.ReflectionServicer):  # type: ignore[misc]
    """Reflection for those who may read discovery. Only health is public."""

    def __init__(self, server: ApiServer) -> None:
        super().__init__([SERVICE_NAME, health.SERVICE_NAME, reflection.SERVICE_NAME])
        self._server = server

    async def ServerReflectionInfo(self, requests: AsyncIterator[Any], context: Context) -> AsyncIterator[Any]:
        try:
            self._server.authorizer.require(await authenticate(self._server, context), Action("get", path="/apis"))
        except Forbidden as error:
            await refuse(context, error)
        async for response in super().ServerReflectionInfo(requests, context):
            yield response


@asynccontextmanager
async def serve_rpc(
    server: ApiServer,
    *,
    port: int,
    certificate_port: int,
    certificate: bytes,
    key: bytes,
    authority: bytes,
    host: str = "127.0.0.1",
) -> AsyncIterator[tuple[int, int]]:
    """Serves until the block ends, and yields the two ports. Port 0 lets the system choose.

    grpcio either demands a client's certificate or never asks for one, so those who have one get a port of their own.
    """
    bounds = [
        ("grpc.max_allowed_incoming_connections", flow_control.most_connections() // 2),  # For each port.
        ("grpc.server_handshake_timeout_ms", int(flow_control.HANDSHAKE_SECONDS * 1000)),
    ]
    logging.getLogger("grpc._cython.cygrpc").addFilter(_is_not_a_hang_up)
    listener = grpc.aio.server(options=[*_OPTIONS, *bounds])
    mkp_pb2_grpc.add_ApiServicer_to_server(ApiService(server), listener)  # type: ignore[no-untyped-call]
    reflection_pb2_grpc.add_ServerReflectionServicer_to_server(_Reflection(server), listener)
    checks = health.aio.HealthServicer()
    await checks.set(SERVICE_NAME, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, listener)
    pairs = [(key, certificate)]
    bound = (
        _bind(listener, f"{host}:{port}", grpc.ssl_server_credentials(pairs)),
        _bind(
            listener,
            f"{host}:{certificate_port}",
            grpc.ssl_server_credentials(pairs, authority, require_client_auth=True),
        ),
    )
    await listener.start()
    try:
        yield bound
    finally:
        await listener.stop(grace=None)


def _is_not_a_hang_up(record: logging.LogRecord) -> bool:
    """grpcio logs a traceback if it fails to answer a caller that has left, before it has noticed that."""
    return not (record.exc_info and type(record.exc_info[1]).__name__ == "ExecuteBatchError")


def _bind(listener: grpc.aio.Server, address: str, tls: grpc.ServerCredentials) -> int:
    try:
        return listener.add_secure_port(address, tls)
    except RuntimeError as error:
        raise OSError(f"cannot listen on {address}: the port is in use") from error

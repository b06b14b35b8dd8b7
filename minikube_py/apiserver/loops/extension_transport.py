"""Calls an extension API server for a client that did not come over HTTP, such as a controller or the CLI."""

from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager

import aiohttp

from minikube_py.api.encoding.codec import decode
from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.objects import PartialObject
from minikube_py.apiserver.registry.backends import Backend, BackendError, read_up_to
from minikube_py.apiserver.registry.service_resolver import ServiceResolver
from minikube_py.client import Connection
from minikube_py.client.client import RawList
from minikube_py.client.errors import error_from_reply
from minikube_py.client.http_form import http_form
from minikube_py.client.https import HttpsTransport
from minikube_py.client.transport import EventStream

_MOST_ERROR_BYTES = 1024 * 1024


class ExtensionTransport(HttpsTransport):
    """The client's own translation of requests and watches to HTTP, sent to a backend."""

    def __init__(self, resolver: ServiceResolver, backend: Backend) -> None:
        super().__init__(Connection(server=backend.server_name))
        self._resolver = resolver
        self._backend = backend

    async def send(self, request: Request) -> Response:
        response = await super().send(request)
        if request.verb == "list" and request.view == "metadata":
            with _checking():
                listed = decode(RawList, response.body)
                int(listed.metadata.resource_version)
                for item in listed.items or ():
                    _check_object(bytes(item))
        return response

    async def watch(self, request: Request) -> EventStream:
        async with aclosing(super().watch(request)) as batches:
            async for batch in batches:
                with _checking():
                    for _, obj in batch if request.view == "metadata" else ():
                        _check_object(obj)
                yield batch

    @asynccontextmanager
    async def _open(self, request: Request, timeout: aiohttp.ClientTimeout) -> AsyncIterator[aiohttp.ClientResponse]:
        method, target, headers, body = http_form(request)
        sent = [*headers.items(), ("Host", self._backend.server_name)]
        client = self._resolver.client
        async with client.request(self._backend, method, target, sent, body, silence=timeout.sock_read) as reply:
            if reply.status >= 300:
                raise error_from_reply(reply.status, await read_up_to(reply, _MOST_ERROR_BYTES))
            yield reply


@contextmanager
def _checking() -> Iterator[None]:
    """Refuses what would crash an informer: the controller-manager has one for the metadata of every resource."""
    try:
        yield
    except ValueError as error:
        raise BackendError(f"the reply needs objects with metadata and numeric resource versions: {error}") from None


def _check_object(data: bytes) -> None:
    int(decode(PartialObject, data).metadata.resource_version)

"""Reads a request's body, within the bounds on its size, on its time, and on all bodies together."""

import asyncio
from typing import cast

from aiohttp import HttpVersion11
from aiohttp.http import HttpProcessingError
from aiohttp.web_protocol import RequestPayloadError
from aiohttp.web_request import BaseRequest

from minikube_py.api.messages import MAX_REQUEST_BYTES
from minikube_py.api.meta.errors import BadRequest, Timeout, TooLarge
from minikube_py.apiserver.flowcontrol.queues import ByteBudget
from minikube_py.apiserver.transports import flow_control
from minikube_py.apiserver.transports.rest.connections import Connection


async def read_body(http: BaseRequest, headers: dict[str, str], budget: ByteBudget) -> bytes:
    if (http.content_length or 0) > MAX_REQUEST_BYTES:
        raise TooLarge.request()
    try:
        if headers.get("expect", "").lower() == "100-continue" and http.version == HttpVersion11:
            await http.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        body = http.content.read_nowait() if http.content.is_eof() else b""
        if not http.content.at_eof():
            body = await _rest(http, bytearray(body), budget)
    except TimeoutError:
        raise Timeout(f"Timeout: the request body did not arrive within {flow_control.BODY_SECONDS:g}s") from None
    except (OSError, HttpProcessingError, RequestPayloadError) as error:
        raise BadRequest(f"the request body could not be read: {error!r}") from None
    if len(body) > MAX_REQUEST_BYTES:
        raise TooLarge.request()
    return body


async def _rest(http: BaseRequest, body: bytearray, budget: ByteBudget) -> bytes:
    connection, held = cast(Connection, http.protocol), 0
    connection.mark_idle()
    try:
        async with asyncio.timeout(flow_control.BODY_SECONDS):
            while len(body) <= MAX_REQUEST_BYTES and not http.content.at_eof():
                body += await http.content.readany()
                if len(body) > flow_control.SMALL_BYTES:
                    if budget.is_spent:
                        raise flow_control.overloaded("large requests under way")
                    budget.held += len(body) - held
                    held = len(body)
        return bytes(body)
    finally:
        body.clear()  # An error's traceback would keep it.
        budget.held -= held
        connection.mark_busy()

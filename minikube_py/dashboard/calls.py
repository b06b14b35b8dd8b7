"""What the handlers share: the caller's client, and JSON in and out."""

from typing import Any, TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from minikube_py.api.meta.errors import ApiError, BadRequest
from minikube_py.client import Client

T = TypeVar("T")

CLIENT = web.AppKey("client", Client)


def reply(body: Any, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), status=status, content_type="application/json")


async def body_of(request: web.Request, shape: type[T]) -> T:
    return msgspec.json.decode(await request.read(), type=shape)


def required(request: web.Request, name: str) -> str:
    if not (value := request.query.get(name)):
        raise BadRequest(f"the parameter {name} is required")
    return value


@web.middleware
async def refusals_as_status(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ApiError as error:
        return reply(error.to_status(), error.code)
    except ValueError as error:  # As in the CLI, its text is meant for the user.
        return reply(BadRequest(str(error)).to_status(), 400)

"""Turns failed replies into errors, and retries requests that an overloaded server refused. Both transports use it."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from random import uniform

import msgspec

from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.errors import ApiError, TooManyRequests, Unavailable
from minikube_py.api.meta.model import Json

MOST_RETRIES = 10
_LONGEST_SECONDS = 30


def certificate_error(address: str, why: str, *, has_authority: bool) -> ApiError:
    """The error for a server whose certificate is not trusted. Not `Unreachable`, since waiting will not help."""
    cause = (
        "it is not signed by the kubeconfig's certificate-authority, has expired, or is for another name"
        if has_authority
        else "the kubeconfig has no certificate-authority-data"
    )
    return Unavailable(f"cannot trust the certificate of the API server at {address}: {cause} ({why})")


def error_from_reply(code: int, body: bytes, retry_after: str = "") -> ApiError:
    """The error for a failed reply. Its body is a Status, unless it comes from a proxy or a path outside the API."""
    try:
        status = msgspec.json.decode(body, type=Json)
    except ValueError:
        status = {}
    if status.get("kind") != "Status":
        text = "a redirect, which is not followed" if code < 400 else repr(body[:500].decode(errors="replace").strip())
        status = {"message": f"the server answered {code}: {text}"}
        if re.fullmatch("[0-9]{1,9}", retry_after):
            status["details"] = {"retryAfterSeconds": int(retry_after)}
    return ApiError.from_status({"code": code} | status)


def retry_after(error: ApiError) -> float:
    """The seconds that an overloaded server asks for, or 0. A 429 with a cause (an eviction's) is final."""
    seconds = (error.details or {}).get("retryAfterSeconds")
    is_overload = isinstance(error, TooManyRequests) and not error.causes
    return min(seconds, _LONGEST_SECONDS) if is_overload and isinstance(seconds, int) and seconds > 0 else 0


async def send_with_retries(send: Callable[[Request], Awaitable[Response]], request: Request) -> Response:
    """Sends again after a 429 with Retry-After. That is safe, since the server did nothing with the request."""
    for _ in range(MOST_RETRIES):
        try:
            return await send(request)
        except TooManyRequests as error:
            if not (seconds := retry_after(error)):
                raise
        await asyncio.sleep(seconds * uniform(1, 1.5))  # So that those refused together do not return together.
    return await send(request)

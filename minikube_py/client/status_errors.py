"""From a reply that is not a success to an error, whichever door it came through."""

import re

import msgspec

from minikube_py.api.meta.errors import ApiError, Unavailable
from minikube_py.api.meta.model import Json


def distrust(address: str, why: str, *, has_authority: bool) -> ApiError:
    """For a server whose certificate fails the check. It is not `Unreachable`: it is up, and waiting will not help."""
    cause = (
        "it is not signed by the kubeconfig's certificate-authority, has expired, or is for another name"
        if has_authority
        else "the kubeconfig has no certificate-authority-data"
    )
    return Unavailable(f"cannot trust the certificate of the API server at {address}: {cause} ({why})")


def refusal(code: int, body: bytes, retry_after: str = "") -> ApiError:
    """A proxy in between, or a path outside the API, answers with something other than a Status."""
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

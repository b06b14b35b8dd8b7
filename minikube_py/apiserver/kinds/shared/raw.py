"""Fields that hold any JSON, which Kubernetes keeps and compares as the bytes that were sent.

So an immutable one that was sent with spaces refuses every patch, and an update from a client that writes none.
"""

from typing import Any

import msgspec
from msgspec import Raw

from minikube_py.api.encoding.codec import encode


def member(data: bytes, *path: str) -> bytes:
    """The text of a nested member of a JSON object."""
    for name in path:
        data = bytes((msgspec.json.decode(data, type=dict[str, Raw] | None) or {}).get(name, b"null"))
    return data


def items(data: bytes) -> list[bytes]:
    return [bytes(each) for each in msgspec.json.decode(data, type=list[Raw] | None) or ()]


def spaced_as(sent: bytes, value: Any) -> Any:
    """The value, as spaced JSON if it is an object that was sent so."""
    if not isinstance(value, dict) or msgspec.json.format(sent, indent=-1) == sent:
        return value
    return Raw(msgspec.json.format(encode(value), indent=0))

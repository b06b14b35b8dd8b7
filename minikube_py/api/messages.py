"""The requests and responses between a client and the API server, on every transport.

proto/mkp.proto documents each field.
"""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import aclosing
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

MAX_REQUEST_BYTES = 3 * 1024 * 1024
WRITE_VERBS = frozenset({"create", "update", "patch", "delete", "deletecollection"})
MAX_DEPTH = 100  # The deepest nesting of objects and arrays, in a request or a stored object.

JSON = "application/json"
YAML = "application/yaml"
PROTOBUF = "application/vnd.kubernetes.protobuf"
TEXT = "text/plain; charset=utf-8"
PATCH_TYPES = {
    "json": "application/json-patch+json",
    "merge": "application/merge-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "apply": "application/apply-patch+yaml",
}


class Request(Struct, frozen=True, omit_defaults=True, gc=False):
    verb: str
    api_version: str = ""
    resource: str = ""
    namespace: str = ""
    name: str = ""
    subresource: str = ""
    path: str = ""
    agent: str = ""

    body: bytes = b""
    patch_type: str = ""

    dry_run: bool = False
    field_manager: str = ""
    field_validation: str = ""
    force: bool = False
    fence: str = ""

    label_selector: str = ""
    field_selector: str = ""
    resource_version: str = ""
    resource_version_match: str = ""
    limit: int = 0
    continue_token: str = ""
    timeout_seconds: int = 0
    allow_watch_bookmarks: bool = False

    view: str = ""
    include_object: str = ""
    send_initial_events: bool | None = None
    parameters: dict[str, str] | None = None


class ListBody(NamedTuple):
    """The body of a long list, encoded lazily in pieces so that other requests can run in between."""

    pieces: Iterator[bytes]
    size: int  # The bytes of the stored objects that it keeps alive.


class Response(Struct, frozen=True, gc=False):
    body: bytes
    code: int = 200
    revision: int = 0
    warnings: tuple[str, ...] = ()
    content_type: str = JSON
    stream: AsyncGenerator[bytes, None] | None = None  # More of the body, to be sent as it comes.
    feed: Callable[[bytes], Awaitable[None]] | None = None  # Takes what the client sends meanwhile, as in an exec.
    rest: ListBody | None = None  # Seen only by the server's transports. A client gets the whole body.

    @property
    def size(self) -> int:
        return len(self.body) + (self.rest.size if self.rest else 0)

    def whole(self) -> "Response":
        return replace(self, body=b"".join([self.body, *self.rest.pieces]), rest=None) if self.rest else self

    async def gathered(self) -> "Response":
        """Like `whole`, but yields to the event loop after each piece."""
        if self.rest is None:
            return self
        pieces = [self.body]
        for piece in self.rest.pieces:
            pieces.append(piece)
            await asyncio.sleep(0)
        return replace(self, body=b"".join(pieces), rest=None)

    async def pieces(self) -> AsyncGenerator[bytes, None]:
        """The whole body, streamed or not."""
        if self.body or not self.stream:
            yield self.body
        for piece in self.rest.pieces if self.rest else ():
            yield piece
        if self.stream:
            async with aclosing(self.stream) as rest:
                async for piece in rest:
                    yield piece

    def json(self) -> Any:
        return msgspec.json.decode(self.body)


# A type (ADDED, MODIFIED, DELETED or BOOKMARK) and the object as JSON.
RawEvent = tuple[str, bytes]

"""Lists a collection and then watches it from that list on, like client-go's Reflector.

It decodes no object and keeps none. Its consumer applies what it yields, and decides when to try again after a failure.
"""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from enum import Enum, auto
from typing import NamedTuple

from msgspec import Raw

from minikube_py.api.encoding.codec import decode
from minikube_py.api.messages import RawEvent, Request
from minikube_py.api.meta.errors import ApiError, Expired
from minikube_py.client.client import RawList
from minikube_py.client.transport import Transport


class State(Enum):
    NEW = auto()  # Nothing has been listed yet.
    LISTED = auto()  # A watch can start, or resume, from the consumer's version.
    EXPIRED = auto()  # The server cannot resume from the consumer's version, so only a new list helps.


class Snapshot(NamedTuple):
    """The whole collection at one version. It replaces whatever the consumer has."""

    resource_version: str
    items: list[Raw]
    pages: list[bytes]  # The answers as they came, for a Table, which has rows and no items.
    follows_gap: bool  # Whether changes before it were lost.


Update = Snapshot | Sequence[RawEvent]


class Reflector:
    def __init__(self, *, page_size: int = 0, watch_seconds: int = 0) -> None:
        """For either option, 0 means no limit."""
        self.state = State.NEW
        self._page_size = page_size
        self._watch_seconds = watch_seconds

    async def list_and_watch(
        self, transport: Transport, request: Callable[..., Request], version: str
    ) -> AsyncGenerator[Update, None]:
        """Yields a snapshot if one is needed, and then batches of events until the watch ends or fails.

        `request(verb, **options)` names the collection. `version` is the last that the consumer has applied, since
        only the consumer knows how far it got in a batch. A first list is taken at that version, or for "" at present.
        """
        try:
            if self.state is not State.LISTED:
                snapshot = await self._list(transport, request, version if self.state is State.NEW else "")
                self.state, version = State.LISTED, snapshot.resource_version
                yield snapshot
                del snapshot  # It would otherwise stay in memory for as long as the watch lasts.
            watch = request(
                "watch", resource_version=version, allow_watch_bookmarks=True, timeout_seconds=self._watch_seconds
            )
            async with aclosing(transport.watch(watch)) as batches:
                async for batch in batches:
                    yield batch
        except ApiError as error:
            if is_version_lost(error):
                self.state = State.EXPIRED
            raise

    async def _list(self, transport: Transport, request: Callable[..., Request], version: str) -> Snapshot:
        start = {"resource_version": version, "resource_version_match": "Exact"} if version else {}
        pages: list[bytes] = []
        items: list[Raw] = []
        asked = request("list", limit=self._page_size, **start)
        while True:
            try:
                pages.append((await transport.send(asked)).body)
            except Expired:
                if not pages:
                    raise
                # The history moved on between two pages, and might every time. One answer cannot expire.
                pages, items, asked = [], [], request("list", **start)
                continue
            page = decode(RawList, pages[-1])
            items += page.items or ()
            if not page.metadata.continue_:
                return Snapshot(version or page.metadata.resource_version, items, pages, self.state is State.EXPIRED)
            asked = request("list", limit=self._page_size, continue_token=page.metadata.continue_)


def is_version_lost(error: ApiError) -> bool:
    """Whether the version was compacted, or lies in the future of a cluster that has been replaced."""
    return error.code == 410 or any(cause.reason == "ResourceVersionTooLarge" for cause in error.causes)

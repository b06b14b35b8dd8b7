"""JSON answers rewritten as YAML, or indented for people. A long list is rewritten a piece at a time."""

from collections.abc import AsyncIterator
from functools import partial
from itertools import chain, pairwise
from typing import Protocol

import msgspec

from minikube_py.api.encoding.codec import parse
from minikube_py.api.messages import JSON, YAML, Response
from minikube_py.apiserver.flowcontrol.offload import offload_if_large
from minikube_py.apiserver.registry.presenter import END_OF_LIST


class Style(Protocol):
    media_type: str
    cost: int  # About how many times as long as decoding JSON it takes to rewrite it.

    def whole(self, document: bytes) -> bytes: ...

    def frame(self, empty_list: bytes) -> tuple[bytes, bytes]:
        """What comes before and after the items, given the list without any."""

    def items(self, piece: bytes) -> bytes:
        """Rewrites some items. Commas join them, and one comes first unless they begin the list."""


class Yaml:
    media_type, cost = YAML, 8

    def whole(self, document: bytes) -> bytes:
        return _dump(parse(document))

    def frame(self, empty_list: bytes) -> tuple[bytes, bytes]:
        key = list(parse(empty_list))[-1].encode()
        before, _, after = (b"\n" + self.whole(empty_list)).partition(b"\n%s: []\n" % key)
        return (b"%s\n%s:\n" % (before, key))[1:], after

    def items(self, piece: bytes) -> bytes:
        return self.whole(b"[%s]" % piece.removeprefix(b","))


class Indented:
    media_type, cost = JSON, 0

    def whole(self, document: bytes) -> bytes:
        return msgspec.json.format(document) + b"\n"

    def frame(self, empty_list: bytes) -> tuple[bytes, bytes]:
        return self.whole(empty_list).removesuffix(b"]\n}\n"), b"\n  ]\n}\n"

    def items(self, piece: bytes) -> bytes:
        lines = msgspec.json.format(b"[%s]" % piece.removeprefix(b","))[1:-2]
        return b"," * piece.startswith(b",") + lines.replace(b"\n", b"\n  ")


async def restyled(document: bytes, style: Style) -> bytes:
    return await offload_if_large(len(document) * style.cost, lambda: style.whole(document))


async def restyled_list(response: Response, style: Style) -> AsyncIterator[bytes]:
    """For a list that comes in pieces, and so has at least one item."""
    assert response.rest is not None
    before, after = style.frame(next(response.rest.pieces) + END_OF_LIST)
    yield before
    for piece, following in pairwise(chain(response.rest.pieces, [b""])):
        items = piece if following else piece.removesuffix(END_OF_LIST)
        yield await offload_if_large(len(items) * style.cost, partial(style.items, items))
    yield after


def _dump(value: object) -> bytes:
    from minikube_py.api.encoding import yaml

    return yaml.dump(value).encode()

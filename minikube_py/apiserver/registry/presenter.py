"""Turns stored JSON into the form that a request asked for: the object, a Table, or PartialObjectMetadata."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

from msgspec import Raw, Struct

from minikube_py.api.encoding.codec import encode, strict_decoder
from minikube_py.api.messages import Request
from minikube_py.api.meta.errors import BadRequest
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import Object
from minikube_py.api.meta.resources import Key
from minikube_py.apiserver.encoding.tables import CREATED_AT, NAME, Column, cell_encoder
from minikube_py.apiserver.registry.strategy import RequestContext
from minikube_py.apiserver.storage.watch_cache import Entry
from minikube_py.runtime.clock import Clock

T = TypeVar("T")

PIECE_BYTES = 256 * 1024
END_OF_LIST = b"]}"
_ROW_COST = 8  # Making a row costs about this many times as much as sending the object.

# How a list opens, and how a stored object becomes an item of it.
_Form = tuple[bytes, Callable[[Entry], bytes]]

ROW_OBJECTS = ("", "None", "Metadata", "Object")  # What `includeObject` may be.
_VIEWS = ("", "none", "lean", "table", "metadata", "table.v1beta1", "metadata.v1beta1")


class _WithMetadata(Struct):
    metadata: Raw


def check_view(request: Request) -> None:
    """Refuses an unknown form of answer. It runs first, so that no write is refused after it has been made."""
    if request.view not in _VIEWS:
        raise BadRequest(f'unknown view "{request.view}": use lean, table, metadata or none')
    if request.view.startswith("table") and request.include_object not in ROW_OBJECTS:
        raise BadRequest(f'unrecognized includeObject value: "{request.include_object}"')


class Presenter:
    def __init__(self, ctx: RequestContext, clock: Clock) -> None:
        self._strategy = ctx.strategy
        view, _, version = ctx.request.view.partition(".")
        self._view = "" if view == "lean" else view
        self._meta_version = f"meta.k8s.io/{version or 'v1'}"
        self._include = ctx.request.include_object or "Metadata"
        self._clock = clock
        self._omits_item_kinds = ctx.over_http and ctx.strategy.has_builtin_schema and not self._view
        self._over_http = ctx.over_http
        self._columns_sent = False

    def one(self, stored: bytes, revision: int) -> bytes:
        return self.of_entry(_entry_of(stored, revision)) if self._view else self._strategy.from_storage(stored)

    def of_entry(self, entry: Entry) -> bytes:
        if not self._view:
            return self._strategy.from_storage(entry.body)
        if self._view != "table":
            return self._partial(entry) if self._view == "metadata" else b""
        metadata = {"resourceVersion": str(entry.revision)} if entry.revision else {}
        return self._framed(self._columns, [Raw(self._row_maker()(entry))], metadata)

    def part(self, shown: Object, columns: Sequence[Column[Any]]) -> bytes:
        """The answer of a subresource that has a kind of its own, such as Scale."""
        body = encode(shown)
        if self._view == "table" and columns:
            included = body if self._include == "Object" else self._partial(_entry_of(body))
            row = self._row_of(shown, columns, Raw(included))
            return self._framed(columns, [row], {"resourceVersion": shown.metadata.resource_version})
        return self._partial(_entry_of(body)) if self._view == "metadata" else body

    def many(self, stored: Sequence[Entry], metadata: Json) -> bytes:
        return b"".join(self.in_pieces(stored, metadata))

    def in_pieces(self, stored: Sequence[Entry], metadata: Json) -> Iterator[bytes]:
        """A list as a series of pieces, each of which takes about a millisecond to make and send."""
        opening, item = self._table_form(metadata) if self._view == "table" else self._list_form(metadata)
        if not stored and self._has_null_for_no_items():
            return iter([opening.removesuffix(b"[") + b"null}"])
        return list_pieces(opening, stored, item, self._row_weight if self._view == "table" else _weight)

    def _row_weight(self, entry: Entry) -> int:
        return len(entry.body) * (1 if entry.cells and entry.cells[0] == self._strategy.serial else _ROW_COST)

    def _has_null_for_no_items(self) -> bool:
        """As Kubernetes has in a list of metadata, and in the Table of a kind with no columns of its own."""
        is_plain_table = self._view == "table" and tuple(self._columns) == (NAME, CREATED_AT)
        return self._over_http and (self._view == "metadata" or is_plain_table)

    def _list_form(self, metadata: Json) -> _Form:
        kind, api_version = self._identity()
        list_kind = f"{kind}List" if self._view == "metadata" else self._strategy.list_kind
        names = (encode(list_kind), encode(api_version), encode(metadata))
        opening = b'{"kind":%s,"apiVersion":%s,"metadata":%s,"items":[' % names
        if not self._omits_item_kinds:
            return opening, self._partial if self._view == "metadata" else self._whole
        # Kubernetes leaves kind and apiVersion out of a list's items, so clients must not come to rely on them.
        header = b'{"kind":%s,"apiVersion":%s,' % (encode(kind), encode(api_version))

        def without_kind(entry: Entry) -> bytes:
            body = self._strategy.from_storage(entry.body)
            return body.replace(header, b"{", 1) if body.startswith(header) else body

        return opening, without_kind

    def _table_form(self, metadata: Json) -> _Form:
        opening = self._framed(self._columns, [], metadata).removesuffix(END_OF_LIST)  # The rows sort last.
        return opening, self._row_maker()

    def _row_maker(self) -> Callable[[Entry], bytes]:
        strategy, encode_cells = self._strategy, cell_encoder(self._clock.now())
        included = {"Metadata": self._partial, "Object": self._whole}.get(self._include)

        def row(entry: Entry) -> bytes:
            if entry.cells is None or entry.cells[0] != strategy.serial:
                obj = strategy.load(entry.body)
                entry.cells = strategy.serial, [each.cell(obj) for each in self._columns]
            return b'{"cells":%s,"object":%s}' % (
                encode_cells(entry.cells[1]),
                included(entry) if included else b"null",
            )

        return row

    def _row_of(self, obj: Object, columns: Sequence[Column[Any]], included: Json | Raw) -> Json:
        """The row of an object that is not stored."""
        cells = cell_encoder(self._clock.now())([each.cell(obj) for each in columns])
        return {"cells": Raw(cells), "object": None if self._include == "None" else included}

    def bookmark(self, metadata: Json) -> bytes:
        if self._view == "table":
            # Clients look for the annotations in a row.
            marker = {"kind": "PartialObjectMetadata", "apiVersion": self._meta_version, "metadata": metadata}
            row = self._row_of(self._strategy.type(), self._columns, marker)
            return self._framed(self._columns, [row], {"resourceVersion": metadata["resourceVersion"]})
        kind, api_version = self._identity()
        return encode({"kind": kind, "apiVersion": api_version, "metadata": metadata})

    def _identity(self) -> tuple[str, str]:
        resource = self._strategy.resource
        return (
            ("PartialObjectMetadata", self._meta_version)
            if self._view == "metadata"
            else (resource.kind, resource.api_version)
        )

    @cached_property
    def _columns(self) -> Sequence[Column[Any]]:
        columns = self._strategy.columns
        return (
            columns if any((column.name, column.format) == ("Name", "name") for column in columns) else (NAME, *columns)
        )

    def _framed(self, columns: Sequence[Column[Any]], rows: Sequence[Json | Raw], metadata: Json) -> bytes:
        # A watch names its columns once.
        definitions = None if self._columns_sent else [column.definition() for column in columns]
        self._columns_sent = True
        table = {"kind": "Table", "apiVersion": self._meta_version, "metadata": metadata}
        return encode(table | {"columnDefinitions": definitions, "rows": rows})

    def _whole(self, entry: Entry) -> bytes:
        return self._strategy.from_storage(entry.body)

    def _partial(self, entry: Entry) -> bytes:
        if entry.metadata is None:  # A `Raw` points into the body, and is no copy.
            entry.metadata = strict_decoder(_WithMetadata)(self._strategy.for_views(entry.body)).metadata
        parts = self._meta_version.encode(), entry.metadata
        return b'{"kind":"PartialObjectMetadata","apiVersion":"%s","metadata":%s}' % parts


def _entry_of(body: bytes, revision: int = 0) -> Entry:
    return Entry(Key("", ""), revision, body, 0)


def _weight(entry: Entry) -> int:
    return len(entry.body)


def list_pieces(
    opening: bytes, sources: Iterable[T], item: Callable[[T], bytes], weight: Callable[[T], int]
) -> Iterator[bytes]:
    """The opening, then the items of sources that weigh about `PIECE_BYTES` at a time. `END_OF_LIST` ends the last."""
    yield opening
    items: list[bytes] = []
    room = PIECE_BYTES
    for source in sources:
        if room < 0:
            yield b",".join(items)
            items, room = [b""], PIECE_BYTES
        room -= weight(source)
        items.append(item(source))
    yield b",".join(items) + END_OF_LIST

"""Stored bytes in the form that a request asked for: whole, as a table, or as metadata alone."""

from collections.abc import Iterable
from typing import Any

from msgspec import Raw, Struct

from minikube_py.api.codec import encode, strict_decoder
from minikube_py.api.errors import BadRequest
from minikube_py.api.fields import Json
from minikube_py.api.messages import Request
from minikube_py.apiserver.call import Call
from minikube_py.apiserver.tables import NAME
from minikube_py.runtime.clock import Clock

_META = "meta.k8s.io/v1"


class _WithMetadata(Struct):
    metadata: Raw


def check_view(request: Request) -> None:
    """Comes before the work, so that no write is refused after it has been made."""
    if request.view not in ("", "none", "table", "metadata"):
        raise BadRequest(f'unknown view "{request.view}": use table, metadata or none')
    if request.include_object not in ("", "None", "Metadata", "Object"):
        raise BadRequest(f'unrecognized includeObject value: "{request.include_object}"')


class Presenter:
    def __init__(self, call: Call, clock: Clock) -> None:
        self._strategy = call.strategy
        self._view = call.request.view
        self._include = call.request.include_object or "Metadata"
        self._clock = clock
        self._columns_sent = False

    def one(self, stored: bytes, revision: int) -> bytes:
        if not self._view:
            return self._strategy.from_storage(stored)
        if self._view == "table":
            return self._table([stored], {"resourceVersion": str(revision)})
        return _metadata_of(stored) if self._view == "metadata" else b""

    def many(self, stored: Iterable[bytes], metadata: Json) -> bytes:
        if self._view == "table":
            return self._table(stored, metadata)
        kind, api_version = self._identity()
        items = map(_metadata_of if self._view == "metadata" else self._strategy.from_storage, stored)
        opening = (encode(f"{kind}List"), encode(api_version), encode(metadata))
        return b"".join((b'{"kind":%s,"apiVersion":%s,"metadata":%s,"items":[' % opening, b",".join(items), b"]}"))

    def bookmark(self, metadata: Json) -> bytes:
        if self._view == "table":
            return self._table([], metadata)
        kind, api_version = self._identity()
        return encode({"kind": kind, "apiVersion": api_version, "metadata": metadata})

    def _identity(self) -> tuple[str, str]:
        resource = self._strategy.resource
        return ("PartialObjectMetadata", _META) if self._view == "metadata" else (resource.kind, resource.api_version)

    def _table(self, stored: Iterable[bytes], metadata: Json) -> bytes:
        columns = list(self._strategy.columns)
        if not any(column.format == "name" for column in columns):
            columns.insert(0, NAME)
        now = self._clock.now()
        rows = []
        for body in stored:
            obj = self._strategy.load(body)
            rows.append({"cells": [column.cell(obj, now) for column in columns], "object": self._row_object(body)})
        # A watch names its columns once.
        definitions = None if self._columns_sent else [column.definition() for column in columns]
        self._columns_sent = self._columns_sent or bool(rows)
        table = {"kind": "Table", "apiVersion": _META, "metadata": metadata}
        return encode(table | {"columnDefinitions": definitions, "rows": rows})

    def _row_object(self, stored: bytes) -> Any:
        if self._include == "None":
            return None
        return Raw(_metadata_of(stored) if self._include == "Metadata" else self._strategy.from_storage(stored))


def _metadata_of(stored: bytes) -> bytes:
    metadata = bytes(strict_decoder(_WithMetadata)(stored).metadata)
    return b'{"kind":"PartialObjectMetadata","apiVersion":"meta.k8s.io/v1","metadata":%s}' % metadata

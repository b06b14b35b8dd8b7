"""`/openapi`: documents made from the catalog when first asked for, and again when their resources change."""

import asyncio
from collections.abc import Callable
from functools import cached_property
from hashlib import sha256
from typing import Any

from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.errors import NotFound
from minikube_py.api.meta.model import Json
from minikube_py.apiserver.paths.discovery import prefix_of
from minikube_py.apiserver.paths.openapi import v2, v2_protobuf, v3
from minikube_py.apiserver.registry.catalog import Catalog
from minikube_py.apiserver.registry.strategy import Strategy

_Encoder = Callable[[Json], bytes]


class _Document:
    def __init__(self, strategies: list[Strategy[Any]]) -> None:
        self.strategies = strategies
        self.body = encode(v3.document(strategies))

    @cached_property
    def hash(self) -> str:
        return sha256(self.body).hexdigest().upper()


class OpenApi:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._documents: dict[str, _Document] = {}  # By apiVersion.
        self._swaggers: dict[_Encoder, tuple[list[Strategy[Any]], asyncio.Task[bytes]]] = {}

    async def answer(self, request: Request) -> Response:
        match request.path.strip("/").split("/")[1:]:
            case ["v2"] if request.view == "protobuf":
                return Response(await self._version_2(v2_protobuf.serialized), content_type=v2_protobuf.MEDIA_TYPE)
            case ["v2"]:
                return Response(await self._version_2(encode))
            case ["v3"]:
                return Response(self._index())
            case ["v3", "api", "v1"]:
                return Response(self._document("v1").body)
            case ["v3", "apis", group, version]:
                return Response(self._document(f"{group}/{version}").body)
        raise NotFound.route()

    def _index(self) -> bytes:
        self._documents = {each: self._document(each) for each in self._catalog.api_versions}
        urls = {
            prefix_of(each)[1:]: {"serverRelativeURL": f"/openapi/v3{prefix_of(each)}?hash={document.hash}"}
            for each, document in self._documents.items()
        }
        return encode({"paths": urls})

    def _document(self, api_version: str) -> _Document:
        if not (strategies := self._catalog.within(api_version)):
            raise NotFound.route()
        document = self._documents.get(api_version)
        if document is None or document.strategies != strategies:
            document = self._documents[api_version] = _Document(strategies)
        return document

    async def _version_2(self, encoder: _Encoder) -> bytes:
        """It covers every resource, so it is made on a thread, once for all who are waiting."""
        strategies = list(self._catalog)
        if encoder not in self._swaggers or self._swaggers[encoder][0] != strategies:
            making = asyncio.to_thread(lambda: encoder(v2.converted(v3.document(strategies))))
            self._swaggers[encoder] = strategies, asyncio.create_task(making)
        return await asyncio.shield(self._swaggers[encoder][1])

"""The path /stored: one resource's objects in their stored form, for a snapshot.

A list request would not do: it returns a served version, which may lack fields, need a webhook that is down, or not
exist.
"""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from functools import cached_property
from typing import Any

from minikube_py.api.encoding.codec import to_dict
from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.errors import BadRequest
from minikube_py.api.meta.model import Json
from minikube_py.api.meta.objects import Object
from minikube_py.api.meta.resources import Key
from minikube_py.apiserver.auth.action import Action
from minikube_py.apiserver.auth.authorizer import Authorizer
from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.bootstrap import objects, table
from minikube_py.apiserver.paths.restoring.gate import Gate
from minikube_py.apiserver.registry.lister import requested_revision
from minikube_py.apiserver.registry.presenter import PIECE_BYTES
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.apiserver.storage.watch_cache import Entry, unstamp


class StoredPath:
    def __init__(self, registry: Registry, authorizer: Authorizer, gate: Gate) -> None:
        self._registry = registry
        self._authorizer = authorizer
        self._gate = gate

    async def serve(self, user: User, request: Request) -> Response:
        """Streams one object a line, and then an empty line to show that the response is complete.

        Objects that the server made at its start are left out, unless somebody has edited them.
        """
        self._authorizer.require(user, Action("list", "*", "*"))
        name, storage = (request.parameters or {}).get("resource", ""), self._registry.storage
        if not name:
            raise BadRequest("name a resource, as in resource=deployments.apps")
        if not (revision := requested_revision(request, storage)):
            await self._gate.until_open()
        entries = storage.watch_cache(name).snapshot("", revision or storage.revision)
        return Response(b"", stream=self._lines(entries, self._initial.get(name, {})))

    async def _lines(self, entries: Sequence[Entry], initial: dict[Key, Object]) -> AsyncGenerator[bytes, None]:
        piece = bytearray()
        for entry in entries:
            if entry.key not in initial or self._is_edited(entry, initial[entry.key]):
                piece += unstamp(entry) + b"\n"
            if len(piece) > PIECE_BYTES:
                yield bytes(piece)
                piece.clear()
                await asyncio.sleep(0)
        yield bytes(piece) + b"\n"

    def _is_edited(self, entry: Entry, initial: Object) -> bool:
        strategy = self._registry.catalog.lookup(initial.RESOURCE.api_version, initial.RESOURCE.plural)
        return _editable(strategy.load(entry.body)) != _editable(strategy.default(initial))

    @cached_property
    def _initial(self) -> dict[str, dict[Key, Object]]:
        found: dict[str, dict[Key, Object]] = {}
        written = objects.written_objects(self._registry.settings, self._registry.clock.timestamp())
        for obj in (*written, *(row.decoded() for row in table.rows())):  # Namespaces are saved with what is in them.
            found.setdefault(obj.RESOURCE.full_name, {})[obj.key] = obj
        return found


def _editable(obj: Any) -> Json:
    document: Json = to_dict(obj)
    meta = obj.metadata
    if document.get("aggregationRule"):
        document["rules"] = None  # They are the controller's.
    return document | {
        "metadata": (meta.labels, meta.annotations, meta.finalizers, meta.owner_references),
        "status": None,
    }

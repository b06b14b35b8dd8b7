"""The path /restore, which receives a snapshot's objects in parts, and then stores them while other requests wait."""

import asyncio
from typing import TYPE_CHECKING

import msgspec

from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import Request, Response
from minikube_py.api.meta.errors import ApiError, BadRequest, Conflict, TooLarge
from minikube_py.api.rules.snapshots import MAX_SNAPSHOT_BYTES
from minikube_py.apiserver.auth.user import User
from minikube_py.apiserver.paths.restoring.gate import Gate
from minikube_py.apiserver.registry.admission import Chain, Plugin
from minikube_py.apiserver.registry.registry import Registry

if TYPE_CHECKING:
    from minikube_py.apiserver.paths.restoring.restoration import Restoration

_ABANDONED_SECONDS = 120  # Parts are dropped if the next does not come, since they may be most of the server's memory.


class RestorePath:
    def __init__(self, registry: Registry, gate: Gate, *plugins: Plugin) -> None:
        """`plugins` are the admission plugins that must see the restored Services and CRDs."""
        self._registry = registry
        self._gate = gate
        self._chain = Chain(registry.storage)
        self._chain.add(*plugins)
        self._writing: asyncio.Task[Response] | None = None
        self._waiting: tuple[str, Restoration, asyncio.TimerHandle] | None = None  # A load that awaits its next part.

    async def serve(self, user: User, request: Request) -> Response:
        parameters = request.parameters or {}
        if request.dry_run or "dryRun" in parameters:
            raise BadRequest("a load has no dry run")
        restoration = self._restoration_for(user, request)
        try:
            await restoration.add([bytes(each) for each in msgspec.json.decode(request.body, type=list[msgspec.Raw])])
        except msgspec.DecodeError as error:
            raise BadRequest(f"the request body is not a JSON array of objects: {error}") from None
        if restoration.size > MAX_SNAPSHOT_BYTES:
            raise TooLarge(f"one load is at most {MAX_SNAPSHOT_BYTES >> 30} GiB")
        self._drop_parts()
        if parameters.get("more") == "true":
            timer = asyncio.get_running_loop().call_later(_ABANDONED_SECONDS, self._drop_parts)
            self._waiting = parameters.get("load", ""), restoration, timer
            return Response(encode({"received": restoration.count}))
        if self._writing:
            raise Conflict("another snapshot is being loaded")
        self._writing = asyncio.create_task(self._write(restoration))
        return await asyncio.shield(self._writing)  # The load goes on if its caller leaves.

    async def close(self) -> None:
        """Cancels any load in progress, which the next start then undoes."""
        self._drop_parts()
        if self._writing:
            self._writing.cancel()
            await asyncio.wait([self._writing])

    def _restoration_for(self, user: User, request: Request) -> "Restoration":
        from minikube_py.apiserver.paths.restoring.restoration import Restoration
        from minikube_py.apiserver.paths.restoring.validation import Checker

        parameters = request.parameters or {}
        if (start := parameters.get("from", "0")) == "0":
            checker = Checker(self._registry, user, request, as_saved=parameters.get("saved") == "true")
            return Restoration(self._registry, self._chain, self._gate, checker)
        if not self._waiting or (parameters.get("load", ""), start) != (self._waiting[0], str(self._waiting[1].count)):
            raise Conflict("the earlier parts of this load are gone, since another began or the server restarted")
        restoration = self._waiting[1]
        self._drop_parts()
        return restoration

    def _drop_parts(self) -> None:
        if self._waiting:
            self._waiting[2].cancel()
            self._waiting = None

    async def _write(self, restoration: "Restoration") -> Response:
        try:
            await restoration.write()
        except ApiError:
            await self._gate.until_open()  # So that the caller's next write is not refused.
            raise
        finally:
            self._writing = None
        await self._gate.until_open()
        checker = restoration.checker
        notes = {"readdressed": restoration.readdressed, "outdated": checker.outdated, "pruned": checker.pruned}
        return Response(encode({"restored": restoration.count} | {key: sorted(each) for key, each in notes.items()}))
